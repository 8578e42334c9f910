// Changed pages and their WAL records, which are protected and written together.
#pragma once

#include <array>
#include <vector>

#include "commit/policy.hpp"
#include "format/page.hpp"
#include "format/wal_record_spec.hpp"

namespace pgpvac::commit {

// The fork that a page belongs to.
struct Target {
  RelFileLocator relation;
  Fork fork = Fork::main;
  bool logged = true;  // false for an unlogged relation
  // No catalog names the file yet, and it is synced before one does. A crash can do its pages no
  // harm, so they wait neither for their WAL nor for a journal.
  bool is_new_file = false;
};

struct Batch {
  // Where the page of the same index belongs.
  struct Place {
    Target target;
    BlockNumber block;
    std::uint8_t id;       // the block's id in its WAL record
    bool written = false;  // or it need not be, because a later batch has the same page
    bool changes_again = false;
  };
  // A WAL record, which carries an image of each of `page_count` consecutive pages.
  struct Record {
    WalRecordSpec spec;
    std::size_t first_page;
    std::size_t page_count;
  };

  bool empty() const { return places.empty() && records.empty(); }

  std::array<Page, kBatchPages> pages;  // only the first places.size() are in use
  std::vector<Place> places;
  BlockRange span;              // holds the blocks of all places
  bool edits_together = false;  // it has edits that span pages, which often come back to a page
  std::vector<LongRecord> long_records;  // they hold the main data that some `records` refer to
  std::vector<Record> records;           // pages that are not WAL-logged have none
};

}  // namespace pgpvac::commit
