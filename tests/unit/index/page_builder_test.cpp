#include "index/page_builder.hpp"

#include <algorithm>

#include "index_checks.hpp"

namespace pgpvac::index {

TEST_CASE("a built page holds its items, and zeros everywhere else") {
  Page source;
  source.initialise(16);
  Page page;
  page.bytes.fill(std::byte{0xAA});
  const std::vector<std::byte> ones(40, std::byte{1});

  PageBuilder builder(source.view(), page);
  for (std::size_t length = 1; length <= 40; ++length) builder.add(Bytes(ones).first(length));
  CHECK_THROWS_AS(builder.allocate(8000), Damage);
  builder.finish();

  REQUIRE(page.view().last_offset() == 40);
  for (OffsetNumber offset = 1; offset <= 40; ++offset) {
    CHECK(std::ranges::equal(page.view().item(offset, 0), Bytes(ones).first(offset)));
  }
  const Bytes rest = page.view().bytes().subspan(page.view().lower());
  CHECK(std::ranges::count(rest, std::byte{0}) == std::ssize(rest) - 40 * 41 / 2);
}

}  // namespace pgpvac::index
