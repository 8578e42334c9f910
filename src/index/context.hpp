// What every access method is given to work with: facts about the index, and access to its pages.
#pragma once

#include "format/version.hpp"
#include "storage/page_store.hpp"

namespace pgpvac::index {

struct Context {
  const Version* version = nullptr;
  BlockNumber end;  // the index's size in pages

  // A deleted page records an XID, and may be reused once no snapshot from before that XID is left.
  FullXid next_xid;  // what the pages deleted in this run record; it is used up when the run ends
  Xid horizon;       // a page that records an older XID may be reused
};

using storage::PageEdit;
using storage::PageSource;
using storage::PageStore;

}  // namespace pgpvac::index
