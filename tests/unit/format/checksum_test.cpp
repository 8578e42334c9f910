#include "format/checksum.hpp"

#include <random>
#include <vector>

#include "support/catch.hpp"

namespace pgpvac {

TEST_CASE("CRC-32C gives the standard check value, whole or in pieces") {
  CHECK(crc32c(text_bytes("123456789")) == 0xE3069283);
  CHECK(Crc32c().add(text_bytes("1234")).add(text_bytes("56789")).value() == 0xE3069283);
}

TEST_CASE("vector and portable page checksums agree, and ignore the stored checksum") {
  std::mt19937 random(1);
  Page page;
  for (std::uint32_t block = 0; block < 200; ++block) {
    for (std::byte& byte : page.bytes) byte = static_cast<std::byte>(random());
    const std::uint16_t checksum = page_checksum(page.view(), {block});
    CHECK(checksum == portable_page_checksum(page.view(), {block}));
    page.set_checksum(checksum);
    CHECK(checksum == page_checksum(page.view(), {block}));
  }
}

TEST_CASE("pages that are summed together get their own checksums, and a new page none") {
  std::mt19937 random(1);
  std::vector<Page> pages(GENERATE(1, 4, 7, 32));
  std::vector<PlacedPage> placed;
  for (Page& page : pages) {
    for (std::byte& byte : page.bytes) byte = static_cast<std::byte>(random() | 1);
    placed.push_back({&page, {static_cast<std::uint32_t>(random())}});
  }
  pages.front() = {};
  set_page_checksums(placed);
  CHECK(all_zero(pages.front().bytes));
  for (const auto& [page, block] : std::span(placed).subspan(1))
    CHECK(page->view().checksum() == portable_page_checksum(page->view(), block));
}

}  // namespace pgpvac
