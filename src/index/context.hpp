// What every access method is given to work with: facts about the index, and access to its pages.
#pragma once

#include "format/index_description.hpp"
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

  // For an extension's method in a vacuum or a rewrite: support function 1 of the first column's
  // operator class, if it is known. HNSW learns from it how to measure distances.
  const Handler* support_function = nullptr;
  // For an extension's method, in every mode. RUM learns from it how its items are encoded.
  const IndexDescription* description = nullptr;
};

using storage::PageEdit;
using storage::PageSource;
using storage::PageStore;

}  // namespace pgpvac::index
