#include "modes/repair/log_end.hpp"

namespace pgpvac::repair {
namespace {

using mvcc::kSlruPagesPerSegment;
using mvcc::kXidsPerCommitLogPage;
using mvcc::Logged;

// Two bits for each transaction: 1 is committed, and 2 aborted.
Page page_from_hints(const mvcc::HintedLog& hints, std::uint32_t number) {
  Page page{};
  for (std::uint32_t place = 0; place < kXidsPerCommitLogPage; ++place) {
    const Logged hint = hints.at({number * kXidsPerCommitLogPage + place});
    const unsigned bits = hint == Logged::committed ? 1 : hint == Logged::aborted ? 2 : 0;
    page.bytes[place / 4] |= static_cast<std::byte>(bits << place % 4 * 2);
  }
  return page;
}

}  // namespace

// It takes no WAL: a standby's own pages are better than these.
void restore_log_end(const cluster::Cluster& cluster, commit::Session& session) {
  if (session.policy().dry_run) return;
  const std::uint32_t last = cluster.transactions.next_xid().xid().value / kXidsPerCommitLogPage;
  const std::string folder = cluster.directory.path("pg_xact");
  const std::string path = mvcc::slru_segment_path(folder, last / kSlruPagesPerSegment);
  const std::uint32_t first = last - last % kSlruPagesPerSegment;
  for (std::uint64_t place = file_size(path).value_or(0) / kPageSize; place <= last - first;
       ++place) {
    const Page page =
        page_from_hints(cluster.transactions.hinted(), first + static_cast<std::uint32_t>(place));
    session.disk().write_at(path, place * kPageSize, page.bytes);
  }
  session.disk().sync(std::array{path, folder});
}

}  // namespace pgpvac::repair
