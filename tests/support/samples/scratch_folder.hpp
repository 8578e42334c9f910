// A temporary folder that goes with its object.
#pragma once

#include <fcntl.h>

#include <cstdlib>
#include <filesystem>

#include "base/file.hpp"
#include "support/samples/ensure.hpp"

namespace pgpvac {

class ScratchFolder {
 public:
  explicit ScratchFolder(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path())
      : root_(parent / "pgpvac-scratch-XXXXXX") {
    ensure(::mkdtemp(root_.data()) != nullptr, "a temporary folder can be made");
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(root_); }

  const std::string& root() const { return root_; }
  std::string path(std::string_view name) const { return root_ + '/' + std::string(name); }

  // Makes the folders above it too.
  File create(std::string_view name) const {
    const std::string folder = parent_path(path(name));
    if (!path_exists(folder)) std::filesystem::create_directories(folder);
    return File::open(path(name), O_WRONLY | O_CREAT);
  }
  void write(std::string_view name, Bytes bytes) const {
    const File file = create(name);
    file.write(0, bytes);
    file.resize(bytes.size());
  }

 private:
  std::string root_;
};

}  // namespace pgpvac
