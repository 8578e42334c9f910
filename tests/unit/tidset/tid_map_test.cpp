#include <algorithm>
#include <map>
#include <random>

#include "support/catch.hpp"
#include "tidset/tid_map.hpp"

namespace pgpvac::tidset {
namespace {

// Random rows on 40 pages, of which every seventh has none, packed into pages of random lengths.
class SampleMap {
 public:
  static constexpr BlockNumber kEnd{40};
  std::map<Tid, Tid> expected;

  SampleMap(unsigned seed, unsigned most_per_new_page, TidMap::Rows rows) {
    std::mt19937 random(seed);
    map_ = TidMap(std::as_writable_bytes(std::span(memory_)), vacancies_, kEnd, rows);
    BlockNumber filling;
    for (BlockNumber block; block < kEnd; ++block) {
      OffsetSet roots;
      for (OffsetNumber offset = 1; offset <= kMaxHeapOffset && block.value % 7 != 3; ++offset) {
        if (random() % 3 != 0) roots.insert(offset);
      }
      map_.set_rows(block, roots, OffsetSet::up_to(kMaxHeapOffset) - roots, kMaxHeapOffset);
      map_.old_pages()[block.value].first_block = filling;
      map_.old_pages()[block.value].first_offset = map_.new_pages()[filling.value].roots + 1;
      roots.for_each([&](OffsetNumber offset) {
        if (map_.new_pages()[filling.value].roots > random() % most_per_new_page) ++filling;
        const Tid moved{filling, ++map_.new_pages()[filling.value].roots};
        expected[{block, offset}] = rows == TidMap::Rows::move ? moved : Tid{block, offset};
      });
    }
  }

  const TidMap& map() const { return map_; }

 private:
  std::vector<TidMap::OldPage> memory_ = std::vector<TidMap::OldPage>(1000);
  std::vector<OffsetSet> vacancies_ = std::vector<OffsetSet>(kEnd.value);
  TidMap map_;
};

void finds_exactly(const SampleMap& sample, const std::vector<Tid>& asked) {
  std::vector<std::pair<std::size_t, Tid>> wanted;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (sample.expected.contains(asked[i])) wanted.emplace_back(i, sample.expected.at(asked[i]));
  }
  std::vector<TidMap::Staying> staying(asked.size());
  staying.resize(sample.map().find(asked, staying.data()).staying);
  std::vector<std::pair<std::size_t, Tid>> found;
  found.reserve(staying.size());
  for (const TidMap::Staying row : staying) found.emplace_back(row.index, row.tid());
  CHECK((found == wanted));
}

}  // namespace

TEST_CASE("the TID map finds each row's new place, in the table's order and in any other") {
  const unsigned most_per_new_page = GENERATE(1, 300, 30000);
  const TidMap::Rows rows = GENERATE(TidMap::Rows::move, TidMap::Rows::stay);
  const SampleMap sample(most_per_new_page, most_per_new_page, rows);
  std::vector<Tid> asked;
  for (BlockNumber block; block < SampleMap::kEnd + 2; ++block) {
    for (OffsetNumber offset = 0; offset < 330; ++offset) asked.push_back({block, offset});
  }
  finds_exactly(sample, asked);
  std::erase_if(asked, [](Tid tid) { return tid.offset % 67 == 0; });
  finds_exactly(sample, asked);
  std::shuffle(asked.begin(), asked.end(), std::mt19937(1));
  finds_exactly(sample, asked);
}

TEST_CASE("the TID map tells a dead row's TID from one that leads nowhere") {
  std::vector<TidMap::OldPage> memory(4);
  std::vector<OffsetSet> vacancies(2);
  const TidMap map(std::as_writable_bytes(std::span(memory)), vacancies, {2}, TidMap::Rows::move);
  OffsetSet roots;
  OffsetSet dead;
  roots.insert(1);
  dead.insert(2);
  map.set_rows({0}, roots, dead, 3);
  map.old_pages()[0].first_offset = map.new_pages()[0].roots = 1;

  CHECK_FALSE(map.is_dangling({{0}, 1}));
  CHECK_FALSE(map.is_dangling({{0}, 2}));
  for (const Tid tid : {Tid{{0}, 0}, Tid{{0}, 3}, Tid{{0}, 4}, Tid{{1}, 1}, Tid{{2}, 1}}) {
    CAPTURE(tid.block.value, tid.offset);
    TidMap::Staying unused;
    CHECK(map.find({&tid, 1}, &unused).may_be_dangling);
    CHECK(map.is_dangling(tid));
  }
}

}  // namespace pgpvac::tidset
