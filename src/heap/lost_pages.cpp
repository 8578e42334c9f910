#include "heap/lost_pages.hpp"

#include <fmt/core.h>

namespace pgpvac::heap {

Damage LostPages::damage() const {
  const std::string what = zeroed == 0 ? "the file ends here"
                           : zeroed == 1
                               ? "the page is all zero"
                               : fmt::format("{} pages from here on are all zero", zeroed);
  const char* where = zeroed == 0 ? "past its end" : "there";
  return {ProblemCode::pages_lost,
          rows == 0 ? fmt::format("{}, but a map or an index remembers rows {}", what, where)
                    : fmt::format("{}, but an index leads to {} {} {}", what, rows,
                                  rows == 1 ? "row" : "rows", where),
          {},
          first.value};
}

}  // namespace pgpvac::heap
