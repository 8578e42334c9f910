// Every change to a data directory's files goes through this interface. The journals and the
// tests' crash simulator wrap it. Each failure is an Error.
#pragma once

#include <span>
#include <string>

#include "base/bytes.hpp"

namespace pgpvac::commit {

// Bytes to be written at one place in a file.
struct Extent {
  const std::string* path = nullptr;
  std::uint64_t offset = 0;
  Bytes bytes;
  bool changes_again = false;  // it or its neighbours will, so an early write-back is in vain
};

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// Forked workers each use their own copy. Nothing is durable before a sync. A file's contents and
// size need a sync of the file, and its name needs a sync of its directory.
class Disk {
 public:
  virtual ~Disk() = default;

  // Writes the extents in order, and creates files that are missing.
  virtual void write(std::span<const Extent> extents) = 0;
  // The same for one extent whose bytes lie in several places in memory.
  virtual void write_pieces(const std::string& path, std::uint64_t offset,
                            std::span<const Bytes> pieces) {
    write_at(path, offset, joined(pieces));
  }
  // Makes a file of zeros, with its space reserved where the filesystem can.
  virtual void allocate(const std::string& path, std::uint64_t size) = 0;
  // The file must exist.
  virtual void resize(const std::string& path, std::uint64_t size) = 0;
  // Turns the ranges of an existing file into zeros that take no space.
  virtual void punch(const std::string& path, std::span<const ByteRange> ranges) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;
  // A missing file is no error.
  virtual void remove(const std::string& path) = 0;
  // The same for several, in any order.
  virtual void remove_all(std::span<const std::string> paths) {
    for (const std::string& path : paths) remove(path);
  }
  // A folder that exists already, or that is gone already, is no error. Only an empty one can go.
  virtual void make_folder(const std::string& path) = 0;
  virtual void remove_folder(const std::string& path) = 0;

  // Syncs files or directories, no matter which process wrote to them.
  virtual void sync(std::span<const std::string> paths) = 0;
  // May write out cached data of the filesystem that holds `path`, so that a later sync has less to
  // do. It makes nothing durable.
  virtual void write_back(const std::string& /*path*/) {}
  // Whether each change first syncs the old bytes to a journal, as under --undo-file. A few large
  // writes are then much cheaper than many small ones.
  virtual bool saves_before_images() const { return false; }

  void write_at(const std::string& path, std::uint64_t offset, Bytes bytes) {
    const Extent extent{&path, offset, bytes};
    write({&extent, 1});
  }
  void sync_one(const std::string& path) { sync({&path, 1}); }
};

}  // namespace pgpvac::commit
