#include "format/page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/problem.hpp"
#include "format/checksum.hpp"
#include "format/wal_layout.hpp"

namespace pgpvac {

void PageView::throw_bad_item(OffsetNumber offset) const {
  if (offset == 0 || offset > last_offset()) {
    throw Damage(ProblemCode::line_pointer,
                 fmt::format("there is no such line pointer; the page has {}", last_offset()),
                 offset);
  }
  const LinePointer pointer = line_pointer(offset);
  throw Damage(ProblemCode::line_pointer,
               fmt::format("{} bytes at {} are no tuple; tuples lie aligned between {} and {}",
                           pointer.length(), pointer.position(), upper(), special()),
               offset);
}

void Page::initialise(std::size_t special_size) {
  bytes.fill(std::byte{0});
  const std::size_t special = kPageSize - align_up(special_size, kMaxAlign);
  set_header(kPageHeaderSize, special, special);
}

void Page::set_header(std::size_t lower, std::size_t upper, std::size_t special) {
  std::memset(data(), 0, kPageHeaderSize);
  set_lower(lower);
  set_upper(upper);
  store(data() + page_field::kSpecial, static_cast<std::uint16_t>(special));
  store(data() + page_field::kSizeAndVersion, kPageSizeAndVersion);
}

bool is_unsummed_placeholder(PageView page) {
  // HashPageOpaqueData, hash.h: no neighbours, no bucket, LH_UNUSED_PAGE and HASHO_PAGE_ID.
  constexpr std::array<std::uint32_t, 4> kUnused{UINT32_MAX, UINT32_MAX, UINT32_MAX, 0xFF800000};
  if (page.checksum() != 0) return false;
  Page expected;
  expected.initialise(sizeof kUnused);
  expected.set_lsn(page.lsn());
  store(expected.data() + kPageSize - sizeof kUnused, kUnused);
  return std::ranges::equal(page.bytes(), expected.bytes);
}

void verify_page(PageView page, BlockNumber block, bool checksums) {
  const auto damage = [&](ProblemCode code, const std::string& message) {
    return Damage(code, message, {}, block.value);
  };
  if (page.is_new()) {
    if (all_zero(page.bytes())) return;
    throw damage(ProblemCode::page_header, "the header is blank, but the page is not");
  }
  if (checksums) {
    const std::uint16_t expected = page_checksum(page, block);
    if (expected != page.checksum() && !is_unsummed_placeholder(page)) {
      throw damage(ProblemCode::page_checksum,
                   fmt::format("the page's checksum is {}, but its bytes give {}", page.checksum(),
                               expected));
    }
  }
  constexpr std::uint16_t kKnownFlags =
      page_flag::kHasFreeLines | page_flag::kFull | page_flag::kAllVisible;
  if ((page.flags() & ~kKnownFlags) != 0 || page.size_and_version() != kPageSizeAndVersion ||
      page.lower() < kPageHeaderSize || page.lower() > page.upper() ||
      page.upper() > page.special() || page.special() > kPageSize ||
      page.special() % kMaxAlign != 0) {
    throw damage(ProblemCode::page_header,
                 fmt::format("impossible header: flags {:#x}, lower {}, upper {}, special {}, size "
                             "and version {:#x}",
                             page.flags(), page.lower(), page.upper(), page.special(),
                             page.size_and_version()));
  }
}

void verify_lsn(PageView page, Lsn last_record) {
  if (page.lsn() <= last_record) return;
  throw Damage(ProblemCode::page_lsn, fmt::format("the page's LSN is {}, but the WAL ends at {}",
                                                  to_string(page.lsn()), to_string(last_record)));
}

}  // namespace pgpvac
