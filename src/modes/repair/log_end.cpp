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

// Writes the pages that the segment lacks, up to `last`. It takes no WAL: a standby's own pages are
// better than these.
void fill_segment(const SlruLayout& log, std::uint64_t last, commit::Session& session,
                  const std::function<Page(std::uint64_t)>& make_page) {
  session.change_files([&] {
    const std::uint64_t segment_start = last - last % SlruLayout::kPagesPerSegment;
    const std::string path = session.directory().path(log.path_of_page(last));
    const std::uint64_t first = segment_start + file_size(path).value_or(0) / kPageSize;
    std::vector<Page> pages;
    for (std::uint64_t number = first; number <= last; ++number) pages.push_back(make_page(number));
    commit::write_slru_pages(session, log, std::min(first, last), pages);
  });
}

}  // namespace

void restore_log_end(const cluster::Cluster& cluster, commit::Session& session) {
  fill_segment(
      commit_log_of(cluster.directory.version()),
      kCommitLog.page_of(cluster.transactions.next_xid().xid().value), session,
      [&](std::uint64_t number) { return page_from_hints(cluster.transactions.hinted(), number); });
}

void extend_log(const SlruLayout& log, std::uint64_t last_page, commit::Session& session) {
  fill_segment(log, last_page, session, [](std::uint64_t) { return Page{}; });
}

}  // namespace pgpvac::repair
