#include "heap/hot_chains.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"

namespace pgpvac::heap {
namespace {

using mvcc::TupleStatus;

class ChainPruner {
 public:
  ChainPruner(PageView page, PagePlan& plan)
      : page_(page), plan_(plan), tuples_(plan.survivors | plan.removed) {}

  void prune() {
    const OffsetSet old_redirects = plan_.redirects;
    old_redirects.for_each([&](OffsetNumber root) { prune_chain(root, redirect_target(root)); });
    tuples_.for_each([&](OffsetNumber offset) {
      const TupleHeader& header = plan_.group(offset).header;
      if (header.heap_only()) {
        plan_.dead_pointers.erase(offset);
      } else if (header.hot_updated()) {
        prune_chain(offset, offset);
      }
    });
    // A heap-only tuple that no chain reaches is harmless only if its insertion aborted. If it is
    // visible, it is a row that no index finds. If it is dead, the server's VACUUM can hang or fail
    // on it.
    tuples_.for_each([&](OffsetNumber offset) {
      const TupleGroup& group = plan_.group(offset);
      if (group.header.heap_only() && !visited_.contains(offset) &&
          group.verdict.status != TupleStatus::aborted) {
        throw Damage(ProblemCode::hot_chain, "a heap-only tuple is on no chain", offset);
      }
      if (group.header.heap_only() && !group.header.has(infomask::kUpdated))
        throw Damage(ProblemCode::hot_chain, "a heap-only tuple is no result of an update", offset);
    });
  }

 private:
  OffsetNumber redirect_target(OffsetNumber root) const {
    const OffsetNumber target = page_.line_pointer(root).position();
    if (!tuples_.contains(target) || !plan_.group(target).header.heap_only()) {
      throw Damage(ProblemCode::hot_chain,
                   fmt::format("a redirect leads to {}, which is no heap-only tuple", target),
                   root);
    }
    return target;
  }

  // The offset of the next version, or zero at the chain's end. The line pointer that t_ctid names
  // may since have been reused for another row, so that tuple's xmin must be this one's updater.
  OffsetNumber successor(OffsetNumber offset) const {
    const TupleGroup& group = plan_.group(offset);
    if (!group.header.hot_updated() || !group.verdict.updater.valid()) return 0;
    const OffsetNumber next = HeapTuple(page_, offset).ctid().offset;
    if (!tuples_.contains(next)) return 0;
    const TupleHeader& header = plan_.group(next).header;
    if (!header.inserted_by(group.verdict.updater)) return 0;
    if (!header.heap_only()) {
      throw Damage(ProblemCode::hot_chain,
                   fmt::format("the next version, item {}, is no heap-only tuple", next), offset);
    }
    return next;
  }

  void prune_chain(OffsetNumber root, OffsetNumber first) {
    std::array<OffsetNumber, kMaxHeapOffset> chain;
    std::size_t length = 0;
    // How many versions to remove from the start. No snapshot can see a version that precedes a
    // dead one, so it is removed even if its own status is only recently dead.
    std::size_t dead = 0;
    bool only_dead_so_far = true;
    for (OffsetNumber offset = first; offset != 0; offset = successor(offset)) {
      const mvcc::Verdict& verdict = plan_.group(offset).verdict;
      if (visited_.contains(offset)) {
        throw Damage(ProblemCode::hot_chain, "a tuple is reached twice along chains", offset);
      }
      if (verdict.removable() && !only_dead_so_far) {
        throw Damage(ProblemCode::hot_chain, "a dead version follows one that is not", offset);
      }
      visited_.insert(offset);
      chain[length++] = offset;
      if (verdict.removable()) dead = length;
      only_dead_so_far &= verdict.removable() || verdict.status == TupleStatus::recently_dead;
    }
    for (std::size_t i = 0; i < dead; ++i) remove(chain[i]);
    for (std::size_t i = dead; i < length; ++i)
      plan_.next_version[chain[i]] = i + 1 < length ? chain[i + 1] : 0;
    if (dead == length) {
      plan_.redirects.erase(root);
      plan_.dead_pointers.insert(root);
    } else if (dead > 0 || root != first) {
      plan_.dead_pointers.erase(root);
      plan_.redirects.insert(root);
      plan_.redirect_target[root] = chain[dead];
    }
  }

  void remove(OffsetNumber offset) {
    plan_.survivors.erase(offset);
    plan_.removed.insert(offset);
  }

  PageView page_;
  PagePlan& plan_;
  const OffsetSet tuples_;
  OffsetSet visited_;
};

}  // namespace

void prune_hot_chains(PageView page, PagePlan& plan) {
  ChainPruner(page, plan).prune();
}

}  // namespace pgpvac::heap
