// Joins what the WAL and the free space tell of one block with what the block holds now.
#pragma once

#include "modes/export/deep/carver.hpp"
#include "modes/export/deep/fates.hpp"

namespace pgpvac::row_export::deep {

// A block as its file has it.
struct CurrentPage {
  BlockNumber block;
  PageView page;       // all zero if the file does not reach it, or cannot be read
  bool sound = false;  // it is a verified heap page, and not a new one
};

// A row version without a line pointer.
struct Absentee {
  const Trace& trace;
  Death death;
  // If not, the row may be live: its page is damaged or lost, or the server crashed before it wrote
  // that page.
  bool certainly_dead = false;
};

struct BlockSearch {
  const WalIndex& wal;
  const Fates& fates;
  RelFileLocator relation;
  TupleShape shape;

  // Visits each version once.
  void for_each_absentee(const CurrentPage& current,
                         const std::function<void(const Absentee&)>& visit) const;
};

}  // namespace pgpvac::row_export::deep
