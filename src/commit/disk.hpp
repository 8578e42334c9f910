// Every change to a data directory's files goes through this interface. An undo journal and the
// tests' crash simulator wrap it. Each failure is an Error.
#pragma once

#include <span>
#include <string>

#include "base/bytes.hpp"

namespace pgpvac::commit {

struct Extent {
  const std::string* path = nullptr;
  std::uint64_t offset = 0;
  Bytes bytes;
};

// Forked workers each use their own copy. Nothing is durable before a sync: a file's contents and
// size need one of the file, its name one of the directory.
class Disk {
 public:
  virtual ~Disk() = default;

  // In order. Creates files that are missing.
  virtual void write(std::span<const Extent> extents) = 0;
  // Makes a file of zeros, with its space reserved where the filesystem can.
  virtual void allocate(const std::string& path, std::uint64_t size) = 0;
  // Of a file that exists.
  virtual void resize(const std::string& path, std::uint64_t size) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;
  // A missing file is no error.
  virtual void remove(const std::string& path) = 0;
  // Files or directories, whichever process wrote them.
  virtual void sync(std::span<const std::string> paths) = 0;
  // May do part of a later sync's work for the files around this one, and promises nothing.
  virtual void write_back(const std::string& /*path*/) {}

  void write_at(const std::string& path, std::uint64_t offset, Bytes bytes) {
    const Extent extent{&path, offset, bytes};
    write({&extent, 1});
  }
  void sync_one(const std::string& path) { sync({&path, 1}); }
};

}  // namespace pgpvac::commit
