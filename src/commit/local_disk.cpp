#include "commit/local_disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "workers/pool.hpp"

namespace pgpvac::commit {
namespace {

// Write-back starts early, so that it overlaps with computing and little is left for a sync.
constexpr std::uint64_t kWriteBackBytes = std::uint64_t{2} << 20;
// For this many files or more, one sync of the filesystem is cheaper than a sync of each file.
constexpr std::size_t kManyFiles = 200;

bool is_still_named(const File& file) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(file.descriptor(), &opened) == 0 && ::stat(file.path().c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace

void LocalDisk::watch(const std::string& root) {
  if (sync_) filesystems_.watch(root);
}

// After another process's rename, a path may no longer lead to the file that is open under it.
void LocalDisk::close_renamed_files() {
  const std::uint64_t renames = *renames_;
  if (std::exchange(renames_seen_, renames) == renames) return;
  std::erase_if(open_files_, [](const OpenFile& open) { return !is_still_named(open.file); });
}

LocalDisk::OpenFile& LocalDisk::open(const std::string& path) {
  close_renamed_files();
  const auto found = std::find_if(open_files_.rbegin(), open_files_.rend(),
                                  [&](const OpenFile& open) { return open.file.path() == path; });
  if (found != open_files_.rend()) {
    std::rotate(found.base() - 1, found.base(), open_files_.end());
    return open_files_.back();
  }
  if (open_files_.size() == most_open_files_) open_files_.pop_front();
  OpenFile& opened =
      open_files_.emplace_back(OpenFile{File::open(path, O_RDWR | O_CREAT, file_mode_)});
  return opened;
}

void LocalDisk::close(const std::string& path) {
  std::erase_if(open_files_, [&](const OpenFile& open) { return open.file.path() == path; });
}

void LocalDisk::start_write_back(OpenFile& open_file) const {
  // Only a hint: an error here is reported again by the sync that must follow.
  if (sync_) {
    ::sync_file_range(open_file.file.descriptor(), static_cast<off_t>(open_file.dirty_first),
                      static_cast<off_t>(open_file.dirty_end - open_file.dirty_first),
                      SYNC_FILE_RANGE_WRITE);
  }
  open_file = {std::move(open_file.file)};
}

// Extents that follow each other in one file share a system call.
void LocalDisk::write(std::span<const Extent> extents) {
  for (auto next = extents.begin(); next != extents.end();) {
    const Extent& first = *next;
    std::uint64_t end = first.offset;
    pieces_.clear();
    for (; next != extents.end() && next->path == first.path && next->offset == end &&
           next->changes_again == first.changes_again && end - first.offset < kWriteBackBytes;
         ++next) {
      pieces_.push_back(next->bytes);
      end += next->bytes.size();
    }
    OpenFile& target = open(*first.path);
    target.file.write(first.offset, pieces_);
    if (first.changes_again) {
      target = {std::move(target.file)};  // a range that went on would take these bytes in
    } else {
      note_dirty(target, first.offset, end - first.offset);
    }
  }
}

void LocalDisk::write_pieces(const std::string& path, std::uint64_t offset,
                             std::span<const Bytes> pieces) {
  std::uint64_t size = 0;
  for (const Bytes piece : pieces) size += piece.size();
  OpenFile& target = open(path);
  target.file.write(offset, pieces);
  note_dirty(target, offset, size);
}

void LocalDisk::note_dirty(OpenFile& target, std::uint64_t offset, std::uint64_t size) const {
  target.dirty_first = std::min(target.dirty_first, offset);
  target.dirty_end = std::max(target.dirty_end, offset + size);
  target.dirty_bytes += size;
  if (target.dirty_bytes >= kWriteBackBytes) start_write_back(target);
}

void LocalDisk::allocate(const std::string& path, std::uint64_t size) {
  const File file = File::open(path, O_RDWR | O_CREAT | O_TRUNC, file_mode_);
  // On tmpfs, fallocate(2) would spend time on clearing pages that are about to be overwritten.
  if (!filesystem_of(path).in_memory) {
    while (::fallocate(file.descriptor(), 0, 0, static_cast<off_t>(size)) != 0 &&
           errno != EOPNOTSUPP) {
      if (errno != EINTR) throw system_error("reserve space", path, errno);
    }
  }
  file.resize(size);
}

void LocalDisk::resize(const std::string& path, std::uint64_t size) {
  open(path).file.resize(size);
}

void LocalDisk::punch(const std::string& path, std::span<const ByteRange> ranges) {
  for (const ByteRange range : ranges) open(path).file.punch(range.offset, range.size);
}

void LocalDisk::rename(const std::string& from, const std::string& to) {
  close(from);
  close(to);
  if (::rename(from.c_str(), to.c_str()) != 0) throw system_error("rename", from, errno);
  ++*renames_;
}

void LocalDisk::remove(const std::string& path) {
  close(path);
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw system_error("remove", path, errno);
}

// The kernel frees a file's cached pages one by one, in the process that removes it. That takes a
// tenth as long as rewriting a table.
void LocalDisk::remove_all(std::span<const std::string> paths) {
  constexpr std::uint64_t kLargeFile = std::uint64_t{8} << 20;
  std::vector<std::pair<std::uint64_t, const std::string*>> large;
  for (const std::string& path : paths) {
    close(path);
    if (const std::uint64_t size = file_size(path).value_or(0); size >= kLargeFile)
      large.emplace_back(size, &path);
  }
  if (large.size() > 1 && removing_workers_ > 1) {
    std::ranges::sort(large, std::greater());
    const workers::Shared<std::atomic<std::size_t>> next;
    workers::run_pool(std::min(removing_workers_, static_cast<unsigned>(large.size())),
                      [&](unsigned) {
                        for (std::size_t i = 0; (i = (*next)++) < large.size();)
                          remove(*large[i].second);
                      });
  }
  Disk::remove_all(paths);
}

void LocalDisk::make_folder(const std::string& path) {
  const unsigned search_where_readable = (file_mode_ & 0444) >> 2;
  if (::mkdir(path.c_str(), file_mode_ | search_where_readable) != 0 && errno != EEXIST)
    throw system_error("create", path, errno);
}

void LocalDisk::remove_folder(const std::string& path) {
  if (::rmdir(path.c_str()) != 0 && errno != ENOENT) throw system_error("remove", path, errno);
}

void LocalDisk::sync(std::span<const std::string> paths) {
  if (!sync_) return;
  if (paths.size() < kManyFiles) return sync_each(paths);
  sync_each(filesystems_.sync(paths));
}

void LocalDisk::sync_each(std::span<const std::string> paths) {
  close_renamed_files();
  for (const std::string& path : paths) {
    // Prefer a descriptor that was open during the writes: only that is sure to report their
    // failure.
    const auto found = std::find_if(open_files_.begin(), open_files_.end(),
                                    [&](const OpenFile& open) { return open.file.path() == path; });
    if (found != open_files_.end()) {
      found->file.sync();
    } else {
      File::open(path, O_RDONLY).sync();
    }
  }
}

}  // namespace pgpvac::commit
