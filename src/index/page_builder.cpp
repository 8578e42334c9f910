#include "index/page_builder.hpp"

#include "base/problem.hpp"
#include "base/vectorised.hpp"

namespace pgpvac::index {

void throw_overlapping_tuples() {
  throw Damage(ProblemCode::index_page, "the tuples overlap: together they are larger than a page");
}

namespace {

// Copying a run with one call pays from this many items on.
constexpr int kShortestCopiedRun = 12;

template <std::size_t kStep>
[[gnu::always_inline]] inline void copy_each(PageView source, const std::byte* pointers,
                                             std::uint64_t chosen, std::size_t size,
                                             std::byte* to) {
  for (; chosen != 0; chosen &= chosen - 1) {
    const auto pointer =
        load<LinePointer>(pointers + std::countr_zero(chosen) * sizeof(LinePointer));
    copy_item<kStep>(to -= size, source.data() + pointer.position(), size);
  }
}

PGPVAC_VECTORISED void copy_items(PageView source, OffsetNumber first, std::uint64_t chosen,
                                  bool in_order, std::byte* __restrict new_pointers,
                                  std::byte* __restrict end, std::size_t upper) {
  const LinePointer model = source.line_pointer(first);
  const std::size_t size = model.length();
  const int count = std::popcount(chosen);
  std::uint32_t pointer = model.moved_to(upper).bits;
  for (int i = 0; i < count; ++i)
    store(new_pointers + i * sizeof(LinePointer), pointer -= model.length());

  if (in_order && count >= kShortestCopiedRun * std::popcount(chosen & ~(chosen << 1))) {
    while (chosen != 0) {
      const int start = std::countr_zero(chosen);
      const int length = std::countr_one(chosen >> start);
      std::memcpy(end -= length * size,
                  source.data() + model.position() - (start + length - 1) * size, length * size);
      chosen &= chosen + (std::uint64_t{1} << start);  // the carry clears the run
    }
  } else if (const std::byte* pointers = source.data() + line_pointer_position(first); size == 16) {
    copy_each<16>(source, pointers, chosen, 16, end);  // the most common size, without a loop
  } else {
    copy_each<16>(source, pointers, chosen, size, end);
  }
}

}  // namespace

void PageBuilder::copy_alike(PageView source, OffsetNumber first, std::uint64_t chosen,
                             bool in_order, Page& into, std::size_t lower, std::size_t upper) {
  copy_items(source, first, chosen, in_order, into.data() + lower, into.data() + upper, upper);
}

void zero_hole(Page& page) {
  const PageView view = page.view();
  std::memset(page.data() + view.lower(), 0, view.upper() - view.lower());
}

}  // namespace pgpvac::index
