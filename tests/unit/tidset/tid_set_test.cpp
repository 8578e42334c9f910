#include "tidset/tid_set.hpp"

#include <sched.h>

#include <memory>
#include <random>
#include <set>
#include <vector>

#include "support/catch.hpp"
#include "workers/chunk_cursor.hpp"
#include "workers/pool.hpp"
#include "workers/shared.hpp"

namespace pgpvac::tidset {
namespace {

constexpr std::size_t kSmallest = 64 << 10;
constexpr std::size_t kAmple = 16 << 20;

// A set in dirty memory, between two fences that it must not touch.
class Fenced {
 public:
  explicit Fenced(std::size_t size) : memory_(size + 2 * kFence) {
    std::ranges::fill(memory_.span(), kDirt);
    set().clear();
  }
  TidSet set() const { return TidSet(memory_.span().subspan(kFence, memory_.size() - 2 * kFence)); }
  bool intact() const {
    return std::ranges::count(memory_.span().first(kFence), kDirt) == kFence &&
           std::ranges::count(memory_.span().last(kFence), kDirt) == kFence;
  }

 private:
  static constexpr std::ptrdiff_t kFence = 4096;
  static constexpr std::byte kDirt{0xA5};
  workers::SharedArray<std::byte> memory_;
};

struct Page {
  BlockNumber block;
  OffsetSet offsets;
};

OffsetSet offsets_up_to(OffsetNumber last) {
  OffsetSet offsets;
  for (OffsetNumber offset = 1; offset <= last; ++offset) offsets.insert(offset);
  return offsets;
}

// Stretches of blocks whose gaps call for each kind of node, at each level.
std::vector<Page> random_pages(std::mt19937& random, std::size_t count) {
  constexpr std::array kGaps{1U, 2U, 9U, 20U, 100U, 600U, 3000U, 100'000U, 2'000'000U};
  std::vector<Page> pages;
  std::uint64_t block = random() % 2;
  unsigned gap = 1;
  while (pages.size() < count && block < kNoBlock.value) {
    if (pages.size() % 300 == 0) gap = kGaps[random() % kGaps.size()];
    Page page{{static_cast<std::uint32_t>(block)}, {}};
    const auto highest = 1 + random() % kMaxHeapOffset;
    for (auto left = 1 + random() % (random() % 2 == 0 ? 5 : 400); left != 0; --left)
      page.offsets.insert(static_cast<OffsetNumber>(1 + random() % highest));
    pages.push_back(page);
    block += 1 + random() % gap;
  }
  return pages;
}

void require_lookups(Reader reader, const std::set<Tid>& model, const std::vector<Tid>& probes) {
  const auto found = std::make_unique<bool[]>(probes.size());  // NOLINT(*-avoid-c-arrays)
  const std::size_t count = reader.find(probes, found.get());
  std::size_t expected_count = 0;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const bool expected = model.contains(probes[i]);
    expected_count += static_cast<std::size_t>(expected);
    if (found[i] != expected || reader.contains(probes[i]) != expected)
      FAIL("wrong answer for (" << probes[i].block.value << "," << probes[i].offset << ")");
  }
  REQUIRE(count == expected_count);
}

// `pages` are in rising order.
void require_holds(TidSet set, const std::vector<Page>& pages, std::mt19937& random) {
  std::set<Tid> model;
  std::vector<Tid> probes{{kNoBlock, 1}, {{0}, 0}};
  Reader reader(set);
  BlockNumber from;
  for (const auto& [block, offsets] : pages) {
    if (reader.next_block(from) != block || reader.next_block(block) != block ||
        reader.offsets(block) != offsets || (from != block && !reader.offsets(from).empty()))
      FAIL("wrong walk from " << from.value << " to " << block.value);
    from = block + 1;
    // A run of neighbours, which may pass the highest possible offset.
    const auto run = static_cast<OffsetNumber>(random() % 300);
    for (OffsetNumber step = 0; step < 40 && block.value % 4 == 0; ++step)
      probes.push_back({block, static_cast<OffsetNumber>(run + step)});
    for (OffsetNumber offset = 0; offset < 330; ++offset) {
      if (offsets.contains(offset)) model.insert(model.end(), {block, offset});
      if (offset == 0 || random() % (offsets.contains(offset) ? 4 : 40) == 0)
        probes.push_back({block, offset});
    }
    const Tid member = *model.rbegin();
    probes.push_back({block, 0xFFFF});
    probes.push_back({block, static_cast<OffsetNumber>(member.offset + 512)});
    probes.push_back({{block.value ^ (1U << random() % 32)}, member.offset});
  }
  REQUIRE(!reader.next_block(from));
  REQUIRE(set.tid_count() == model.size());
  REQUIRE(set.block_count() == pages.size());
  require_lookups(reader, model, probes);
  std::ranges::shuffle(probes, random);
  require_lookups(reader, model, probes);
}

// Returns the pages that were accepted.
std::vector<Page> race(TidSet set, const std::vector<Page>& pages, unsigned count, unsigned claim) {
  const workers::SharedArray<bool> accepted(pages.size());
  const workers::Shared<workers::ChunkCursor> cursor;
  const workers::Shared<workers::Barrier> barrier;
  cursor->reset(pages.size(), claim, count);
  workers::run_pool(count, [&](unsigned /*rank*/) {
    Builder builder(set);
    barrier->meet(count, [] {});
    for (auto chunk = cursor->claim(); !chunk.empty(); chunk = cursor->claim()) {
      for (auto i = chunk.first; i < chunk.end; ++i)
        accepted[i] = builder.add(pages[i].block, pages[i].offsets);
      sched_yield();
    }
    barrier->meet(count, [] {});
    builder.flush();
  });
  std::vector<Page> kept;
  for (std::size_t i = 0; i < pages.size(); ++i)
    if (accepted[i]) kept.push_back(pages[i]);
  return kept;
}

TEST_CASE("the tree agrees with a plain set, in whatever order blocks arrive") {
  const Fenced memory(kAmple);
  Builder builder(memory.set());
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const std::vector<Page> pages = random_pages(random, std::size_t{seed} * seed * 30);
    std::vector<Page> arrivals = pages;
    if (seed % 3 == 1) std::ranges::shuffle(arrivals, random);
    if (seed % 3 == 2) std::ranges::reverse(arrivals);
    memory.set().clear();
    for (const Page& page : arrivals) REQUIRE(builder.add(page.block, page.offsets));
    builder.flush();
    require_holds(memory.set(), pages, random);
  }
  REQUIRE(memory.intact());
}

TEST_CASE("every offset and the last block can be stored") {
  std::mt19937 random(1);
  std::vector<Page> pages;
  for (OffsetNumber offset = 1; offset <= kMaxHeapOffset; ++offset) {
    pages.push_back({{offset * 14'000'000U}, offsets_up_to(offset)});
    pages.push_back({{offset * 14'000'000U + 1}, {}});
    pages.back().offsets.insert(offset);
  }
  pages.push_back({{kNoBlock.value - 1}, offsets_up_to(kMaxHeapOffset)});
  const Fenced memory(kAmple);
  REQUIRE(race(memory.set(), pages, 1, 1000).size() == pages.size());
  require_holds(memory.set(), pages, random);
}

TEST_CASE("forked builders merge their parts of a leaf") {
  const unsigned claim = GENERATE(1U, 7U, 300U);
  std::mt19937 random(claim);
  const std::vector<Page> pages = random_pages(random, 5000);
  const Fenced memory(kAmple);
  REQUIRE(race(memory.set(), pages, 5, claim).size() == pages.size());
  require_holds(memory.set(), pages, random);
}

TEST_CASE("a full arena keeps what it accepted, and nothing else") {
  const unsigned builders = GENERATE(1U, 3U, 256U);
  std::mt19937 random(builders);
  const std::vector<Page> pages = random_pages(random, 12'000);
  const Fenced memory(kSmallest);
  const std::vector<Page> kept = race(memory.set(), pages, builders, 1);
  REQUIRE(!kept.empty());
  REQUIRE(kept.size() < pages.size());
  REQUIRE(memory.set().bytes_used() <= kSmallest);
  if (builders == 1) REQUIRE(memory.set().bytes_used() > kSmallest * 95 / 100);
  REQUIRE(memory.intact());
  require_holds(memory.set(), kept, random);
}

TEST_CASE("a flush gives unused memory back") {
  const Fenced memory(kSmallest);
  for (std::uint32_t block = 0; block < 1000; ++block) {
    Builder builder(memory.set());
    REQUIRE(builder.add({block}, offsets_up_to(3)));
    builder.flush();
  }
  REQUIRE(memory.set().tid_count() == 3000);
}

}  // namespace
}  // namespace pgpvac::tidset
