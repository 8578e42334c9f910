#include "commit/undo.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/byte_writer.hpp"
#include "base/error.hpp"
#include "base/problem.hpp"
#include "commit/policy.hpp"

namespace pgpvac::commit {
namespace {

// An undo file starts with the control file's size and then its contents, which a repair may have
// found damaged or missing.
std::optional<std::vector<std::byte>> first_control_file(JournalReader& journal) {
  using Kind = JournalEntry::Kind;
  if (journal.size() >= 1 && journal.entry(0).path == ControlFile::kPath) {
    if (journal.entry(0).kind == Kind::absent) return std::nullopt;
    const std::uint64_t size = journal.entry(0).size;
    std::vector<std::byte> bytes;
    for (std::size_t i = 1; i < journal.size() && bytes.size() < size; ++i) {
      const JournalEntry entry = journal.entry(i);
      if (entry.path != ControlFile::kPath) break;
      append_bytes(bytes, entry.data);
      if (entry.kind == Kind::zeros) bytes.resize(bytes.size() + entry.size);
    }
    if (bytes.size() == size) return bytes;
  }
  throw Damage(ProblemCode::state_file, "it holds no control file, so its run changed nothing");
}

// The data directory, and wherever its links lead.
std::vector<std::string> folders_of(const datadir::DataDirectory& directory) {
  std::vector<std::string> folders{directory.root()};
  for (const char* parent : {"", "/base", "/pg_tblspc"}) {
    for (const std::string& name : list_directory(directory.root() + parent)) {
      const std::string path = fmt::format("{}{}/{}", directory.root(), parent, name);
      if (path_exists(path + "/.")) folders.push_back(canonical_path(path));
    }
  }
  return folders;
}

}  // namespace

std::string vet_new_undo_file(const datadir::DataDirectory& directory, const std::string& path) {
  const std::string folder = canonical_path(parent_path(path));
  std::string absolute = folder + "/" + path.substr(path.rfind('/') + 1);
  if (path_exists(absolute)) {
    throw Error("the undo file exists already", absolute,
                "Give a new name; an undo file is never overwritten.");
  }
  for (const std::string& own : folders_of(directory)) {
    if (!absolute.starts_with(own + "/")) continue;
    throw Error(own == directory.root()
                    ? "the undo file would lie inside the data directory"
                    : fmt::format("the undo file would lie inside {}, which is a tablespace or "
                                  "another linked folder of the cluster",
                                  own),
                absolute, "Put it elsewhere, best on another disk.");
  }
  if (::access(folder.c_str(), W_OK | X_OK) != 0)
    throw system_error("create the undo file", absolute, errno);
  return absolute;
}

UndoFile::UndoFile(const datadir::DataDirectory& directory, const std::string& path,
                   std::uint64_t run_id, Disk& disk, std::optional<std::uint64_t> system_identifier)
    : directory_(directory),
      path_(vet_new_undo_file(directory, path)),
      own_disk_(disk),
      journal_(disk, directory.root(), disk, path_,
               {system_identifier.value_or(directory.control().system_identifier()), run_id}) {}

void UndoFile::begin() {
  File::open(path_, O_WRONLY | O_CREAT | O_EXCL);  // mode 0600, because it holds rows
  created_ = true;
  journal_.begin();
  journal_.preserve(directory_.path(ControlFile::kPath));
}

// The undo file never shrinks, so filling its disk could keep the server from starting. And an
// entry for a folder that cannot be written would have the whole undo refused.
void UndoFile::preserve(std::span<const std::string> paths) {
  constexpr std::uint64_t kSpareBytes = std::uint64_t{1} << 20;
  std::uint64_t bytes = kSpareBytes;
  for (const std::string& path : paths) {
    if (::access(parent_path(path).c_str(), W_OK | X_OK) != 0)
      throw system_error("write", parent_path(path), errno);
    bytes += file_size(path).value_or(0);
  }
  if (filesystem_of(path_).available_bytes < bytes)
    throw system_error("add to the undo file", path_, ENOSPC);
  journal_.preserve(paths);
  journal_.seal();
}

void UndoFile::remove() {
  if (created_) own_disk_.remove(path_);
}

Undo::Undo(const datadir::DataDirectory& directory, const std::string& path)
    : directory_(directory), file_(File::open(path, O_RDONLY | O_NONBLOCK)) {
  const auto count = [this](const JournalEntry& entry) {
    Writes& writes = writes_[std::string(entry.path)];
    const std::uint64_t bytes =
        entry.kind == JournalEntry::Kind::zeros ? entry.size : entry.data.size();
    writes.bytes += bytes;
    writes.end = std::max(writes.end, entry.offset + bytes);
  };
  try {
    journal_ = std::make_unique<JournalReader>(read_journal(file_, count));
    original_control_ = first_control_file(*journal_);
  } catch (const Damage& damage) {
    throw Error(fmt::format("the undo file is damaged or is none: {}", damage.what()), path,
                "Use an intact copy of it, or restore the data directory from a backup.");
  }
  // Folders, and the files in those that come back, need next to no space.
  std::erase_if(writes_, [&](const auto& entry) {
    const std::string file = directory.path(entry.first);
    return !path_exists(parent_path(file)) || path_exists(file + "/.");
  });
  const ControlFile& control = directory.control();
  // An undo removes or damages that file again only as its very last step.
  if (directory.control_is_guessed()) {
    throw Error(
        "pg_control is missing or damaged, so nothing shows that the undo file fits this directory",
        directory.path(ControlFile::kPath),
        "If this undo has been run before, it is complete. Otherwise run --check.");
  }
  if (journal_->header().system_identifier != control.system_identifier()) {
    throw Error("the undo file belongs to another cluster", path,
                "Give the data directory on which it was made.");
  }
  const std::optional<RunStamp> stamp = control.stamp();
  if ((stamp && stamp->run_id == journal_->header().run_id) ||
      (original_control_ && std::ranges::equal(control.bytes(), *original_control_))) {
    return;
  }
  if (stamp) {
    throw Error(
        "another run of pgpvac-offline has changed the cluster since the undo file was made", path,
        "Undo the later runs first, the newest first.");
  }
  throw Error(
      "the cluster has been started, or changed by another program, since the undo file was made",
      path, "Old pages would corrupt it now. Restore it from a backup instead.");
}

void Undo::apply(Disk& disk) {
  const std::string control_path = directory_.path(ControlFile::kPath);
  const auto write_control = [&](Bytes bytes) {
    disk.write_at(control_path, 0, bytes);
    if (file_size(control_path) != bytes.size()) disk.resize(control_path, bytes.size());
    disk.sync_one(control_path);
  };
  ControlFile fenced = directory_.control();
  fenced.update(ClusterState::fenced, fenced.checkpoint(),
                {journal_->header().run_id, RunPhase::undoing});
  write_control(fenced.bytes());
  roll_back(*journal_, directory_.root(), disk, ControlFile::kPath);
  for (const char* name :
       {kUnloggedJournalName, kProgressName, kNextProgressName, kTidMapName, kMarkerName})
    disk.remove(directory_.path(name));
  disk.sync_one(directory_.root());
  if (original_control_) return write_control(*original_control_);
  disk.remove(control_path);
  disk.sync_one(parent_path(control_path));
}

}  // namespace pgpvac::commit
