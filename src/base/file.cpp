#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/error.hpp"

namespace pgpvac {

File::File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}

// Programs that walk a data directory pass over names that start like this one.
File File::temporary(const std::string& folder) {
  std::string path = folder + "/pgsql_tmp.pgpvac.XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw system_error("create a temporary file", folder, errno);
  ::unlink(path.c_str());
  return {descriptor, std::move(path)};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open(const std::string& path, int flags, unsigned mode) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) throw system_error("open", path, errno);
  return {descriptor, path};
}

std::optional<File> File::open_if_exists(const std::string& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC);
  if (descriptor >= 0) return File(descriptor, path);
  if (errno == ENOENT) return std::nullopt;
  throw system_error("open", path, errno);
}

std::uint64_t File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) throw system_error("examine", path_, errno);
  return status.st_size;
}

std::size_t File::read_some(std::uint64_t offset, MutableBytes into) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const ssize_t count = ::pread(descriptor_, into.data() + done, into.size() - done,
                                  static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw system_error("read", path_, errno);
    if (count > 0) done += count;
  }
  return done;
}

void File::read(std::uint64_t offset, MutableBytes into) const {
  if (read_some(offset, into) == into.size()) return;
  throw Error(fmt::format("the file ends before byte {}", offset + into.size()), path_,
              "Make sure that nothing else changes the data directory, and run --check.");
}

void File::write(std::uint64_t offset, Bytes bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                                   static_cast<off_t>(offset + done));
    if (count == 0) throw system_error("write", path_, ENOSPC);
    if (count < 0 && errno != EINTR) throw system_error("write", path_, errno);
    if (count > 0) done += count;
  }
}

void File::write(std::uint64_t offset, std::span<const Bytes> pieces) const {
  std::array<iovec, IOV_MAX> vectors;
  while (!pieces.empty()) {
    const std::size_t count = std::min(pieces.size(), vectors.size());
    for (std::size_t i = 0; i < count; ++i)
      vectors[i] = {const_cast<std::byte*>(pieces[i].data()), pieces[i].size()};
    const ssize_t written =
        ::pwritev(descriptor_, vectors.data(), static_cast<int>(count), static_cast<off_t>(offset));
    if (written < 0 && errno != EINTR) throw system_error("write", path_, errno);
    // Whatever a short write has left out goes piece by piece.
    std::size_t done = std::max<ssize_t>(written, 0);
    for (const Bytes piece : pieces.first(count)) {
      if (done < piece.size()) write(offset + done, piece.subspan(done));
      done -= std::min(done, piece.size());
      offset += piece.size();
    }
    pieces = pieces.subspan(count);
  }
}

void File::resize(std::uint64_t size) const {
  while (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) {
    if (errno != EINTR) throw system_error("resize", path_, errno);
  }
}

void File::reserve(std::uint64_t size) const {
  int error_number = EINTR;
  while (error_number == EINTR)
    error_number = ::posix_fallocate(descriptor_, 0, static_cast<off_t>(size));
  if (error_number != 0) throw system_error("reserve space", path_, error_number);
}

void File::punch(std::uint64_t offset, std::uint64_t size) const {
  while (::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                     static_cast<off_t>(offset), static_cast<off_t>(size)) != 0) {
    if (errno != EINTR) throw system_error("punch a hole", path_, errno);
  }
}

void File::sync() const {
  if (::fdatasync(descriptor_) != 0) throw system_error("sync", path_, errno);
}

std::optional<std::uint64_t> file_size(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0) return status.st_size;
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  throw system_error("examine", path, errno);
}

bool path_exists(const std::string& path) {
  return file_size(path).has_value();
}

std::optional<std::vector<std::byte>> read_file(const std::string& path, std::size_t most_bytes) {
  // O_NONBLOCK: a FIFO in the file's place must not hang the run.
  const std::optional<File> file = File::open_if_exists(path, O_RDONLY | O_NONBLOCK);
  if (!file) return std::nullopt;
  const std::uint64_t size = file->size();
  if (size > most_bytes) {
    throw Error(fmt::format("the file has {} bytes, where at most {} make sense", size, most_bytes),
                path, "Restore it from a backup.");
  }
  std::vector<std::byte> bytes(size);
  file->read(0, bytes);
  return bytes;
}

namespace {

template <typename Visit>
void for_each_entry(const std::string& path, Visit visit) {
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> directory(::opendir(path.c_str()), close);
  if (!directory && errno == ENOENT) return;
  if (!directory) throw system_error("list", path, errno);
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(directory.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") visit(name, entry->d_type);
  }
  if (errno != 0) throw system_error("list", path, errno);
}

}  // namespace

void for_each_name(const std::string& path, const std::function<void(std::string_view)>& visit) {
  for_each_entry(path, [&](std::string_view name, unsigned /*type*/) { visit(name); });
}

std::vector<std::string> list_all_but_plain_files(const std::string& path) {
  std::vector<std::string> names;
  for_each_entry(path, [&](std::string_view name, unsigned type) {
    if (type != DT_REG) names.emplace_back(name);
  });
  return names;
}

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  for_each_name(path, [&](std::string_view name) { names.emplace_back(name); });
  std::sort(names.begin(), names.end());
  return names;
}

std::string canonical_path(const std::string& path) {
  const auto release = [](char* text) { std::free(text); };
  const std::unique_ptr<char, decltype(release)> resolved(::realpath(path.c_str(), nullptr));
  if (!resolved) throw system_error("find", path, errno);
  return resolved.get();
}

std::string parent_path(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return path.substr(0, std::max<std::size_t>(slash, 1));
}

Filesystem filesystem_of(const std::string& path) {
  struct statfs space {};
  struct stat status {};
  if (::statfs(path.c_str(), &space) != 0 || ::stat(path.c_str(), &status) != 0) {
    throw system_error("examine", path, errno);
  }
  // A filesystem that reports no size, such as ramfs, has no limit of its own.
  const std::uint64_t available =
      space.f_blocks == 0 ? UINT64_MAX / 2 : space.f_bavail * space.f_bsize;
  return {status.st_dev, available, space.f_type == TMPFS_MAGIC || space.f_type == RAMFS_MAGIC,
          space.f_files == 0 ? UINT64_MAX : space.f_ffree};
}

}  // namespace pgpvac
