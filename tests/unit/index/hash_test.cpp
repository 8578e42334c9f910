#include "index/hash/hash.hpp"

#include <algorithm>

#include "index/brin/brin.hpp"
#include "index/btree/btree.hpp"
#include "index/hash/layout.hpp"
#include "index_checks.hpp"
#include "support/samples/hash.hpp"

namespace pgpvac::index::hash {

TEST_CASE("hash pages lie where the server puts them") {
  Meta meta{};
  meta.last_phase = 11;
  meta.bitmap_count = 2;
  meta.bitmap_blocks = {3, 77};
  meta.spares = {0, 1, 1, 1, 1, 1, 1, 1, 1, 5, 9, 40000};
  CHECK(meta.primary_block(1).value == 2);
  CHECK(meta.primary_block(511).value == 513);
  CHECK(meta.primary_block(512).value == 518);
  CHECK(meta.primary_block(640).value == 650);
  CHECK(meta.bit_of({514}).number == 1);
  CHECK(meta.bit_of({649}).number == 8);
  CHECK(meta.bit_of({769 + 32768}).block.value == 77);
  CHECK_THROWS_AS(meta.bit_of({650}), Damage);
}

TEST_CASE("a hash bucket shrinks to the pages it needs, and is whole after every record") {
  const auto [pages, freed] = GENERATE(table<Blocks, int>({{{407, 1}, 0},
                                                           {{406, 1}, 1},
                                                           {{0, 0, 0}, 2},
                                                           {{407, 0, 407, 0}, 2},
                                                           {{300, 407, 10, 0, 300, 407, 200}, 3},
                                                           {{407, 407, 100, 100}, 1}}));
  Table hash(pages);
  const Blocks before = hash.scan(0);
  hash.index.after_record = [&] {
    REQUIRE(hash.scan(0) == before);
    REQUIRE(unsound_blocks(method(), hash.index).empty());
  };
  CHECK(hash.vacuum() == static_cast<std::uint32_t>(freed));
  CHECK(hash.free_bits() == freed);
  CHECK(read_bucket(hash.index, hash.meta(), 0).chain.size() == pages.size() - freed);
  CHECK(hash.meta().tuple_count == static_cast<double>(before.size() + 2));
  const auto bits = load<std::uint64_t>(hash.index.pages[kBitmapBlock].data() + kPageHeaderSize);
  CHECK(hash.meta().first_free_bit == std::min<std::size_t>(std::countr_one(bits), pages.size()));

  const std::size_t records = hash.index.records.size();
  hash.vacuum();
  CHECK(hash.index.records.size() == records);
}

TEST_CASE("both copies of a split hash bucket lose their dead TIDs") {
  Table hash({0, 0});
  const bool finished = GENERATE(false, true);
  const std::uint16_t old_flags = finished ? flag::kNeedsSplitCleanup : flag::kBeingSplit;
  hash.fill(1, {{1}, {4}, 0, static_cast<std::uint16_t>(2 | old_flags)}, {0, 1, 2});
  hash.fill(4, {{1}, kNoBlock, 0, 1}, {3, 4});
  CHECK(hash.vacuum({{{1}, 1}, {{2}, 1}}) == (finished ? 1 : 0));
  CHECK(hash.scan(0) == (finished ? Blocks{0, 4} : Blocks{0, 3, 4}));
  CHECK(hash.scan(1) == Blocks{3});
  CHECK(hash.meta().tuple_count == (finished ? 3 : 4));
  CHECK(read_special(hash.index.pages[1].view()).has(old_flags) == !finished);
}

TEST_CASE("a hash bucket with bad links is reported, and not squeezed") {
  Table hash({1, 1, 1});
  SECTION("a circle") {
    hash.fill(5, {{4}, {4}, 0, 1}, {8});
    CHECK(unsound_blocks(method(), hash.index) == Blocks{4});
  }
  SECTION("a page that the bitmap calls free") {
    hash.index.pages[kBitmapBlock].bytes[kPageHeaderSize] = std::byte{0xFB};
    CHECK(unsound_blocks(method(), hash.index) == Blocks{5});
  }
  CHECK(hash.vacuum() == 0);
  CHECK(all_entries(method(), hash.index.context(), hash.index).size() == 5);
}

TEST_CASE("a hash bucket whose place would be no block at all is reported") {
  Table hash({1});
  Meta meta = hash.meta();
  meta.spares[0] = kNoBlock.value - 2;
  store(hash.index.pages[0].data() + kPageHeaderSize, meta);
  hash.fill(2, {{1}, kNoBlock, 1, 2 | flag::kNeedsSplitCleanup}, {1});
  CHECK(unsound_blocks(method(), hash.index) == Blocks{kNoBlock.value});
  CHECK(hash.vacuum() == 0);
}

TEST_CASE("a mangled hash index is refused, or loses exactly its dead entries") {
  survives_mutations(method(), Table({3, 0, 2, 1}).index, {{{1}, 1}, {{32}, 1}});
}

TEST_CASE("no method takes another's pages for its own") {
  Table hash({1});
  const Context context = hash.index.context();
  CHECK_NOTHROW(method().verifier->verify_identity(context, hash.index));
  CHECK_THROWS_AS(btree::method().verifier->verify_identity(context, hash.index), Damage);
  CHECK_THROWS_AS(brin::method().verifier->verify_identity(context, hash.index), Damage);
  store_special(hash.index.pages[1], Special{.flags = 2, .page_id = 0});
  CHECK_THROWS_AS(hash.vacuum(), Damage);
}

}  // namespace pgpvac::index::hash
