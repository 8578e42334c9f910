#include "modes/estimate/page_choice.hpp"

#include <algorithm>
#include <numeric>

#include "support/catch.hpp"

namespace pgpvac::estimate {

using Sizes = std::vector<std::uint32_t>;

TEST_CASE("small relations are read whole, and large ones share the rest by size") {
  CHECK(share_out(Sizes{0, 3, 40}, 100) == Sizes{0, 3, 40});
  CHECK(share_out(Sizes{10, 80}, 100) == Sizes{10, 80});
  CHECK(share_out(Sizes{100, 1'000'200, 3'000'200}, 1000) == Sizes{100, 325, 575});
  CHECK(share_out(Sizes{UINT32_MAX, UINT32_MAX}, 1000) == Sizes{500, 500});
}

TEST_CASE("more relations than pages get one page each, beside the half that goes by size") {
  Sizes sizes(5000, 2);
  sizes.push_back(100'000'000);
  const Sizes shares = share_out(sizes, 1000);
  CHECK(std::ranges::min(shares) == 1);
  CHECK(shares.back() >= 490);
  CHECK(std::accumulate(shares.begin(), shares.end(), 0U) <= 5001 + 500);
}

TEST_CASE("a sample lies within its set, evenly, and in no rhythm") {
  BlockSet set;
  set.add({{100}, {4100}});
  set.add({{UINT32_MAX - 12000}, {UINT32_MAX}});
  CHECK_FALSE(set.contains({99}));
  CHECK_FALSE(set.contains({4100}));
  const std::vector<BlockNumber> blocks = set.spread(1000, 7);
  REQUIRE(blocks.size() == 1000);
  CHECK(std::ranges::adjacent_find(blocks, std::greater_equal()) == blocks.end());
  CHECK(std::ranges::all_of(blocks, [&](BlockNumber block) { return set.contains(block); }));
  const auto count = [&](auto holds) { return std::ranges::count_if(blocks, holds); };
  CHECK(count([](BlockNumber block) { return block.value < 4100; }) == 250);
  CHECK(count([](BlockNumber block) { return block.value % 2 == 0; }) == Approx(500).margin(60));
  CHECK(set.spread(UINT32_MAX, 7).size() == 16000);
}

}  // namespace pgpvac::estimate
