// Scratch space, and the files of clusters as plain bytes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace pgpvac::test {

// A new folder for the clusters' owner. It goes when the program ends, however that happens.
std::string scratch_folder_in(const std::string& parent);
// This program's usual one, in memory if there is room.
const std::string& scratch_root();

// An empty scratch folder that belongs to the clusters' owner, for as long as this object lives.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

std::string content_of(const File& file);
std::string content_of(const std::string& path);
std::string page_of(const std::string& path, std::uint32_t block);

// These three create a missing file, for the clusters' owner.
void write_file(const std::string& path, std::string_view content);
void append_to_file(const std::string& path, std::string_view content);
void overwrite(const std::string& path, std::uint64_t offset, std::string_view bytes);
// Writes an executable file, and returns its path.
std::string write_program(const std::string& path, std::string_view content);

void remove_path(const std::string& path);
// `to` must not exist. Links stay links.
void copy_folder(const std::string& from, const std::string& to);

// A hash of every file below a folder, by relative path. It follows links, such as tablespaces.
using Fingerprint = std::map<std::string, std::size_t>;
Fingerprint fingerprint_of(const std::string& folder);
// The paths that differ or stand on one side only, a line each. Empty if there are none.
std::string differences(const Fingerprint& before, const Fingerprint& after);

}  // namespace pgpvac::test
