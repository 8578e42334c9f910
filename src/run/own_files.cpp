#include "run/own_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "datadir/file_status.hpp"
#include "datadir/pending_wal.hpp"
#include "datadir/provenance.hpp"
#include "format/wal_layout.hpp"

namespace pgpvac {
namespace {

using datadir::DataDirectory;
using datadir::Provenance;

constexpr const char* kRelink =
    "Point the link at this copy's own files. Then, or if they are its own, add --follow-links.";

// Those through which the cluster's data is reached. Logs and statistics are none.
std::vector<std::string> links_leading_outside(const std::string& root) {
  std::vector<std::string> links;
  for (const char* folder : {"", "/base", "/pg_tblspc"}) {
    for (const std::string& name : list_directory(root + folder)) {
      std::string link = fmt::format("{}{}/{}", root, folder, name);
      const bool holds_data =
          *folder != '\0' || name.starts_with("pg_") || name == "base" || name == "global";
      if (!holds_data || name == "pg_log" || name == "pg_stat_tmp" || !path_exists(link + "/."))
        continue;
      if (!canonical_path(link).starts_with(root + "/")) links.push_back(std::move(link));
    }
  }
  return links;
}

// cp -al links every file, and rsync --link-dest every file that has not changed. pg_upgrade
// --link, whose old cluster is given up, links none of these. Where only times tell the original
// from the copy, the copy is the one whose folder was made after the file in it.
std::optional<Error> hard_link_refusal(const DataDirectory& directory,
                                       const Provenance& provenance) {
  if (!provenance.is_copy && !provenance.may_be_snapshot()) return std::nullopt;
  for (const char* name : {ControlFile::kPath, "global/pg_filenode.map", "PG_VERSION"}) {
    const std::string path = directory.path(name);
    const auto file = datadir::FileStatus::of(path);
    const auto folder = datadir::FileStatus::of(parent_path(path));
    if (!file || !folder || file->names == 1) continue;
    if (!provenance.is_copy && file->born && folder->born <= file->born) continue;
    return Error(
        "this directory is a copy made of hard links, so a change to its files would change "
        "another directory's too",
        path, "Copy it with cp -a, which makes new files, and run on that copy.");
  }
  return std::nullopt;
}

std::string how_copied(const Provenance& provenance) {
  if (provenance.origin.starts_with('/')) return "copied or moved from " + provenance.origin;
  return provenance.knows_last_start ? "copied or moved since a server last started in it"
                                     : "copied";
}

std::optional<Error> link_refusal(const DataDirectory& directory, const Provenance& provenance) {
  if (!provenance.is_copy && !provenance.may_be_snapshot()) return std::nullopt;
  for (const std::string& link : links_leading_outside(directory.root())) {
    const std::string target = canonical_path(link);
    if (provenance.may_have_inherited(link)) {
      return Error(
          fmt::format("this directory was {}, and a link in it leads outside, to {}, which may "
                      "still be the original's",
                      how_copied(provenance), target),
          link, kRelink);
    }
    if (const auto newer = datadir::file_newer_than_shutdown(directory, target)) {
      return Error(fmt::format("a link leads outside, to {}, where {} was written after this "
                               "cluster had shut down; so this may be a snapshot, and those files "
                               "the original's",
                               target, *newer),
                   link, kRelink);
    }
  }
  return std::nullopt;
}

Error creation_refusal(const DataDirectory& directory, const datadir::TablespaceCreation& creation,
                       std::string_view objection, std::string next_step) {
  return {fmt::format("recovery would replay a CREATE TABLESPACE, at {}, and write to {}, {}",
                      to_string(creation.lsn), printable(creation.location), objection),
          directory.path(fmt::format("pg_tblspc/{}", creation.tablespace.value)),
          std::move(next_step)};
}

}  // namespace

void require_own_files(RunContext& context, const DataDirectory& directory,
                       const datadir::Configuration& configuration) {
  const Provenance provenance = Provenance::of(directory.root(), configuration);
  std::optional<Error> refusal = hard_link_refusal(directory, provenance);
  if (!refusal && !context.options.follow_links) refusal = link_refusal(directory, provenance);
  if (refusal) context.refuse(*refusal);
}

// DROP TABLESPACE names no path. Its replay goes through a link that is there already, which
// require_own_files() has seen, or through one that an earlier record makes, which is seen here.
void require_replay_in_own_files(const RunContext& context, const DataDirectory& directory,
                                 const datadir::Configuration& configuration, bool is_standby) {
  constexpr const char* kMountOwnFolder =
      "Run where that path leads to this cluster's own folder, as in a container that mounts it "
      "there. Or make this copy again, after a CHECKPOINT on the original.";
  const bool is_backup = path_exists(directory.path("backup_label"));
  if (is_backup && file_size(directory.path("tablespace_map")) > 0U &&
      !context.options.follow_links) {
    throw Error(
        "recovery would link this backup to the tablespaces that tablespace_map names, which may "
        "be the original's",
        directory.path("tablespace_map"),
        "Make the file name this backup's own folders, and add --follow-links.");
  }
  const bool is_copy = is_backup || Provenance::of(directory.root(), configuration).is_copy;
  const auto places = datadir::tablespaces_before_replay(directory);

  for (const datadir::TablespaceCreation& creation : tablespaces_to_be_created(directory)) {
    if (creation.location.empty()) continue;
    const auto is_location = [&](const auto& place) {
      return datadir::is_same_file(place.second, creation.location);
    };
    const auto refusal = [&](std::string_view objection, const char* next_step) {
      return creation_refusal(directory, creation, objection, next_step);
    };
    if (const auto place = places.find(std::to_string(creation.tablespace.value));
        place != places.end() && path_exists(place->second)) {
      if (is_location(*place)) continue;
      throw refusal(fmt::format("instead of {}", canonical_path(place->second)), kMountOwnFolder);
    }

    // The tablespace has no link: it was dropped again, or the record comes from another server.
    if (!path_exists(creation.location)) {
      throw refusal("which does not exist",
                    "Mount that folder. If this cluster has no files there, make an empty one for "
                    "the data directory's owner.");
    }
    if ((!is_copy && !is_standby) || std::ranges::any_of(places, is_location)) continue;
    if (path_exists(datadir::version_folder(creation.location, directory.version())))
      throw refusal("which another cluster uses", kMountOwnFolder);
    if (is_copy && !context.options.follow_links) {
      throw refusal("which may be the original's",
                    "If no other cluster is going to use that folder, add --follow-links.");
    }
  }
}

}  // namespace pgpvac
