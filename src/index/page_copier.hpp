// The Rewriter of the methods that keep their shape, such as GiST. Every block is copied
// to the same block of the new file, so all links between pages stay right without being followed.
// The method only says what becomes of a single page.
#pragma once

#include "index/rewriter.hpp"

namespace pgpvac::index {

class PageCopier final : public Rewriter {
 public:
  struct Rules {
    // Fills all of `into` with the page as the new index has it. `page` has passed verify_page(),
    // and may be new. The result never is, so that it can take an LSN and a checksum.
    void (*copy_page)(BlockNumber block, PageView page, TidTranslator& tids, Page& into) = nullptr;
    // If it is set, it takes block 0, after copy_page() has taken all the others. `entries` is the
    // number of entries in the new index, and `end` its size.
    void (*copy_metapage_last)(PageView page, std::uint64_t entries, BlockNumber end,
                               Page& into) = nullptr;
    // What each new page has for an LSN if it is not logged.
    Lsn unlogged_lsn;
  };

  constexpr explicit PageCopier(const Rules& rules) : rules_(rules) {}

  std::size_t state_bytes() const override;
  std::unique_ptr<workers::StagedWork> start(const Load& load) const override;

 private:
  Rules rules_;
};

// Copies a page that has `length` bytes of plain data after its header, in place of line pointers.
// Old servers left pd_lower in front of such data. The copy has it behind the data, because a WAL
// record leaves out what lies between pd_lower and pd_upper.
void copy_data_page(PageView page, std::size_t length, Page& into);

}  // namespace pgpvac::index
