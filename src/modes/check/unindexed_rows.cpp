#include "modes/check/unindexed_rows.hpp"

#include <fmt/core.h>

#include <map>

#include "index/btree/btree.hpp"
#include "modes/check/indexes.hpp"

namespace pgpvac::check {
namespace {

constexpr std::size_t kMostListedRows = 10;

// The finalizer of SplitMix64, which gives zero for no valid TID.
std::uint64_t hash_of_tid(Tid tid) {
  std::uint64_t bits = std::uint64_t{tid.block.value} << 16 | tid.offset;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// Scans pass over a killed entry (LP_DEAD), so a row that has only such a one is not found either.
bool finds_live_row(const HeapNotes& heap, PageView page, const index::Entry& entry) {
  return heap.is_live_root(entry.heap_tid) &&
         page.line_pointer(entry.offset).state() != LineState::dead;
}

// Completes "indexes that are ...". Empty for an index that must have every row.
std::string_view why_rows_may_lack(const Part& index) {
  if (index.method != &index::btree::method()) return "not btrees";
  if (index.relation->is_partial) return "partial";
  return index.relation->is_valid ? "" : "invalid";
}

// The entries for one heap block, in brief. The hashes show a missing entry that the count would
// not, because another row of the block has two.
struct BlockDigest {
  std::uint16_t count = 0;
  std::uint16_t hashes = 0;

  void add(Tid tid) {
    ++count;
    hashes = static_cast<std::uint16_t>(hashes + hash_of_tid(tid));
  }
  friend bool operator==(const BlockDigest&, const BlockDigest&) = default;
};

// The first reading of the index finds the heap blocks whose entries are wrong, and how many each
// lacks. The second finds the very rows in the first of those blocks.
class RowSearch {
 public:
  RowSearch(const cluster::Cluster& cluster, const Part& index, const HeapNotes& heap,
            const workers::Pacer& pacer)
      : index_(index), context_(index_context(cluster, index)), heap_(heap), pacer_(pacer) {}

  std::optional<UnindexedRows> run() {
    find_blocks();
    for_each_indexed_row([&](Tid tid) {
      if (const auto block = lacking_.find(tid.block); block != lacking_.end())
        block->second.erase(tid.offset);
    });
    if (pacer_.poll()) return std::nullopt;
    std::vector<Tid> listed;
    for (const auto& entry : lacking_) {
      count_ += entry.second.size();
      entry.second.for_each([&](OffsetNumber offset) {
        if (listed.size() < kMostListedRows) listed.push_back({entry.first, offset});
      });
    }
    if (listed.empty()) return std::nullopt;
    return UnindexedRows{describe(listed), count_};
  }

 private:
  template <typename Visit>
  void for_each_indexed_row(Visit visit) const {
    storage::PageReader file = index_.open(false);  // the pass over its blocks has verified them
    Page page;
    std::vector<index::Entry> entries;
    for (BlockNumber block; block < file.end() && !pacer_.poll(); ++block) {
      const PageView view = file.fetch(block, page).page();
      entries.clear();
      index_.method->verifier->list_entries(context_, block, view, entries);
      for (const index::Entry& entry : entries) {
        if (finds_live_row(heap_, view, entry)) visit(entry.heap_tid);
      }
    }
  }

  void find_blocks() {
    constexpr std::size_t kMostSearchedBlocks = 65536;
    std::vector<BlockDigest> found(heap_.notes.size());
    for_each_indexed_row([&](Tid tid) { found[tid.block.value].add(tid); });
    for (BlockNumber block; block.value < found.size(); ++block) {
      const OffsetSet roots = heap_.live_roots_of(block);
      BlockDigest expected;
      roots.for_each([&](OffsetNumber offset) { expected.add({block, offset}); });
      if (found[block.value] == expected) continue;
      if (lacking_.size() < kMostSearchedBlocks) {
        lacking_.emplace(block, roots);
      } else {
        count_ += std::max(expected.count - found[block.value].count, 0);
      }
    }
  }

  Damage describe(std::span<const Tid> listed) const {
    std::string message = fmt::format("index {} has no entry for ", index_.relation->name);
    message += count_ == 1 ? "the row at" : fmt::format("{} rows, at", count_);
    for (const Tid tid : listed) message += fmt::format(" ({},{})", tid.block.value, tid.offset);
    if (count_ > listed.size()) message += " and further on";
    return {ProblemCode::row_not_indexed, message, listed.front().offset,
            listed.front().block.value};
  }

  const Part& index_;
  index::Context context_;
  const HeapNotes& heap_;
  const workers::Pacer& pacer_;
  std::map<BlockNumber, OffsetSet> lacking_;  // the live roots for which no entry was seen yet
  std::uint64_t count_ = 0;
};

}  // namespace

// Before recovery, an index page on disk may be older than a heap page that looks untouched, and
// nothing on either shows it.
bool must_index_every_row(const cluster::Cluster& cluster, const Table& table, const Part& index) {
  return index.is_index() && why_rows_may_lack(index).empty() && table.held_by == nullptr &&
         !cluster.unreplayed_from;
}

std::uint64_t hash_sum(BlockNumber block, const OffsetSet& live_roots) {
  std::uint64_t sum = 0;
  live_roots.for_each([&](OffsetNumber offset) { sum += hash_of_tid({block, offset}); });
  return sum;
}

std::uint64_t hash_sum(const HeapNotes& heap, PageView page,
                       std::span<const index::Entry> entries) {
  std::uint64_t sum = 0;
  for (const index::Entry& entry : entries) {
    if (finds_live_row(heap, page, entry)) sum += hash_of_tid(entry.heap_tid);
  }
  return sum;
}

std::optional<UnindexedRows> find_unindexed_rows(const cluster::Cluster& cluster, const Part& index,
                                                 const HeapNotes& heap,
                                                 const workers::Pacer& pacer) {
  return RowSearch(cluster, index, heap, pacer).run();
}

std::optional<std::string> note_on_uncompared_indexes(const cluster::Cluster& cluster,
                                                      const Plan& plan) {
  if (cluster.unreplayed_from) {
    return "--heapallindexed did nothing, because the missing entries of a crashed copy, a backup "
           "or a standby may be in its WAL. Recover a copy, and check that.";
  }
  std::map<std::string_view, std::vector<const Part*>> by_reason;
  for (const Table& table : plan.tables) {
    for (const Part& part : table.others) {
      if (!part.is_index()) continue;
      std::string_view reason = why_rows_may_lack(part);
      if (reason.empty() && (plan.tally(part).broken || !part.complete)) reason = "damaged";
      if (!reason.empty()) by_reason[reason].push_back(&part);
    }
  }
  std::string list;
  for (const auto& [reason, parts] : by_reason) {
    list += fmt::format("{}{}: {}.{}{}", list.empty() ? "" : "; ", reason,
                        parts.front()->database->name, parts.front()->relation->qualified_name(),
                        parts.size() == 1 ? "" : fmt::format(" and {} more", parts.size() - 1));
  }
  if (list.empty()) return std::nullopt;
  return fmt::format("--heapallindexed left out indexes that are {}.", list);
}

}  // namespace pgpvac::check
