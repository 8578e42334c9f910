#include "modes/rewrite/progress_file.hpp"

#include "format/checksum.hpp"
#include "support/catch.hpp"
#include "support/samples/items.hpp"

namespace pgpvac::rewrite {
namespace {

Item with_crc(const Item& body) {
  return pack(body, crc32c(body));
}

// Format 1 as docs/rewrite.md gives it, field by field.
Item format_one(std::uint32_t format = 1) {
  using U64 = std::uint64_t;
  const Item header =
      pack(std::string_view("pgpvac rewrite\n\0", 16), format, 1, U64{0x0102030405060708});
  const Item files = pack(2, 1663, 5, 16384, 1663, 5, 20000);
  const Item terms = pack(5, 16384, 750, 0, 1, 128, U64{4 << 20}, 0x1234, 0);
  const Item outcome =
      pack(10, 4, 9, 1, U64{900}, U64{100}, U64{901}, U64{899}, U64{1}, 740, 3, 745, 0, U64{2});
  const Item parts = pack(1, 16384, 16384, 20000, 20, outcome);
  const Item position = pack(0, 2, std::uint16_t{0x0708}, 1, 3, 7);
  return with_crc(pack(header, files, terms, parts, position));
}

}  // namespace

TEST_CASE("the progress file of format 1 is read, and written the same") {
  const Item bytes = format_one();
  const ProgressFile file = ProgressFile::decode(bytes);
  CHECK(file.system_identifier == 0x0102030405060708);
  REQUIRE(file.files.size() == 2);
  CHECK(file.files[1].file_number.value == 20000);
  const TableUnderWay under_way = file.under_way.value_or(TableUnderWay{});
  CHECK(under_way.terms.table.value == 16384);
  CHECK(under_way.terms.oldest_xmin.value == 750);
  CHECK(under_way.terms.window_pages == 128);
  CHECK(under_way.terms.map_crc == 0x1234);
  REQUIRE(under_way.parts.size() == 1);
  const Outcome& outcome = under_way.parts[0].outcome;
  CHECK(under_way.parts[0].old_end.value == 20);
  CHECK((outcome.pages == 10 && outcome.all_frozen == 9 && outcome.live == 900));
  CHECK((outcome.unfrozen.xid.value == 740 && outcome.conflict_horizon.value == 745));
  CHECK(under_way.carried.size() == 2);
  REQUIRE(under_way.released.size() == 1);
  CHECK(under_way.released[0].size() == 4);
  CHECK((file.encode() == bytes));
}

TEST_CASE("a progress file that is changed, cut off or of a later format is refused") {
  const Item bytes = format_one();
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    Item changed = bytes;
    changed[at] ^= std::byte{4};
    CHECK_THROWS_AS(ProgressFile::decode(changed), Damage);
    CHECK_THROWS_AS(ProgressFile::decode(Bytes(bytes).first(at)), Damage);
  }
  CHECK_THROWS_WITH(ProgressFile::decode(format_one(2)), "it has format 2, from a later release");
}

}  // namespace pgpvac::rewrite
