// One worker's share of a pass over a table's indexes. Damage in any of them is reported, and makes
// the table keep its dead pointers, because the damaged part may hold entries for any dead TID.
#pragma once

#include "modes/vacuum/table_access.hpp"
#include "modes/vacuum/tally.hpp"
#include "modes/vacuum/team.hpp"

namespace pgpvac::vacuum {

class IndexPass {
 public:
  // `states` has an element for each of the table's index blocks.
  IndexPass(TableAccess& table, const tidset::TidSet& tree, std::span<index::PageState> states,
            const Tallies& tallies, Signals& signals)
      : table_(table),
        job_(table.job()),
        tree_(tree),
        states_(states),
        tallies_(tallies),
        signals_(signals) {}

  // For one worker: decides which indexes the pass sweeps, and returns whether there are any. With
  // no dead TID, those are the ones that ask for it.
  bool choose(bool has_dead);
  // The loop is over the blocks of all the table's indexes. After a pause, a later call with the
  // same loop goes on from there.
  void sweep(workers::BlockLoop& loop);
  // After all sweeps, removes the TIDs that are left. The last pass also checks the links. The
  // cursor deals out whole indexes.
  void finish(workers::ChunkCursor& indexes, bool last_pass);
  // Whether finish() has found work for unlink_leaves(), whose cursor deals out blocks.
  bool has_many_empty_leaves() const;
  // Whether a check of links was cut short; and whether that was one that a link sum had asked for.
  bool has_unchecked_links() const;
  bool has_suspect_links() const;
  void unlink_leaves(workers::ChunkCursor& blocks);
  // Ends every pass that finish() was part of. After the last, it unlinks the empty pages that are
  // left and writes the free space map. The cursor deals out whole indexes.
  void restructure(workers::ChunkCursor& indexes);

 private:
  std::span<index::PageState> states_of(std::size_t place) const;
  template <typename Step>
  void edit(std::size_t place, Step step);
  bool sweep_range(std::size_t place, BlockRange& range, tidset::Reader& dead);
  void finish_index(std::size_t place, commit::ForkStore& pages, bool last_pass);
  void verify_links(const IndexJob& index, storage::PageStore& pages);
  void unlink_pages(const IndexJob& index, storage::PageStore& pages,
                    std::span<index::PageState> states);
  void record_reusable_pages(const IndexJob& index, std::span<index::PageState> states);
  void give_up(const IndexJob& index, const Damage& damage);

  TableAccess& table_;
  const TableJob& job_;
  const tidset::TidSet& tree_;
  std::span<index::PageState> states_;
  const Tallies& tallies_;
  Signals& signals_;
};

}  // namespace pgpvac::vacuum
