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
    std::byte* to = allocate(item.size(), state);
    // Most index tuples are this small, and a copy of known size needs no call.
    if (item.size() >= 16 && item.size() <= 32) {
      std::memcpy(to, item.data(), 16);
      std::memcpy(to + item.size() - 16, item.data() + item.size() - 16, 16);
    } else {
      std::memcpy(to, item.data(), item.size());
    }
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
