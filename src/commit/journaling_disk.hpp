// A Disk that makes before-images durable in a journal before it changes anything.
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

  // Creates the journal, durably. Nothing is written before this, and nothing may be changed.
  void begin();

  void write(std::span<const Extent> extents) override;
  void allocate(const std::string& path, std::uint64_t size) override;
  void resize(const std::string& path, std::uint64_t size) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  void sync(std::span<const std::string> paths) override { target_.sync(paths); }

  // Saves a whole file now.
  void preserve(const std::string& path);
  std::uint64_t journal_bytes() const { return state_->end.load() - JournalHeader::kSize; }
  // Drops all entries. Only once their changes are durable, and while nobody writes.
  void forget();
  // Makes the journal's recorded length durable too, so that any later damage shows.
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
  std::uint64_t appended_end_ = 0;
  std::vector<std::byte> entries_;
  // Some processors copy from the kernel four times slower to an address that is not aligned.
  std::vector<Page> before_image_;
};

// Applies a journal, apart from its entries for `spared`, and syncs what it changed.
void roll_back(JournalReader& journal, const std::string& root, Disk& disk,
               std::string_view spared = {});

// Reads from `file`, which must outlive it. Throws Damage.
JournalReader read_journal(const File& file, const JournalReader::Visitor& visit = {});

}  // namespace pgpvac::commit
