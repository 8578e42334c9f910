// The Disk that makes the system calls. It keeps recently written files open, starts the write-back
// of large ones early, and syncs many small ones together.
#pragma once

#include <atomic>
#include <deque>

#include "base/file.hpp"
#include "commit/disk.hpp"
#include "commit/filesystems.hpp"
#include "workers/shared.hpp"

namespace pgpvac::commit {

class LocalDisk final : public Disk {
 public:
  // One batch can touch kBatchPages files. This is more, so that the WAL segment stays open too.
  static constexpr unsigned kMostOpenFiles = 40;

  // Without `sync`, syncs do nothing.
  LocalDisk(unsigned file_mode, bool sync) : file_mode_(file_mode), sync_(sync) {}

  // Lets many files of that data directory be synced at once. Call it before any write.
  void watch(const std::string& root);
  // For a process that is short of descriptors. Call it before any write.
  void keep_open_at_most(unsigned files) { most_open_files_ = files; }

  // Lets it fork that many workers to remove large files.
  void remove_with(unsigned workers) { removing_workers_ = workers; }

  void write(std::span<const Extent> extents) override;
  void write_pieces(const std::string& path, std::uint64_t offset,
                    std::span<const Bytes> pieces) override;
  void allocate(const std::string& path, std::uint64_t size) override;
  void resize(const std::string& path, std::uint64_t size) override;
  void punch(const std::string& path, std::span<const ByteRange> ranges) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  void remove_all(std::span<const std::string> paths) override;
  void make_folder(const std::string& path) override;
  void remove_folder(const std::string& path) override;
  void sync(std::span<const std::string> paths) override;
  void write_back(const std::string& path) override { filesystems_.write_back(path); }

 private:
  struct OpenFile {
    File file;
    // The range and the amount that were written since write-back was last started.
    std::uint64_t dirty_first = UINT64_MAX;
    std::uint64_t dirty_end = 0;
    std::uint64_t dirty_bytes = 0;
  };

  void close_renamed_files();
  void note_dirty(OpenFile& target, std::uint64_t offset, std::uint64_t size) const;
  OpenFile& open(const std::string& path);
  void close(const std::string& path);
  void sync_each(std::span<const std::string> paths);
  void start_write_back(OpenFile& open_file) const;

  unsigned file_mode_;
  bool sync_;
  unsigned most_open_files_ = kMostOpenFiles;
  unsigned removing_workers_ = 1;
  Filesystems filesystems_;
  workers::Shared<std::atomic<std::uint64_t>> renames_;  // by all processes
  std::uint64_t renames_seen_ = 0;
  std::vector<Bytes> pieces_;
  std::deque<OpenFile> open_files_;  // the most recently used last
};

}  // namespace pgpvac::commit
