// What vacuum and check need from a kind of index. A method reads pages and hands back edited
// copies; it opens no file. Bad bytes are thrown as Damage.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/problem.hpp"
#include "format/page.hpp"
#include "format/version.hpp"
#include "format/wal_record_spec.hpp"
#include "storage/page_store.hpp"
#include "tidset/tid_set.hpp"

namespace pgpvac::index {

struct Context {
  const Version* version = nullptr;
  BlockNumber end;   // the index's size in pages
  FullXid next_xid;  // stamps the pages deleted now; it has passed when the run ends
  Xid horizon;       // a page deleted before it may be reused
};

// What a sweep saw in a page. The order means nothing.
enum class PageState : std::uint8_t {
  in_use,
  removable,  // restructure() should look at it: it is empty, or a deletion was left half done
  deleted,    // unlinked, but not reusable yet
  reusable,   // goes into the index's free space map
};

struct Sweep {
  PageState state = PageState::in_use;
  std::uint32_t removed = 0;          // heap TIDs
  std::uint32_t remaining = 0;        // heap TIDs
  std::optional<WalRecordSpec> form;  // set if the page was edited: how to log it
  std::uint64_t link_sum = 0;         // see sums_links()
};

using storage::PageEdit;
using storage::PageSource;
using storage::PageStore;

// The sums of all sweeps of an index.
struct Totals {
  std::uint64_t removed = 0;
  std::uint64_t remaining = 0;
};

struct Entry {
  Tid heap_tid;
  OffsetNumber offset = 0;  // of the item that holds it; zero where the page has no items
};

using DamageSink = std::function<void(const Damage&)>;

class AccessMethod {
 public:
  // Damage unless the index is of this kind, in a version that this code knows.
  virtual void verify_identity(const Context& context, PageSource& pages) const = 0;

  // False if the method holds no heap TIDs, so that nothing below is ever called.
  virtual bool holds_tids() const { return true; }
  // Whether the server finds this method's reusable pages through the free space map.
  virtual bool uses_free_space_map() const { return true; }
  // Whether `Totals::remaining` is the number that belongs in pg_class.reltuples.
  virtual bool counts_rows() const { return true; }
  // Whether a sweep pays although no TID is dead.
  virtual bool wants_cleanup(const Context& /*context*/, PageSource& /*pages*/) const {
    return false;
  }

  // Removes the dead TIDs from one page, of any role, and puts the result in `edited`. Pages are
  // swept in any order by many workers at once, and a crash may keep any subset of the edits.
  // `page` has passed verify_page(), and may be new. It does not allocate.
  virtual Sweep sweep(const Context& context, BlockNumber block, PageView page,
                      tidset::Reader& dead, Page& edited) const = 0;

  // Removes the dead TIDs that no edit of a single page can: those in GIN's pending list. One
  // worker must call it in EVERY pass, before or after the sweeps but not beside them. Its totals
  // add to theirs, and its Damage counts as theirs. It does not heed interrupted().
  virtual Totals sweep_linked_pages(const Context& /*context*/, PageStore& /*pages*/,
                                    tidset::Reader& /*dead*/) const {
    return {};
  }

  // The steps that span pages, by one worker after every page was swept without damage.
  // It updates `states`, which has one element per block, and returns how many pages it unlinked.
  virtual std::uint32_t restructure(const Context& context, PageStore& pages,
                                    std::span<PageState> states, const Totals& totals) const = 0;
  // Whether the server reuses an unlinked page without cancelling the standby queries that may
  // still be on it.
  virtual bool reuses_pages_unannounced() const { return false; }
  // Whether restructure() has anything to do although no page is removable.
  virtual bool always_restructures() const { return false; }

  // Appends the entries of one page that a scan could return.
  virtual void list_entries(const Context& context, BlockNumber block, PageView page,
                            std::vector<Entry>& entries) const = 0;

  // The bytes of an entry's key, from its first column on, where the method stores that column's
  // value as the table does. Empty otherwise, and for NULL.
  virtual Bytes key_of(PageView /*page*/, const Entry& /*entry*/) const { return {}; }
  // Whether a failed insertion can leave entries on a page that neither a scan nor the server's
  // vacuum reaches. If so, verify_structure() reads exactly the pages that they do reach.
  virtual bool leaves_pages_unlinked() const { return false; }

  // Whether the link sums of all sweeps add up to zero when the pages' links agree. Any other
  // total is only a reason to call verify_structure().
  virtual bool sums_links() const { return false; }
  // Reports, with their blocks, links between pages that disagree. It carries on where it can.
  virtual void verify_structure(const Context& /*context*/, PageSource& /*pages*/,
                                const DamageSink& /*report*/) const {}

 protected:
  ~AccessMethod() = default;
};

// By pg_am's OID. Null for an extension's method.
const AccessMethod* find_access_method(Oid method);

}  // namespace pgpvac::index
