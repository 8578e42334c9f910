#include "modes/export/deep/block_search.hpp"

#include "modes/export/deep/page_history.hpp"

namespace pgpvac::row_export::deep {
namespace {

// No transaction puts two tuples at one offset, as nothing of its own is pruned while it runs. The
// contents need not be compared, and may differ: some catalog rows are overwritten in place.
bool still_has_pointer(PageView page, const Trace& trace) {
  const Bytes present = tuple_at(page, trace.offset);
  return !present.empty() && (TupleHeader::read(present.data()).xmin == trace.header().xmin ||
                              have_same_contents(present, trace.tuple));
}

// The tuples in a page's free space, from which all copies of other known tuples are struck.
class Remains {
 public:
  Remains(const CurrentPage& current, const TupleShape& shape, const Fates& fates) {
    if (!current.sound) return;
    std::vector<Remnant> carved;
    for (Trace& trace : carve(current.page, current.block, shape)) {
      const Death death = fates.of(trace, current.block);
      // Only a committed update explains a t_ctid that leads to another page.
      if (death.deleter.valid() || trace.ctid().block == current.block)
        carved.push_back({std::move(trace), death});
    }
    if (carved.empty()) return;
    // Of two copies, the one that shows the row's end is kept.
    std::stable_partition(carved.begin(), carved.end(),
                          [](const Remnant& one) { return one.death.deleter.valid(); });
    for (Remnant& remnant : carved) {
      const auto is_original = [&](const Remnant& kept) {
        return remnant.is_copy_of(kept.trace.tuple);
      };
      if (std::ranges::none_of(remnants_, is_original)) remnants_.push_back(std::move(remnant));
    }
    for (Remnant& remnant : remnants_) {
      for (const Remnant& other : remnants_)
        remnant.notice_successor(other.trace.tuple, other.trace.ctid());
    }
    for (OffsetNumber offset = 1; offset <= current.page.last_offset(); ++offset) {
      const Bytes present = tuple_at(current.page, offset);
      if (present.empty()) continue;
      std::erase_if(remnants_, [&](const Remnant& one) { return one.is_copy_of(present); });
      for (Remnant& remnant : remnants_) remnant.notice_successor(present, {current.block, offset});
    }
  }

  // The WAL's version is the better one, as a checksum covers it. Its header may be older than the
  // remnant's, so only the offset of a deleted remnant can tell two equal rows apart.
  void strike_copies_of(const Trace& logged, const Death& death) {
    std::erase_if(remnants_, [&](const Remnant& one) {
      const bool is_twin = one.death.fate == Fate::deleted && death.fate != Fate::updated &&
                           one.trace.ctid().offset != logged.offset;
      return !is_twin && have_same_contents(one.trace.tuple, logged.tuple);
    });
  }

  // A tuple never moves to another page of its file. So one that the page lacks has been pruned.
  void visit_all(BlockNumber block, const std::function<void(const Absentee&)>& visit) {
    for (auto& [trace, death] : remnants_) {
      const bool points_to_itself = death.fate == Fate::deleted || !trace.header().xmax.valid();
      if (points_to_itself && trace.ctid().block == block) trace.offset = trace.ctid().offset;
      visit({trace, death, true});
    }
  }

 private:
  struct Remnant {
    Trace trace;
    Death death;

    // A copy from before the row's end could be of any equal row that its transaction inserted.
    // One from after it has the header that the row will keep. And a tuple with the very header of
    // another is a copy of it, even if its values have been overwritten since.
    bool is_copy_of(Bytes other) const {
      const TupleHeader own = trace.header();
      const TupleHeader others = TupleHeader::read(other.data());
      const bool same_link = trace.ctid() == load_tid(&other[tuple_field::kCtid]);
      if (same_link && own.xmin == others.xmin && !own.xmax.valid() && !others.xmax.valid())
        return true;
      return have_same_contents(trace.tuple, other) &&
             (!death.deleter.valid() || (same_link && own.xmax == others.xmax));
    }

    // What looked like a deletion was an update if t_ctid leads to a version that it made.
    void notice_successor(Bytes other, Tid place) {
      const TupleHeader header = TupleHeader::read(other.data());
      if (death.fate == Fate::deleted && other.data() != trace.tuple.data() &&
          header.has(infomask::kUpdated) && header.xmin == death.deleter && place == trace.ctid())
        death.fate = Fate::updated;
    }
  };

  std::vector<Remnant> remnants_;
};

}  // namespace

void BlockSearch::for_each_absentee(const CurrentPage& current,
                                    const std::function<void(const Absentee&)>& visit) const {
  Remains remains(current, shape, fates);
  PageHistory history(current.block, [&](const Trace& trace) {
    if (still_has_pointer(current.page, trace)) return;
    const Death death = fates.of(trace, current.block);
    remains.strike_copies_of(trace, death);
    const bool was_pruned = current.sound && current.page.lsn() > trace.first_seen;
    visit({trace, death,
           was_pruned || death.fate != Fate::unknown ||
               wal.was_cut_off(relation, current.block, trace.first_seen)});
  });
  wal.for_each_record(
      relation, current.block,
      [&](const FoundRecord& found, const ParsedRecord& record, const BlockReference& reference) {
        history.replay(found, record, reference);
      });
  history.finish();
  remains.visit_all(current.block, visit);
}

}  // namespace pgpvac::row_export::deep
