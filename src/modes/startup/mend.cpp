#include "modes/startup/mend.hpp"

#include <algorithm>
#include <set>

#include "commit/wal_folder.hpp"

namespace pgpvac::startup {
namespace {

void make_change(const datadir::DataDirectory& directory, const Change& change,
                 commit::Disk& disk) {
  const std::string path = directory.path(change.path);
  switch (change.kind) {
    case Change::Kind::make_folder:
      return disk.make_folder(path);
    case Change::Kind::remove_folder:
      return disk.remove_folder(path);
    case Change::Kind::remove_file:
      return disk.remove(path);
    case Change::Kind::replace_file:
    case Change::Kind::patch_file:
      disk.write_at(path, change.offset, change.bytes);
      if (change.kind == Change::Kind::replace_file) disk.resize(path, change.bytes.size());
      return disk.sync_one(path);
  }
}

// Durably. The diagnosis lists the folders that are missing before any file.
void make_changes(const datadir::DataDirectory& directory, std::span<const Change> changes,
                  commit::Disk& disk) {
  std::set<std::string> folders;
  for (const Change& change : changes) {
    make_change(directory, change, disk);
    folders.insert(parent_path(directory.path(change.path)));
  }
  std::erase_if(folders, [](const std::string& path) { return !path_exists(path); });
  disk.sync(std::vector(folders.begin(), folders.end()));
}

}  // namespace

// Where the WAL is in question and stays so, even a new empty folder would mislead: pg_wal may be a
// volume that is only not mounted.
Treatment::Treatment(const Diagnosis& diagnosis, bool discard_damaged)
    : diagnosis_(diagnosis), discard_damaged_(discard_damaged) {
  may_write_ = std::ranges::none_of(diagnosis.flaws, [&](const Flaw& flaw) {
    const bool is_basic = flaw.needs_new_control || flaw.code == ProblemCode::folder_missing ||
                          flaw.bars == Bars::reading;
    return is_basic && !cures(flaw);
  });
}

bool Treatment::cures(const Flaw& flaw) const {
  return may_write_ &&
         (flaw.cure == Cure::lossless || (flaw.cure == Cure::lossy && discard_damaged_));
}

bool Treatment::has_work() const {
  return std::ranges::any_of(diagnosis_.flaws, [&](const Flaw& flaw) { return cures(flaw); });
}

Bars Treatment::bars_left() const {
  Bars most = Bars::nothing;
  for (const Flaw& flaw : diagnosis_.flaws) {
    if (!cures(flaw)) most = std::max(most, flaw.bars);
  }
  return most;
}

const NewControl* Treatment::new_control() const {
  return may_write_ && diagnosis_.control ? &*diagnosis_.control : nullptr;
}

void Treatment::apply(const datadir::DataDirectory& directory, commit::Disk& disk,
                      RunStamp stamp) const {
  std::vector<Change> before;
  std::vector<Change> after;
  for (const Flaw& flaw : diagnosis_.flaws) {
    if (!cures(flaw)) continue;
    for (const Change& change : flaw.changes)
      (change.follows_control ? after : before).push_back(change);
  }
  // The server would make it, but a session may need it first.
  before.push_back({Change::Kind::make_folder, directory.in_wal("archive_status")});
  make_changes(directory, before, disk);

  const NewControl* planned = new_control();
  const bool replaces_control =
      planned != nullptr && planned->checkpoint != NewControl::Checkpoint::to_append;
  ControlFile control = replaces_control ? planned->file : directory.control();
  if (replaces_control && planned->checkpoint == NewControl::Checkpoint::new_segment)
    commit::WalFolder(datadir::DataDirectory(directory.root(), control)).start_anew(disk);
  // Even an unchanged file gets the stamp, which ties the undo file to this state.
  control.set_stamp(stamp);
  make_changes(directory,
               std::array{Change{Change::Kind::replace_file,
                                 ControlFile::kPath,
                                 {control.bytes().begin(), control.bytes().end()}}},
               disk);
  make_changes(directory, after, disk);
}

std::vector<workers::Finding> findings_of(const Diagnosis& diagnosis, const Treatment* treatment) {
  std::vector<workers::Finding> findings;
  for (const Flaw& flaw : diagnosis.flaws) {
    const bool is_cured = treatment != nullptr && treatment->cures(flaw);
    findings.push_back(
        {.code = flaw.code,
         .message = flaw.message,
         .advice = flaw.advice.empty() ? std::string(problem_kind(flaw.code).advice) : flaw.advice,
         .count = flaw.count,
         .repaired = is_cured,
         .discarded = is_cured && flaw.cure == Cure::lossy});
  }
  return findings;
}

}  // namespace pgpvac::startup
