// Rebuilds an index page in a fresh buffer from the items that it keeps, where the server would use
// PageIndexMultiDelete(). The items end up packed, and the hole between pd_lower and pd_upper is
// zeroed, as it is when the page is restored from its image in the WAL.
#pragma once

#include "format/page.hpp"

namespace pgpvac::index {

[[noreturn]] void throw_overlapping_tuples();

class PageBuilder {
 public:
  // `into` gets the header and special area of `source`, and no items. The two must be different
  // buffers.
  PageBuilder(PageView source, Page& into) : page_(&into), upper_(source.special()) {
    std::memcpy(into.data(), source.data(), kPageHeaderSize);
    std::memcpy(into.data() + upper_, source.data() + upper_, kPageSize - upper_);
  }

  bool fits(std::size_t length) const {
    return lower_ + sizeof(LinePointer) + align_up(length, kMaxAlign) <= upper_;
  }

  // Appends an item for the caller to fill, with its alignment padding zeroed. Throws Damage if it
  // does not fit, which happens when the items of the source page overlap.
  std::byte* allocate(std::size_t length, LineState state = LineState::normal) {
    if (!fits(length)) throw_overlapping_tuples();
    if (length % kMaxAlign != 0) store(page_->data() + upper_ - kMaxAlign, std::uint64_t{0});
    upper_ -= align_up(length, kMaxAlign);
    store(page_->data() + lower_, LinePointer::make(state, upper_, length));
    lower_ += sizeof(LinePointer);
    return page_->data() + upper_;
  }

  void add(Bytes item, LineState state = LineState::normal) {
    std::memcpy(allocate(item.size(), state), item.data(), item.size());
  }

  // A faster add() for an item of the source page. The item must not be empty, and PageView::item()
  // must have accepted its line pointer, because its bounds are not checked again.
  void keep(PageView source, LinePointer pointer) {
    const std::size_t length = pointer.length();
    const std::byte* item = source.data() + pointer.position();
    if (length % kMaxAlign != 0 || lower_ + kStep + length > upper_) [[unlikely]]
      return add({item, length}, pointer.state());
    upper_ -= length;
    copy_item<kStep>(page_->data() + upper_, item, length);
    store(page_->data() + lower_, pointer.moved_to(upper_));
    lower_ += sizeof(LinePointer);
  }

  // keep() for the items from offset `first` on whose bits are set in `chosen`. They must be
  // LP_NORMAL and of one aligned size, and if `in_order`, each right below the one before it.
  // Returns false, with nothing done, if they may not fit.
  bool keep_alike(PageView source, OffsetNumber first, std::uint64_t chosen, bool in_order) {
    const LinePointer model = source.line_pointer(first);
    const std::size_t count = std::popcount(chosen);
    if (lower_ + count * (sizeof(LinePointer) + model.length()) + kStep > upper_) return false;
    copy_alike(source, first, chosen, in_order, *page_, lower_, upper_);
    lower_ += count * sizeof(LinePointer);
    upper_ -= count * model.length();
    return true;
  }

  // Zeroes the hole and sets pd_lower and pd_upper. The page is not valid before this call.
  void finish() {
    std::memset(page_->data() + lower_, 0, upper_ - lower_);
    page_->set_lower(lower_);
    page_->set_upper(upper_);
  }

 private:
  static constexpr std::size_t kStep = 16;

  static void copy_alike(PageView source, OffsetNumber first, std::uint64_t chosen, bool in_order,
                         Page& into, std::size_t lower, std::size_t upper);

  Page* page_;
  std::size_t lower_ = kPageHeaderSize;
  std::size_t upper_;
};

// Zeroes the bytes between pd_lower and pd_upper of a page that was edited in place. It must not be
// used on a page that keeps data there.
void zero_hole(Page& page);

}  // namespace pgpvac::index
