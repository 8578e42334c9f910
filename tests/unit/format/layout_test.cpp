#include "format/checksum.hpp"
#include "format/maps.hpp"
#include "format/varlena.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"
#include "support/samples/heap.hpp"

namespace pgpvac {

TEST_CASE("a page is blank, or has a possible header and its block's checksum") {
  Page page{};
  const auto damage = [&](bool checksums, BlockNumber block = {7}) {
    return damage_of([&] { verify_page(page.view(), block, checksums); });
  };
  CHECK(damage(true) == "no damage");
  page.bytes.back() = std::byte{1};
  CHECK(damage(false) == "page_header");

  page = heap_page({heap_tuple(kFrozen)});
  page.set_checksum(page_checksum(page.view(), {7}));
  CHECK(damage(true) == "no damage");
  CHECK(damage(true, {8}) == "page_checksum");
  CHECK(damage_of([&] { page.view().item(2, 0); }) == "line_pointer at 2");

  const Page sound = page;
  for (const auto& [offset, value] :
       {std::pair(10, 8), {12, 20}, {12, 8164}, {14, 8200}, {16, 8188}, {16, 8200}, {18, 8195}}) {
    CAPTURE(offset, value);
    page = sound;
    store(page.data() + offset, static_cast<std::uint16_t>(value));
    CHECK(damage(false) == "page_header");
  }
}

TEST_CASE("a hash index's empty placeholder may lack its checksum, and no page like it may") {
  Page page;
  page.initialise(16);
  page.set_lsn({0x1000028});
  store(page.data() + 8176, std::array{UINT32_MAX, UINT32_MAX, UINT32_MAX, 0xFF800000});
  const auto damage = [&] { return damage_of([&] { verify_page(page.view(), {7}, true); }); };
  CHECK(damage() == "no damage");
  page.bytes.at(GENERATE(8, 12, 4000, 8184, 8188)) ^= std::byte{2};
  CHECK(damage() == "page_checksum");
}

TEST_CASE("values are found past NULLs, padding and short headers") {
  const Page page = heap_page({heap_tuple({{2}, {}, 5, infomask::kHasNulls},
                                          pack('a', '\5', 'b', '\0', 7, 40 << 2), 0, 0b11101)});
  constexpr ColumnLayout kVarlena{ColumnLayout::kVarlena, 4};
  ValueCursor cursor(HeapTuple(page.view(), 1));
  CHECK(as_text(cursor.next({1, 1}).value()) == "a");
  CHECK(!cursor.next({8, 8}));
  CHECK(as_text(Varlena(cursor.next(kVarlena).value()).payload()) == "b");
  CHECK(load<int>(cursor.next({4, 4}).value().data()) == 7);
  CHECK(damage_of([&] { cursor.next(kVarlena); }) == "tuple_data");
}

TEST_CASE("a compressed value expands to exactly its stated size") {
  Item packed = GENERATE(pglz_sample(), lz4_sample());
  CHECK(as_text(decompress(packed)) == std::string(24, 'a'));
  put(packed, 0, std::uint16_t{GENERATE(as<std::uint16_t>{}, 1, 25, 60000)});
  CHECK(damage_of([&] { decompress(packed); }) == "toast_value");
}

TEST_CASE("the visibility map has two bits for each block, from the low end") {
  using namespace visibility_map;
  std::vector<std::uint8_t> bits(kBlocksPerPage);
  bits[0] = kAllVisible;
  bits[3] = bits.back() = kBothBits;
  Page page;
  encode(bits, page);
  CHECK((page.bytes[24] == std::byte{0xC1} && page.bytes.back() == std::byte{0xC0}));
  std::vector<std::uint8_t> read(kBlocksPerPage, 1);
  decode(page.view(), read);
  CHECK((read == bits));
  CHECK((page_count({32672}) == 1 && page_count({32673}) == 2));
}

TEST_CASE("the free space map is stored depth first, and each node is its children's maximum") {
  using namespace free_space_map;
  CHECK((block_of(2, 0).value == 0 && block_of(1, 0).value == 1 && block_of(0, 0).value == 2));
  CHECK((block_of(1, 1).value == 4071 && block_of(0, 4069).value == 4072));
  CHECK((page_count({1}) == 3 && page_count({4069}) == 3 && page_count({4070}) == 4));

  std::vector<std::uint8_t> slots(kSlotsPerPage);
  slots[1] = 5;
  slots.back() = category(8164);
  Page page;
  encode(slots, page);
  const auto node = [&](std::size_t index) { return std::to_integer<int>(page.bytes[28 + index]); };
  CHECK((node(0) == 255 && node(1) == 5 && node(2) == 255 && node(4) == 0 && node(4096) == 5));
}

}  // namespace pgpvac
