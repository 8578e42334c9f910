// What every access method is given to work with: facts about the index, and access to its pages.
#pragma once

#include "format/version.hpp"
#include "storage/page_store.hpp"

namespace pgpvac::index {

struct Context {
  const Version* version = nullptr;
  BlockNumber end;  // the index's size in pages

  // A deleted page records an XID, and may be reused once no snapshot from before that XID is left.
  // The pages that this run deletes record `next_xid`. The run uses that XID up, so that the
  // server's horizon can pass it without waiting for a new transaction.
  FullXid next_xid;
  Xid horizon;  // a page that records an older XID may be reused
};

using storage::PageEdit;
using storage::PageSource;
using storage::PageStore;

}  // namespace pgpvac::index
