#include "index/index_tuple.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"

namespace pgpvac::index {

void IndexTuple::throw_wrong_size(OffsetNumber offset, std::uint16_t info, std::size_t length) {
  throw Damage(
      ProblemCode::index_page,
      fmt::format("the tuple claims {} bytes, but its line pointer {}", info & kSizeMask, length),
      offset);
}

OffsetNumber checked_last_offset(PageView page) {
  if (page.last_offset() > kMaxIndexItems) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("{} line pointers are more than a page has room for tuples",
                             page.last_offset()));
  }
  return page.last_offset();
}

void throw_wrong_special_size(PageView page, std::size_t expected) {
  throw Damage(ProblemCode::index_page,
               fmt::format("the special area has {} bytes, where this kind of index has {}",
                           kPageSize - page.special(), expected));
}

}  // namespace pgpvac::index
