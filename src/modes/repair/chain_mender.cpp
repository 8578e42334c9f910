#include "modes/repair/chain_mender.hpp"

#include <algorithm>
#include <cstring>

#include "heap/page_layout.hpp"

namespace pgpvac::repair {
namespace {

using infomask2::kHeapOnly;
using infomask2::kHotUpdated;

class ChainMender {
 public:
  ChainMender(Page& page, const cluster::Cluster& cluster, const check::Table& table,
              const PageEntries& entries, ChainEdits& edits)
      : page_(page), table_(table), entries_(entries), edits_(edits) {
    for_each_tuple([&](OffsetNumber offset) {
      verdicts_[offset] = mvcc::satisfies_vacuum(header(offset), tuple(offset).xvac(),
                                                 {table.cutoffs.oldest_xmin}, cluster.transactions);
    });
  }

  void run() {
    cut_impossible_links();
    std::map<OffsetNumber, std::vector<OffsetNumber>> candidates;
    std::multiset<OffsetNumber> claims;
    rows_without_root().for_each([&](OffsetNumber head) {
      const std::vector<OffsetNumber>& roots = candidates[head] = roots_that_fit(head);
      claims.insert(roots.begin(), roots.end());
    });
    for (const auto& [head, roots] : candidates) {
      if (roots.size() == 1 && claims.count(roots.front()) == 1) {
        attach(head, roots.front());
      } else {
        let_stand_alone(head);
      }
    }
    kill_dead_versions_without_root();
    for_each_tuple([&](OffsetNumber offset) {
      TupleHeader edited = header(offset);
      if (edited.heap_only()) edited.mask |= infomask::kUpdated;
      write_header(offset, edited);
    });
    edits_.cut_off = {};
  }

 private:
  PageView view() const { return page_.view(); }
  LinePointer pointer(OffsetNumber offset) const {
    return offset >= 1 && offset <= view().last_offset() ? view().line_pointer(offset)
                                                         : LinePointer{};
  }
  bool has_tuple(OffsetNumber offset) const { return pointer(offset).state() == LineState::normal; }
  HeapTuple tuple(OffsetNumber offset) const { return {view(), offset}; }
  TupleHeader header(OffsetNumber offset) const { return tuple(offset).header(); }
  bool is_current(OffsetNumber offset) const {
    return verdicts_[offset].visible() || verdicts_[offset].status == mvcc::TupleStatus::inserting;
  }
  template <typename Visit>
  void for_each_tuple(Visit visit) const {
    for (OffsetNumber offset = 1; offset <= view().last_offset(); ++offset) {
      if (has_tuple(offset)) visit(offset);
    }
  }
  void write_header(OffsetNumber offset, TupleHeader edited) {
    edited.write(page_.data() + pointer(offset).position());
  }
  void set_flag(OffsetNumber offset, std::uint16_t flag, bool on) {
    TupleHeader edited = header(offset);
    edited.mask2 = on ? edited.mask2 | flag : edited.mask2 & ~flag;
    write_header(offset, edited);
  }

  // The tuple that a redirect or a version leads to, or zero.
  OffsetNumber next(OffsetNumber offset) const {
    if (pointer(offset).state() == LineState::redirect)
      return has_tuple(pointer(offset).position()) ? pointer(offset).position() : 0;
    if (!has_tuple(offset) || !header(offset).hot_updated()) return 0;
    const OffsetNumber successor = tuple(offset).ctid().offset;
    const Xid updater = verdicts_[offset].updater;
    return updater.valid() && has_tuple(successor) && header(successor).inserted_by(updater)
               ? successor
               : 0;
  }

  // The tuples from `start` on.
  std::vector<OffsetNumber> chain_from(OffsetNumber start) const {
    std::vector<OffsetNumber> chain;
    for (OffsetNumber offset = has_tuple(start) ? start : next(start);
         offset != 0 && chain.size() < kMaxHeapOffset; offset = next(offset))
      chain.push_back(offset);
    return chain;
  }
  bool leads_to_row(OffsetNumber start) const {
    return std::ranges::any_of(chain_from(start), [&](OffsetNumber at) { return is_current(at); });
  }

  std::multiset<OffsetNumber> link_targets() const {
    std::multiset<OffsetNumber> targets;
    for (OffsetNumber offset = 1; offset <= view().last_offset(); ++offset)
      targets.insert(next(offset));
    return targets;
  }

  bool redirects_to_stranger(OffsetNumber root) {
    if (pointer(root).state() != LineState::redirect || !leads_to_row(root)) return false;
    edits_.used_entries = true;
    const auto keys = entries_.find(root);
    return keys != entries_.end() &&
           compare_keys(table_, keys->second, tuple(chain_from(root).back())) == KeyMatch::differs;
  }

  // Where two links meet, nothing on the page says which is right, so both go.
  void cut_impossible_links() {
    const std::multiset<OffsetNumber> targets = link_targets();
    OffsetSet doomed;
    for (OffsetNumber offset = 1; offset <= view().last_offset(); ++offset) {
      const OffsetNumber target = next(offset);
      if (target == 0) continue;
      const bool current = has_tuple(offset) && is_current(offset);
      const bool dies_too_soon = current && verdicts_[target].removable();
      if (targets.count(target) == 1 && header(target).heap_only() && !dies_too_soon &&
          !redirects_to_stranger(offset))
        continue;
      if (current) {
        set_flag(offset, kHotUpdated, false);
      } else {
        doomed.insert(offset);
      }
      edits_.cut_off.insert(target);
    }
    kill_pointers(page_, doomed, edits_);
  }

