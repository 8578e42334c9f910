#include "storage/fork_size.hpp"

#include <fmt/core.h>

#include "base/file.hpp"
#include "datadir/data_directory.hpp"
#include "format/page.hpp"
#include "storage/file_listing.hpp"

namespace pgpvac::storage {
namespace {

constexpr std::uint64_t kSegmentBytes = std::uint64_t{kBlocksPerSegment} * kPageSize;
constexpr std::uint32_t kMostSegments = 32768;

}  // namespace

ForkSize measure_fork(const std::string& fork_path, const FileListing* listing) {
  ForkSize fork;
  const auto damaged = [&](const std::string& message) {
    fork.damage.emplace(ProblemCode::segment_size, message);
    return fork;
  };
  std::optional<std::uint32_t> last;  // the first segment that is not full
  for (std::uint32_t number = 0; number < kMostSegments; ++number) {
    const std::string path = datadir::segment_path(fork_path, number);
    const std::optional<std::uint64_t> found =
        listing == nullptr || listing->may_hold(path) ? file_size(path) : std::nullopt;
    if (!found && (last || number == 0)) return fork;
    fork.exists = true;
    const std::uint64_t size = found.value_or(0);
    if (last && size > 0) {
      return damaged(fmt::format("{} is missing or short, although {} has data",
                                 datadir::segment_path(fork_path, *last), path));
    }
    if (size > kSegmentBytes) return damaged(fmt::format("{} is larger than 1 GB", path));
    if (number == kMostSegments - 1 && size == kSegmentBytes) break;
    fork.end.value += static_cast<std::uint32_t>(size / kPageSize);
    if (!last && size != kSegmentBytes) last = number;
  }
  return last ? fork : damaged(fmt::format("{} has more than 32 TB", fork_path));
}

}  // namespace pgpvac::storage
