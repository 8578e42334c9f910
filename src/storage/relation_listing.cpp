#include "storage/relation_listing.hpp"

#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "base/file.hpp"

namespace pgpvac::storage {
namespace {

std::optional<std::uint32_t> whole_number(std::string_view text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

void add_folder(const std::string& folder, std::vector<Segment>& segments) {
  constexpr std::uint32_t kLastSegment = UINT32_MAX / kBlocksPerSegment;
  if (!path_exists(folder + "/.")) return;
  for (const std::string& name : list_directory(folder)) {
    const std::size_t dot = name.find('.');
    const std::string stem = name.substr(0, dot);
    const auto number = dot == std::string::npos ? 0 : whole_number(name.substr(dot + 1));
    if (whole_number(stem) && number && *number <= kLastSegment)
      segments.push_back({fmt::format("{}/{}", folder, stem), *number});
  }
}

void add_tablespace(const datadir::DataDirectory& directory, Oid tablespace,
                    std::vector<Segment>& segments) {
  const std::string databases = parent_path(directory.database_path(tablespace, {}));
  if (!path_exists(databases + "/.")) return;
  for (const std::string& name : list_directory(databases)) {
    if (whole_number(name)) add_folder(fmt::format("{}/{}", databases, name), segments);
  }
}

}  // namespace

std::vector<Segment> list_main_segments(const datadir::DataDirectory& directory) {
  std::vector<Segment> segments;
  add_folder(directory.database_path(kGlobalTablespace, {}), segments);
  add_tablespace(directory, kDefaultTablespace, segments);
  for (const std::string& name : list_directory(directory.path("pg_tblspc"))) {
    if (const auto oid = whole_number(name)) add_tablespace(directory, {*oid}, segments);
  }
  return segments;
}

}  // namespace pgpvac::storage