  // The first version of each chain that has no root, and that leads to a row.
  OffsetSet rows_without_root() const {
    const std::multiset<OffsetNumber> targets = link_targets();
    OffsetSet heads;
    for_each_tuple([&](OffsetNumber offset) {
      const bool needs_root =
          header(offset).heap_only() ||
          (edits_.cut_off.contains(offset) && header(offset).has(infomask::kUpdated));
      if (needs_root && !targets.contains(offset) && leads_to_row(offset)) heads.insert(offset);
    });
    return heads;
  }

  // What the page says about `root` as the root of the chain that starts at `head`.
  enum class Claim { taken, free, broken };
  Claim claim_of(OffsetNumber root, OffsetNumber head) const {
    if (root == 0 || root > kMaxHeapOffset || heap::end_of_pointers(root) > view().upper() ||
        (has_tuple(root) && header(root).heap_only()))
      return Claim::taken;
    const std::vector<OffsetNumber> chain = chain_from(root);
    if (chain.empty()) {
      const bool was_dead = pointer(root).bits == LinePointer::make(LineState::dead).bits &&
                            !edits_.killed.contains(root);
      return was_dead ? Claim::free : Claim::broken;
    }
    const OffsetNumber last = chain.back();
    const bool names_head = tuple(last).ctid().offset == head;
    // Its successor proves that this version was updated, whatever its flags say.
    if (names_head && header(last).xmax == header(head).xmin) return Claim::broken;
    if (leads_to_row(root)) return Claim::taken;
    return names_head || header(last).hot_updated() ? Claim::broken : Claim::free;
  }

  // Roots whose chain is broken come first. A free one needs its keys to speak for it.
  std::vector<OffsetNumber> roots_that_fit(OffsetNumber head) {
    edits_.used_entries = true;
    if (entries_.contains(head)) return {};
    std::vector<OffsetNumber> broken;
    std::vector<OffsetNumber> free;
    for (const auto& [root, keys] : entries_) {
      const Claim claim = claim_of(root, head);
      if (claim == Claim::taken) continue;
      const KeyMatch match = compare_keys(table_, keys, tuple(chain_from(head).back()));
      if (claim == Claim::broken && match != KeyMatch::differs) broken.push_back(root);
      if (claim == Claim::free && match == KeyMatch::same) free.push_back(root);
    }
    return broken.empty() ? free : broken;
  }

  void attach(OffsetNumber head, OffsetNumber root) {
    for (const OffsetNumber replaced : chain_from(root))
      verdicts_[replaced].status = mvcc::TupleStatus::dead;
    if (const std::size_t lower = view().lower(); root > view().last_offset()) {
      std::memset(page_.data() + lower, 0, heap::end_of_pointers(root) - lower);
      page_.set_lower(heap::end_of_pointers(root));
    }
    set_flag(head, kHeapOnly, true);
    page_.set_line_pointer(root, LinePointer::make(LineState::redirect, head));
    edits_.killed.erase(root);
  }

  void let_stand_alone(OffsetNumber head) {
    set_flag(head, kHeapOnly, false);
    const bool has_indexes = std::ranges::any_of(table_.others, [](const check::Part& part) {
      return part.is_index() && (part.method == nullptr || part.method->vacuumer != nullptr);
    });
    if (has_indexes && !entries_.contains(head)) edits_.unindexed.insert(head);
  }

  void kill_dead_versions_without_root() {
    OffsetSet doomed;
    for_each_tuple([&](OffsetNumber offset) {
      if (header(offset).heap_only() && verdicts_[offset].status != mvcc::TupleStatus::aborted &&
          !is_current(offset))
        doomed.insert(offset);
    });
    for (OffsetNumber root = 1; root <= view().last_offset(); ++root) {
      if (has_tuple(root) && header(root).heap_only()) continue;
      for (const OffsetNumber offset : chain_from(root)) doomed.erase(offset);
    }
    kill_pointers(page_, doomed, edits_);
  }

  Page& page_;
  const check::Table& table_;
  const PageEntries& entries_;
  ChainEdits& edits_;
  std::array<mvcc::Verdict, kMaxHeapOffset + 1> verdicts_;
};

}  // namespace

void kill_pointers(Page& page, const OffsetSet& offsets, ChainEdits& edits) {
  for (OffsetNumber offset = 1; offset <= page.view().last_offset(); ++offset) {
    const LinePointer pointer = page.view().line_pointer(offset);
    const bool redirects = pointer.state() == LineState::redirect;
    if (!offsets.contains(offset) && !(redirects && offsets.contains(pointer.position()))) continue;
    if (redirects && pointer.position() != 0 && pointer.position() <= kMaxHeapOffset)
      edits.cut_off.insert(pointer.position());
    page.set_line_pointer(offset, LinePointer::make(LineState::dead));
    edits.killed.insert(offset);
  }
}

void mend_chains(Page& page, const cluster::Cluster& cluster, const check::Table& table,
                 const PageEntries& entries, ChainEdits& edits) {
  ChainMender(page, cluster, table, entries, edits).run();
}

}  // namespace pgpvac::repair
