#include "modes/repair/log_end.hpp"

#include "commit/slru_pages.hpp"
#include "format/commit_log.hpp"

namespace pgpvac::repair {
namespace {

// A transaction without a hint stays "in progress".
Page page_from_hints(const mvcc::HintedLog& hints, std::uint64_t number) {
  Page page{};
  for (std::uint32_t place = 0; place < kCommitLog.entries_per_page; ++place) {
    const Xid xid{static_cast<std::uint32_t>(number * kCommitLog.entries_per_page + place)};
    const mvcc::Logged hint = hints.at(xid);
    if (hint == mvcc::Logged::committed) store_xid_status(page.data(), xid, XidStatus::committed);
    if (hint == mvcc::Logged::aborted) store_xid_status(page.data(), xid, XidStatus::aborted);
  }
  return page;
}

}  // namespace

// It takes no WAL: a standby's own pages are better than these.
void restore_log_end(const cluster::Cluster& cluster, commit::Session& session) {
  session.change_files([&] {
    const std::uint64_t last = kCommitLog.page_of(cluster.transactions.next_xid().xid().value);
    const std::uint64_t segment_start = last - last % SlruLayout::kPagesPerSegment;
    const std::string path = cluster.directory.path(kCommitLog.path_of_page(last));
    const std::uint64_t first = segment_start + file_size(path).value_or(0) / kPageSize;
    std::vector<Page> pages;
    for (std::uint64_t number = first; number <= last; ++number)
      pages.push_back(page_from_hints(cluster.transactions.hinted(), number));
    commit::write_slru_pages(session, kCommitLog, std::min(first, last), pages);
  });
}

}  // namespace pgpvac::repair
