#include "mvcc/hint_search.hpp"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "format/maps.hpp"
#include "mvcc/hints.hpp"
#include "mvcc/transactions.hpp"
#include "storage/page_reader.hpp"
#include "storage/table_maps.hpp"

namespace pgpvac::mvcc {
namespace {

constexpr std::uint32_t kPagesPerRead = 32;

template <typename Visitor>
void visit_silent_xids(PageView page, Transactions& transactions, const Visitor& visit) {
  const Xid next = transactions.next_xid().xid();
  TupleHeader previous;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    if (page.line_pointer(offset).state() != LineState::normal) continue;
    try {
      const HeapTuple tuple(page, offset);
      if (std::exchange(previous, tuple.header()) == tuple.header()) continue;
      for_each_xid(tuple.header(), tuple.xvac(), transactions, [&](const NamedXid& named) {
        if (!named.xid.precedes(next) || transactions.is_prepared(named.xid)) return;
        const Logged logged = transactions.logged(named.xid);
        if (logged == Logged::missing || logged == Logged::blank)
          visit(named.xid, logged, named.hint);
      });
    } catch (const Damage&) {
      // A damaged tuple is no witness. Whoever reads its table reports it.
    }
  }
}

}  // namespace

bool HintSearch::is_wiped(Xid xid, Transactions& transactions) {
  if (!searched_) search_together(transactions);
  return result_->wiped[kCommitLog.page_of(xid.value)];
}

// Other workers may be vacuuming meanwhile. They leave every page with such a hint as it is, so the
// result does not depend on timing.
//
// A rewrite adds and drops files, so each process may list others. A segment's share therefore
// follows from its name. A new file needs no search: its rows were judged before they were copied.
void HintSearch::search_together(Transactions& transactions) {
  const auto is_read = [](const std::atomic<Share>& share) { return share == Share::read; };
  std::vector<std::vector<storage::Segment>> segments(kShares);
  if (!std::ranges::all_of(result_->shares, is_read)) {
    for (const storage::Segment& segment : storage::list_main_segments(directory_))
      segments[(std::hash<std::string>()(segment.fork_path) + segment.number) % kShares].push_back(
          segment);
  }
  const Visitor note_wiped = [&](Xid xid, Logged logged, Logged hint) {
    if (logged == Logged::blank && hint == Logged::committed)
      result_->wiped[kCommitLog.page_of(xid.value)] = true;
  };
  while (!std::ranges::all_of(result_->shares, is_read)) {
    for (std::size_t i = 0; i < kShares; ++i) {
      Share expected = Share::open;
      if (!result_->shares[i].compare_exchange_strong(expected, Share::claimed)) continue;
      try {
        for (const storage::Segment& segment : segments[i])
          read_segment(segment, Pages::not_frozen, transactions, note_wiped);
      } catch (...) {
        result_->shares[i] = Share::open;  // a later stage of the run may ask again
        throw;
      }
      result_->shares[i] = Share::read;
    }
    poll_();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  searched_ = true;
}

HintedLog HintSearch::learn(Transactions& transactions) const {
  HintedLog log;
  for (const storage::Segment& segment : storage::list_main_segments(directory_)) {
    read_segment(segment, Pages::all, transactions, [&](Xid xid, Logged logged, Logged hint) {
      log.learn(segment.fork_path, xid, logged, hint);
    });
  }
  return log;
}

void HintSearch::read_segment(const storage::Segment& segment, Pages pages,
                              Transactions& transactions, const Visitor& visit) const {
  const std::string path = datadir::segment_path(segment.fork_path, segment.number);
  const auto blocks = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(file_size(path).value_or(0) / kPageSize, kBlocksPerSegment));
  if (blocks == 0) return;
  const bool checksums = directory_.control().has_checksums();
  storage::TableMaps maps(segment.fork_path, checksums);
  const BlockNumber first{segment.number * kBlocksPerSegment};
  storage::PageReader reader(segment.fork_path, first + blocks, checksums);
  for (BlockRange rest{first, reader.end()}; !rest.empty();) {
    if (pages == Pages::not_frozen &&
        maps.visibility_bits(rest.first) == visibility_map::kBothBits) {
      ++rest.first;
      continue;
    }
    poll_();
    const storage::PageRun run =
        reader.copy({rest.first, rest.first + std::min(rest.size(), kPagesPerRead)});
    for (; rest.first < run.blocks.end; ++rest.first) {
      try {
        const PageView page = reader.at(run, rest.first).page();
        if (page.is_new()) continue;
        // A sound page with special space, at the very start, shows that this is an index.
        if (rest.first == first && page.special() != kPageSize) return;
        verify_heap_page(page);
        visit_silent_xids(page, transactions, visit);
      } catch (const Damage&) {
        // As for a damaged tuple.
      }
    }
  }
}

}  // namespace pgpvac::mvcc
