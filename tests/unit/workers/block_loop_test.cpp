#include "workers/block_loop.hpp"

#include <vector>

#include "support/catch.hpp"

namespace pgpvac::workers {

TEST_CASE("two workers visit each block of each fork once, however often they pause") {
  const std::vector<std::uint32_t> sizes{0, 5, 1000, 0, 0, 1, 33, 0};
  const std::uint32_t pause_after = GENERATE(1, 7, 5000);
  BlockNumbering forks;
  std::vector<std::vector<int>> visits;
  for (const std::uint32_t size : sizes) {
    forks.add_fork({size});
    visits.emplace_back(size);
  }
  ChunkCursor cursor;
  cursor.reset(forks.size(), 128, 2);

  const auto take_turn = [&](BlockLoop& loop) {
    std::uint32_t budget = pause_after;
    return loop.run([&](std::size_t fork, BlockRange& range) {
      REQUIRE_FALSE(range.empty());
      for (; !range.empty(); ++range.first) {
        if (budget-- == 0) return false;
        ++visits.at(fork).at(range.first.value);
      }
      return true;
    });
  };
  BlockLoop first(cursor, forks);
  BlockLoop second(cursor, forks);
  for (bool done = false; !done;) {
    done = take_turn(first);
    done &= take_turn(second);
  }

  for (std::size_t fork = 0; fork < sizes.size(); ++fork)
    CHECK(visits[fork] == std::vector(sizes[fork], 1));
}

}  // namespace pgpvac::workers
