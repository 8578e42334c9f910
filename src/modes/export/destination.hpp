// The folder that an export goes to. Its files get their names only once all of them are durable,
// so a file with a final name is always complete.
#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::row_export {

class OutputFile {
 public:
  explicit OutputFile(File file) : file_(std::move(file)) {}

  void append(std::string_view text);
  // Makes all of it durable.
  void finish();

 private:
  void flush();

  File file_;
  std::string buffer_;
  std::uint64_t written_ = 0;
};

class Destination {
 public:
  // Makes the folder if it is missing. An Error if it lies inside the cluster or cannot be used.
  Destination(const std::string& folder, const datadir::DataDirectory& cluster);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  // Removes what was not published.
  ~Destination();

  const std::string& folder() const { return folder_; }
  // An Error if an earlier export has the name.
  void require_free(const std::string& name) const;
  OutputFile create(const std::string& name);
  // Gives the files their final names. The caller must have finished each of them.
  void publish();

 private:
  std::string folder_;
  std::vector<std::string> unpublished_;  // final paths
};

}  // namespace pgpvac::row_export
