// Makes a page anew from the items that it keeps, packed, and with a hole of zeros.
#pragma once

#include "format/page.hpp"

namespace pgpvac::index {

[[noreturn]] void throw_overlapping_tuples();

class PageBuilder {
 public:
  // `into` gets the header and special area of `source`, and no items. They must not overlap.
  PageBuilder(PageView source, Page& into) : page_(&into), upper_(source.special()) {
    std::memcpy(into.data(), source.data(), kPageHeaderSize);
    std::memcpy(into.data() + upper_, source.data() + upper_, kPageSize - upper_);
  }

  bool fits(std::size_t length) const {
    return lower_ + sizeof(LinePointer) + align_up(length, kMaxAlign) <= upper_;
  }

  // Appends an item for the caller to fill. Damage if it does not fit, as when the source's
  // items overlap.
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

  // The same, and faster, for an item of the source that item() has accepted and that is not empty.
  void keep(PageView source, LinePointer pointer) {
    constexpr std::size_t kStep = 16;
    const std::size_t length = pointer.length();
    const std::byte* item = source.data() + pointer.position();
    if (length % kMaxAlign != 0 || lower_ + kStep + length > upper_) [[unlikely]]
      return add({item, length}, pointer.state());
    upper_ -= length;
    copy_item<kStep>(page_->data() + upper_, item, length);
    store(page_->data() + lower_, pointer.moved_to(upper_));
    lower_ += sizeof(LinePointer);
  }

  // The page is whole only after this.
  void finish() {
    std::memset(page_->data() + lower_, 0, upper_ - lower_);
    page_->set_lower(lower_);
    page_->set_upper(upper_);
  }

 private:
  Page* page_;
  std::size_t lower_ = kPageHeaderSize;
  std::size_t upper_;
};

// For a page that is edited in place, and keeps nothing between `lower` and `upper`.
void zero_hole(Page& page);

}  // namespace pgpvac::index
