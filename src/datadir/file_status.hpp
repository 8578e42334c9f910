// What the kernel knows about a file: its times, its filesystem and who has it open. Unlike a PID
// or the ID of a shared memory segment, these mean the same in every container. Nothing here
// writes.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/file.hpp"

namespace pgpvac::datadir {

struct FileStatus {
  using Time = std::chrono::nanoseconds;  // since 1970

  // stx_btime: when the inode was made. No program can set it, but some filesystems lack it.
  std::optional<Time> born;
  Time written;        // stx_mtime, which cp -a, rsync -a and tar carry over to a copy
  Time changed;        // stx_ctime, which a chown or a new hard link also moves
  unsigned names = 1;  // stx_nlink

  // Nothing, if there is no such file.
  static std::optional<FileStatus> of(const std::string& path);
  // The same, but a symbolic link is not followed.
  static std::optional<FileStatus> of_link(const std::string& path);

  // Only a copy can have been written before it was made.
  bool was_copied() const { return born > written; }
};

// Whether both paths exist and lead to one file or folder, by whichever links and mounts.
bool is_same_file(const std::string& one, const std::string& other);

// Whether other machines can use the filesystem too. This kernel knows nothing of what they do.
bool is_on_shared_filesystem(const std::string& path);

// Takes a read lease on a file that is open for reading. Until the file is closed, a process that
// opens it for writing has to wait, for at most /proc/sys/fs/lease-break-time. Returns the errno,
// or zero.
int take_read_lease(const File& file);

// Whether a process on this machine has the file open for writing. A reader, such as a backup,
// does not count. False too if it cannot be told, as for another user's file.
bool is_open_for_writing(const std::string& path);

}  // namespace pgpvac::datadir
