// Removing the entries of dead rows from an index: the server's ambulkdelete and amvacuumcleanup.
//
// A pass over an index has two phases. In the first, every page is swept: sweep() takes the dead
// TIDs out of one page without looking at any other, so workers share the pages and need no locks.
// The few pages that cannot be edited singly are left to sweep_linked_pages(). After this phase the
// index holds no dead TID.
//
// In the second phase, one worker calls restructure(), which unlinks the pages that have become
// empty and updates the metapage. All workers may first do a part of that in unlink_leaves(). This
// phase only wins back space, so it may be cut short or left out. The exception is
// Traits::needs_restructuring.
#pragma once

#include <optional>
#include <span>

#include "base/problem.hpp"
#include "index/context.hpp"
#include "tidset/tid_set.hpp"

namespace pgpvac::index {

// What a sweep found a page to be.
enum class PageState : std::uint8_t {
  in_use,
  above_leaves,  // in use, as a parent that unlink_leaves() should look at
  has_room,      // in use, with room that restructure() should point insertions to
  removable,     // restructure() should look at it: it is empty, or a deletion was left half done
  deleted,       // unlinked, but not reusable yet
  reusable,      // goes into the index's free space map
};

// The result of sweeping one page.
struct Sweep {
  PageState state = PageState::in_use;
  std::uint32_t removed = 0;              // heap TIDs that the sweep removed
  std::uint32_t remaining = 0;            // heap TIDs that are still on the page
  std::optional<WalRecordSpec> record{};  // set if the page was edited: how to log it
  std::uint64_t link_sum = 0;             // see Traits::sums_links
};

// The sums of all sweeps of an index.
struct Totals {
  std::uint64_t removed = 0;
  std::uint64_t remaining = 0;
};

class Vacuumer {
 public:
  // Whether a pass is worth its cost although no TID is dead, as when deleted pages wait to be
  // made reusable.
  virtual bool wants_cleanup(const Context& /*context*/, PageSource& /*pages*/) const {
    return false;
  }

  // Removes the dead TIDs from one page, of any role, and puts the result in `edited`. Pages are
  // swept in any order by many workers at once, and a crash may keep any subset of the edits.
  // `page` has passed verify_page(), and may be new. The function allocates no memory.
  virtual Sweep sweep(const Context& context, BlockNumber block, PageView page,
                      tidset::Reader& dead, Page& edited) const = 0;

  // Removes the dead TIDs that no edit of a single page can: those in GIN's pending list. One
  // worker must call it in every pass, before or after the calls of sweep() but never during them.
  // The caller treats its totals and its Damage like those of sweep(). No dead TID may stay behind,
  // so it runs to its end even if the store says interrupted().
  virtual Totals sweep_linked_pages(const Context& /*context*/, PageStore& /*pages*/,
                                    tidset::Reader& /*dead*/) const {
    return {};
  }

  // For a method whose scans cannot bear an empty page. Its sweep() leaves a page with only dead
  // entries as it is, counts them as removed, and calls the page removable. This then takes each
  // such page and its entries away together. One worker must call it after the sweeps of every
  // pass, and treat its Damage like theirs. It runs to its end, updates `states`, and returns how
  // many pages it unlinked.
  virtual std::uint32_t remove_dead_pages(const Context& /*context*/, PageStore& /*pages*/,
                                          tidset::Reader& /*dead*/,
                                          std::span<PageState> /*states*/) const {
    return 0;
  }

  // Does a part of restructure()'s work before it, under the same conditions: it unlinks empty
  // leaves whose parents lie in `parents`. Workers may do so at once for different ranges, so no
  // page that one of them changes may be read by another. Returns how many pages it unlinked.
  virtual std::uint32_t unlink_leaves(const Context& /*context*/, PageStore& /*pages*/,
                                      std::span<PageState> /*states*/,
                                      BlockRange /*parents*/) const {
    return 0;
  }

  // Takes the steps that span pages. One worker calls it, after every page was swept without
  // damage. It updates `states`, which has one element per block, and returns how many pages it
  // unlinked.
  virtual std::uint32_t restructure(const Context& context, PageStore& pages,
                                    std::span<PageState> states, const Totals& totals) const = 0;

 protected:
  ~Vacuumer() = default;
};

}  // namespace pgpvac::index
