// A Disk that saves what a file held in a journal, durably, before it changes the file. It serves
// both the journal of unlogged relations and --undo-file.
#pragma once

#include <optional>

#include "base/file.hpp"
#include "commit/disk.hpp"
#include "commit/journal_format.hpp"
#include "format/page.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::commit {

// Make it before forking; all workers then append to the one journal.
class JournalingDisk final : public Disk {
 public:
  // Changes to files under `root` go to `target`. The journal is written through `journal_disk`.
  JournalingDisk(Disk& target, std::string root, Disk& journal_disk, std::string journal_path,
                 const JournalHeader& header);

  // Creates the journal, durably. Call it before any change.
  void begin();

  void write(std::span<const Extent> extents) override;
  void allocate(const std::string& path, std::uint64_t size) override;
  void resize(const std::string& path, std::uint64_t size) override;
  void punch(const std::string& path, std::span<const ByteRange> ranges) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  void make_folder(const std::string& path) override;
  void remove_folder(const std::string& path) override;
  void sync(std::span<const std::string> paths) override { target_.sync(paths); }
  bool saves_before_images() const override { return true; }

  // Saves a whole file in the journal, durably, without changing it.
  void preserve(const std::string& path) { preserve({&path, 1}); }
  void preserve(std::span<const std::string> paths);
  std::uint64_t journal_bytes() const { return state_->end.load() - JournalHeader::kSize; }
  // Drops all entries. The changes that they guard must be durable, and nobody may be writing.
  void clear();
  // Syncs the header, whose record of the durable length lags by one sync. A reader can then tell
  // damage to the last entries from the journal's end.
  void seal();

 private:
  struct State {
    workers::Mutex append;
    workers::Mutex sync;
    JournalHeader header;
    std::atomic<std::uint64_t> end;
  };

  void save(const std::string& path, std::uint64_t first, std::uint64_t end, bool resizes);
  void save_whole(const std::string& path) { save(path, 0, UINT64_MAX, true); }
  void add(JournalEntry entry, const std::string& path);
  void append_entries();
  void make_entries_durable();

  Disk& target_;
  std::string root_;
  Disk& journal_disk_;
  std::string journal_path_;
  workers::Shared<State> state_;
  std::uint64_t appended_end_ = 0;  // of this process's entries that may not be synced yet
  std::vector<std::byte> entries_;  // encoded, and not yet appended
  // A buffer of Pages is aligned. On some processors, read(2) into one that is not is four times
  // slower.
  std::vector<Page> before_image_;
};

// Applies a journal, apart from its entries for the file `skipped_path`, and syncs what it changed.
void roll_back(JournalReader& journal, const std::string& root, Disk& disk,
               std::string_view skipped_path = {});

// Reads from `file`, which must outlive it. Throws Damage.
JournalReader read_journal(const File& file, const JournalReader::Visitor& visit = {});

}  // namespace pgpvac::commit
