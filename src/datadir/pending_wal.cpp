#include "datadir/pending_wal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "datadir/wal_segments.hpp"
#include "format/wal_record.hpp"

namespace pgpvac::datadir {
namespace {

std::string text_of(const std::string& path) {
  const auto bytes = read_file(path, std::size_t{16} << 20);
  return bytes ? std::string(as_text(*bytes)) : "";
}

struct RedoPoint {
  Lsn lsn;
  std::uint32_t timeline = 0;
};

// A base backup's pg_control may be later than its other files, so its label decides.
RedoPoint redo_point(const DataDirectory& directory) {
  const std::string label = directory.path("backup_label");
  const Checkpoint checkpoint = directory.control().checkpoint();
  if (!path_exists(label)) return {checkpoint.redo, checkpoint.timeline};
  std::uint32_t high = 0;
  std::uint32_t low = 0;
  std::uint32_t timeline = 0;
  if (std::sscanf(text_of(label).c_str(), "START WAL LOCATION: %8X/%8X (file %8X", &high, &low,
                  &timeline) != 3) {
    throw Error("backup_label does not say where the backup's WAL starts", label,
                "Restore this file from the backup. Do not remove it.");
  }
  return {{std::uint64_t{high} << 32 | low}, timeline};
}

}  // namespace

std::vector<TablespaceCreation> tablespaces_to_be_created(const DataDirectory& directory) {
  const WalLayout layout(directory.version(), directory.control());
  const RedoPoint redo = redo_point(directory);
  std::set<std::uint32_t, std::greater<>> targets;
  for (const std::string& name : list_directory(directory.wal_path())) {
    if (layout.segment_named(name) < layout.segment_of(redo.lsn)) continue;
    const std::uint32_t timeline = WalLayout::timeline_named(name);
    if (timeline >= redo.timeline) targets.insert(timeline);
  }

  std::vector<TablespaceCreation> creations;
  for (const std::uint32_t target : targets) {
    WalSegments segments(directory, target);
    WalReader reader = segments.read_from(redo.lsn);
    while (const std::optional<Bytes> record = reader.next()) {
      if (operation_of(*record) != record_type::kCreateTablespace) continue;
      if (const auto created = parse_tablespace_creation(main_data_without_blocks(*record)))
        creations.push_back({created->tablespace, created->location, reader.tail().last_record});
    }
  }
  return creations;
}

std::map<std::string, std::string> tablespaces_before_replay(const DataDirectory& directory) {
  std::map<std::string, std::string> places;
  for (const std::string& name : list_directory(directory.path("pg_tblspc")))
    places[name] = directory.path("pg_tblspc/" + name);
  if (!path_exists(directory.path("backup_label"))) return places;

  // Each line is an OID, a blank and a path, in which a backslash protects the next character.
  std::string line;
  bool escaped = false;
  for (const char character : text_of(directory.path("tablespace_map")) + '\n') {
    if (std::exchange(escaped, !escaped && character == '\\') ||
        (character != '\\' && character != '\n' && character != '\r')) {
      line += character;
    } else if (!escaped) {
      if (const std::size_t blank = line.find(' '); blank != std::string::npos)
        places[line.substr(0, blank)] = line.substr(blank + 1);
      line.clear();
    }
  }
  return places;
}

std::optional<std::uint32_t> later_timeline_in_pg_wal(const DataDirectory& directory) {
  const std::uint32_t own = std::max(directory.control().checkpoint().timeline,
                                     directory.control().min_recovery_timeline());
  std::uint32_t newest = own;
  while (newest < UINT32_MAX && path_exists(history_path(directory, newest + 1))) ++newest;
  return newest == own ? std::nullopt : std::optional(newest);
}

}  // namespace pgpvac::datadir
