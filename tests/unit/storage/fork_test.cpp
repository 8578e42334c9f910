#include "storage/file_listing.hpp"
#include "storage/fork_reader.hpp"
#include "storage/fork_size.hpp"
#include "support/catch.hpp"
#include "support/samples/scratch_folder.hpp"

namespace pgpvac::storage {

TEST_CASE("a fork's segments are full up to the last that has data") {
  constexpr std::uint64_t kFull = std::uint64_t{1} << 30;
  const auto measure = [](const std::vector<std::uint64_t>& sizes) {
    const ScratchFolder folder;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      folder.create(i == 0 ? "1" : "1." + std::to_string(i)).resize(sizes[i]);
    }
    return measure_fork(folder.path("1"));
  };
  CHECK(!measure({}).exists);
  const ForkSize truncated = measure({kFull, kPageSize + 1, 0});
  CHECK((truncated.end.value == kBlocksPerSegment + 1 && !truncated.damage));
  CHECK(measure({kPageSize, kPageSize}).damage);
  CHECK(measure({kFull + kPageSize}).damage);
  const ForkSize too_large = measure(std::vector(32768, kFull));
  CHECK(std::string_view(too_large.damage.value().what()).ends_with("has more than 32 TB"));
}

TEST_CASE("a link is measured by its target") {
  const ScratchFolder folder;
  folder.create("target").resize(3 * kPageSize);
  std::filesystem::create_symlink(folder.path("target"), folder.path("1"));
  std::filesystem::create_symlink(folder.path("nothing"), folder.path("2"));
  CHECK(measure_fork(folder.path("1")).end.value == 3);
  CHECK(!measure_fork(folder.path("2")).exists);
}

TEST_CASE("a scan gives each page once, whether it is mapped, read from storage or in memory") {
  const ScratchFolder folder(GENERATE("/var/tmp", "/dev/shm"));
  const bool evicted = GENERATE(false, true);
  const BlockRange range{{kBlocksPerSegment - 1500}, {kBlocksPerSegment + 301}};
  const std::array segments{folder.create("1"), folder.create("1.1")};
  Page page{};
  for (BlockNumber block = range.first; block < range.end; ++block) {
    page.set_lsn({block.value});
    segments.at(block.value / kBlocksPerSegment)
        .write(block.value % kBlocksPerSegment * kPageSize, page.bytes);
  }
  for (const File& segment : std::span(segments).first(evicted ? 2 : 0)) {
    segment.sync();
    ::posix_fadvise(segment.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  }

  ForkReader reader(folder.path("1"), range.end);
  std::uint32_t right = 0;
  for (BlockRange rest = range; !rest.empty();) {
    for (const PageRun run = reader.scan(rest); rest.first < run.blocks.end; ++rest.first)
      right += run[rest.first].lsn().value == rest.first.value ? 1 : 0;
  }
  CHECK(right == range.size());
}

TEST_CASE("a listing rules out only the files that a listed folder lacks") {
  const ScratchFolder folder;
  folder.create("1").resize(kPageSize);
  folder.create("1.1").resize(kPageSize);
  FileListing listing;
  CHECK(listing.may_hold(folder.path("1_vm")));
  listing.add_folder(folder.root());
  CHECK(!listing.may_hold(folder.path("1_vm")));
  CHECK(listing.may_hold(folder.path("other/1_vm")));
  CHECK(measure_fork(folder.path("1"), &listing).damage);
}

}  // namespace pgpvac::storage
