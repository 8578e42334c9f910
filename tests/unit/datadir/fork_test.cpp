#include "datadir/file_listing.hpp"
#include "datadir/relation_fork.hpp"
#include "support/catch.hpp"
#include "support/samples/scratch_folder.hpp"

namespace pgpvac::datadir {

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

TEST_CASE("a listing rules out only the files that a listed folder lacks") {
  const ScratchFolder folder;
  folder.create("1").resize(kPageSize);
  folder.create("1.1").resize(kPageSize);
  FileListing listing;
  CHECK(listing.may_hold(folder.path("2")));
  listing.add_folder(folder.root());
  CHECK(!listing.may_hold(folder.path("2")));
  CHECK(listing.may_hold(folder.path("other/2")));
  CHECK(measure_fork(folder.path("1"), &listing).damage);
}

}  // namespace pgpvac::datadir
