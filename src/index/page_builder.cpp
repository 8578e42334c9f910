#include "index/page_builder.hpp"

#include "base/problem.hpp"

namespace pgpvac::index {

void throw_overlapping_tuples() {
  throw Damage(ProblemCode::index_page, "the tuples overlap: together they are larger than a page");
}

void zero_hole(Page& page) {
  const PageView view = page.view();
  std::memset(page.data() + view.lower(), 0, view.upper() - view.lower());
}

}  // namespace pgpvac::index
