#include "datadir/remains.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/file.hpp"
#include "format/checksum.hpp"
#include "format/wal_layout.hpp"

namespace pgpvac::datadir {
namespace {

// Whatever a file has of its first bytes, and zeros after that.
Page first_page_of(const std::string& path) {
  Page page{};
  if (path_exists(path + "/.")) return page;
  if (const auto file = File::open_if_exists(path, O_RDONLY | O_NONBLOCK))
    file->read_some(0, page.bytes);
  return page;
}

std::vector<std::string> paths_in(const std::string& folder) {
  if (!path_exists(folder + "/.")) return {};
  std::vector<std::string> paths = list_directory(folder);
  for (std::string& path : paths) path.insert(0, folder + '/');
  return paths;
}

// Of the segment with the last name that has one. A recycled segment still shows it.
std::optional<SegmentIdentity> identity_of_wal(const std::string& root) {
  std::vector<std::string> paths = paths_in(find_wal_folder(root));
  std::ranges::reverse(paths);
  for (const std::string& path : paths) {
    if (const auto identity = WalLayout::identity_in(first_page_of(path).data())) return identity;
  }
  return std::nullopt;
}

// A vote among the first pages of some relations. No checksum is ever zero, so one such page shows
// that they were turned off.
bool seems_to_have_checksums(const std::string& root) {
  constexpr std::size_t kMostFolders = 8;
  constexpr std::size_t kFilesPerFolder = 500;
  std::vector<std::string> folders = paths_in(root + "/base");
  folders.insert(folders.begin(), root + "/global");
  folders.resize(std::min(folders.size(), kMostFolders));
  int votes = 0;
  for (const std::string& folder : folders) {
    std::vector<std::string> paths = paths_in(folder);
    paths.resize(std::min(paths.size(), kFilesPerFolder));
    for (const std::string& path : paths) {
      if (path.find('.', folder.size()) != std::string::npos) continue;
      const Page page = first_page_of(path);
      if (page.view().size_and_version() != kPageSizeAndVersion) continue;
      if (page.view().checksum() == 0) return false;
      votes += page_checksum(page.view(), {}) == page.view().checksum() ? 1 : -1;
    }
  }
  return votes > 0;
}

// For segments that have lost their headers.
std::optional<std::uint32_t> size_of_wal_files(const std::string& root) {
  for (const std::string& path : paths_in(find_wal_folder(root))) {
    const std::uint64_t size = file_size(path).value_or(0);
    if (ControlFile::is_possible_wal_segment(size)) return static_cast<std::uint32_t>(size);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> read_version_file(const std::string& path) {
  constexpr std::size_t kLongestLine = 64;
  const Page page = first_page_of(path);
  const std::string_view text = terminated_text(Bytes(page.bytes).first(kLongestLine));
  if (text.empty() || text.front() < '1' || text.front() > '9') return std::nullopt;
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

std::string find_wal_folder(const std::string& root) {
  std::string usual = fmt::format("{}/{}", root, supported_versions().back().wal_folder());
  std::string old = fmt::format("{}/{}", root, supported_versions().front().wal_folder());
  return !path_exists(usual) && path_exists(old) ? old : usual;
}

const Version* guess_version(const std::string& root) {
  const Page control = first_page_of(fmt::format("{}/{}", root, ControlFile::kPath));
  for (const Version& version : supported_versions()) {
    if (decode_control_data(control.bytes, version).catalog_version == version.catalog_version)
      return &version;
  }
  for (const std::string& database : paths_in(root + "/base")) {
    if (!path_exists(database + "/.")) continue;
    if (const auto text = read_version_file(database + "/PG_VERSION")) return find_version(*text);
  }
  const std::optional<SegmentIdentity> wal = identity_of_wal(root);
  for (const Version& version : supported_versions()) {
    if (wal && wal->magic == version.wal_page_magic) return &version;
  }
  return nullptr;
}

std::optional<std::string> control_file_damage(const std::string& root) {
  const auto bytes =
      read_file(fmt::format("{}/{}", root, ControlFile::kPath), std::size_t{1} << 20);
  return bytes ? ControlFile::damage_of(*bytes) : "it is missing";
}

ControlFile stand_in_control(const std::string& root, const Version& version) {
  ControlData data = ControlFile::default_data(version);
  data.state = ClusterState::in_production;
  data.data_checksum_version = seems_to_have_checksums(root) ? 1 : 0;
  if (const auto wal = identity_of_wal(root); wal && wal->magic == version.wal_page_magic) {
    data.system_identifier = wal->system_identifier;
    data.wal_segment_bytes = wal->segment_bytes;
  } else {
    data.wal_segment_bytes = size_of_wal_files(root).value_or(data.wal_segment_bytes);
  }
  return {data, version};
}

}  // namespace pgpvac::datadir
