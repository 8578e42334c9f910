#include "datadir/wal_sizes.hpp"

#include <climits>

#include "base/units.hpp"

namespace pgpvac::datadir {
namespace {

std::uint64_t in_megabytes(const Configuration& configuration, const char* name,
                           std::int64_t fallback) {
  return static_cast<std::uint64_t>(
             configuration.integer(name, 0, INT_MAX, Unit::megabytes).value_or(fallback))
         << 20;
}

std::uint64_t in_segments(const DataDirectory& directory, const Configuration& configuration,
                          const char* name) {
  return static_cast<std::uint64_t>(configuration.integer(name, 0, INT_MAX).value_or(0)) *
         directory.control().wal_segment_bytes();
}

std::uint64_t wal_size_limit(const DataDirectory& directory, const Configuration& configuration,
                             const char* name, std::int64_t default_megabytes) {
  const bool is_bare = parse_integer(configuration.text(name).value_or("")).has_value();
  return is_bare && !directory.version().counts_wal_sizes_in_megabytes()
             ? in_segments(directory, configuration, name)
             : in_megabytes(configuration, name, default_megabytes);
}

}  // namespace

std::uint64_t min_wal_size(const DataDirectory& directory, const Configuration& configuration) {
  return wal_size_limit(directory, configuration, "min_wal_size", 80);
}

std::uint64_t max_wal_size(const DataDirectory& directory, const Configuration& configuration) {
  return wal_size_limit(directory, configuration, "max_wal_size", 1024);
}

std::uint64_t wal_keep_size(const DataDirectory& directory, const Configuration& configuration) {
  return directory.version().has_wal_keep_size()
             ? in_megabytes(configuration, "wal_keep_size", 0)
             : in_segments(directory, configuration, "wal_keep_segments");
}

}  // namespace pgpvac::datadir
