// Open files and directories. Every failure is an Error that names the path.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace pgpvac {

class File {
 public:
  // `flags` and `mode` as for open(2).
  static File open(const std::string& path, int flags, unsigned mode = 0600);
  static std::optional<File> open_if_exists(const std::string& path, int flags);
  // An empty file in that folder's filesystem. It has no name, so it ends with this process.
  static File temporary(const std::string& folder);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }
  std::uint64_t size() const;

  // Fills `into` unless the file ends first, and returns the number of bytes read.
  std::size_t read_some(std::uint64_t offset, MutableBytes into) const;
  void read(std::uint64_t offset, MutableBytes into) const;
  void write(std::uint64_t offset, Bytes bytes) const;
  // One after the other, with as few system calls as possible.
  void write(std::uint64_t offset, std::span<const Bytes> pieces) const;
  void resize(std::uint64_t size) const;
  // Takes the disk space for that size, so that no later write lacks it.
  void reserve(std::uint64_t size) const;
  // Turns a range into zeros that take no disk space. The size stays.
  void punch(std::uint64_t offset, std::uint64_t size) const;
  void sync() const;

 private:
  File(int descriptor, std::string path);

  int descriptor_;
  std::string path_;
};

// Nothing, if there is no such file.
std::optional<std::uint64_t> file_size(const std::string& path);
bool path_exists(const std::string& path);

// A whole file, or nothing if it does not exist. One above `most_bytes` is an Error.
std::optional<std::vector<std::byte>> read_file(const std::string& path, std::size_t most_bytes);

// The names in a directory, in any order; none if it does not exist.
void for_each_name(const std::string& path, const std::function<void(std::string_view)>& visit);
// The same, sorted.
std::vector<std::string> list_directory(const std::string& path);
// With plain files too, where the filesystem does not tell them apart in a listing.
std::vector<std::string> list_all_but_plain_files(const std::string& path);

// Absolute, with links resolved.
std::string canonical_path(const std::string& path);
// "." for a bare name.
std::string parent_path(const std::string& path);

struct Filesystem {
  std::uint64_t device = 0;
  std::uint64_t available_bytes = 0;
  bool in_memory = false;
  std::uint64_t available_files = 0;  // free inodes
};
Filesystem filesystem_of(const std::string& path);

}  // namespace pgpvac
