// Building an index anew for a table whose rows have moved.
//
// The rows keep their order, so the old index is already sorted for the new table, equal keys
// included. No key is compared, and so no operator class is needed. A method reads its old pages,
// drops the entries of dead rows, replaces the other TIDs, and writes new pages.
//
// That is one piece of workers::StagedWork. Each task reads and writes a bounded number of pages,
// however large the index or one of its keys is. All that one task hands to the next lies in
// Load::state, so between two tasks the work can be saved and taken up by another run.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "format/heap_tuple.hpp"
#include "index/context.hpp"
#include "index/tid_translator.hpp"
#include "workers/staged_work.hpp"

namespace pgpvac::index {

// How many old pages a task takes. They and what is made of them fit in a core's cache.
inline constexpr std::size_t kPagesPerTask = 32;

// What is known of when two values of a column are equal.
enum class Comparison : std::uint8_t {
  unknown,
  by_bytes,  // only if their bytes are, apart from the exceptions that btree/pivot.cpp knows
  numeric,   // only if their digits are
};

// What the catalogs say about an index.
struct Definition {
  std::vector<ColumnLayout> columns;  // as the index stores them
  std::size_t key_columns = 0;        // indnkeyatts; the others are INCLUDE columns
  bool unique = false;
  std::optional<unsigned> fillfactor;
  bool deduplicates = true;             // the option deduplicate_items
  std::vector<Comparison> comparisons;  // one for each column, or none
};

// One worker's means to rewrite one index.
struct Load {
  Context context;  // `end` is the old index's
  const Definition& definition;
  storage::OldPages& old_pages;
  storage::NewPages& new_pages;
  TidTranslator& tids;
  // Rewriter::state_bytes() of memory that the workers share. It is zero before the first task. It
  // holds no pointers, and its layout is part of a stored format; see docs/rewrite.md.
  MutableBytes state;
  // Under Traits::sums_links, takes Rewriter::link_sum() of each page that is released.
  std::uint64_t& link_sum;

  template <typename State>
  State& shared() const {
    static_assert(std::is_trivially_copyable_v<State> && alignof(State) <= alignof(Page));
    return *reinterpret_cast<State*>(state.data());
  }
};

class Rewriter {
 public:
  virtual std::size_t state_bytes() const = 0;

  // The index has passed Verifier::verify_identity(). Its links are verified only afterwards, so
  // the work must end, with or without Damage, whatever they are. It releases every page whose
  // entries it has taken. The new pages have the LSN that the method wants without WAL.
  virtual std::unique_ptr<workers::StagedWork> start(const Load& load) const = 0;

  // What one page adds to Sweep::link_sum. It is asked about each page that was not released, so
  // that damage there is noticed too.
  virtual std::uint64_t link_sum(BlockNumber /*block*/, PageView /*page*/) const { return 0; }

 protected:
  ~Rewriter() = default;
};

}  // namespace pgpvac::index
