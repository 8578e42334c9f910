// Building the pending list of a new index from rows that come in order.
//
// A scan relies on two rules. A row may only go on to the next page from a page that it has to
// itself. And rows are told apart on a page only by their TIDs. Within those rules, each page takes
// as many rows as fit.
#pragma once

#include "index/gin/page_output.hpp"

namespace pgpvac::index::gin {

// It is part of a stored format, and starts out as zero bytes.
struct OpenPendingList {
  std::uint64_t rows;
  std::uint32_t pages;  // including the open one; the fields below mean nothing while it is zero
  BlockNumber head;
  BlockNumber tail;  // the block of the open page
  Tid last_row;
  Page page;
};
static_assert(sizeof(OpenPendingList) == 64 + kPageSize);

// `tuples` are those that a row had on one old page, each padded to kMaxAlign.
class PendingListBuilder {
 public:
  PendingListBuilder(OpenPendingList& list, PageOutput& output) : list_(list), output_(output) {}

  // Adds a whole row, or the end of one.
  void add_row(Bytes tuples, std::size_t tuple_count, Tid row);
  // Adds a part of a row that goes on in the next call.
  void add_unfinished_row(Bytes tuples);

  // Finishes the open page. Returns the metapage's fields about the list.
  Meta finish();

 private:
  void turn_page();
  void add_tuples(Bytes tuples);

  OpenPendingList& list_;
  PageOutput& output_;
};

}  // namespace pgpvac::index::gin
