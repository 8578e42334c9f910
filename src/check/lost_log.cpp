#include "check/lost_log.hpp"

#include <fmt/core.h>

#include "check/stamps.hpp"

namespace pgpvac::check {
namespace {

using mvcc::Logged;

void learn(mvcc::Transactions& transactions, Xid xid, Logged hint) {
  if (hint == Logged::blank || !xid.normal() || !xid.precedes(transactions.next_xid().xid()))
    return;
  const Logged logged = transactions.logged(xid);
  if (logged == Logged::missing || logged == Logged::blank)
    transactions.hinted().learn(xid, logged, hint);
}

void learn_from_page(mvcc::Transactions& transactions, PageView page) {
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    if (page.line_pointer(offset).state() != LineState::normal) continue;
    const TupleStamp stamp = HeapTuple(page, offset).stamp();
    learn(transactions, stamp.xmin, hint_on_xmin(stamp));
    learn(transactions, stamp.xmax, hint_on_xmax(stamp));
  }
}

}  // namespace

void learn_from_hints(const Subject& subject, const workers::Requests& requests) {
  for (const catalog::Database& database : subject.databases) {
    for (const auto& [oid, relation] : database.relations) {
      if (requests.poll()) return;
      if (!relation.is_heap() || relation.persistence == catalog::Persistence::temporary) continue;
      catalog::scan_pages(
          subject.lenient_source(), relation.locator,
          [&](BlockNumber, PageView page) { learn_from_page(subject.transactions, page); });
    }
  }
}

std::optional<Damage> check_commit_log_end(const Subject& subject) {
  const Xid next = subject.transactions.next_xid().xid();
  if (subject.unreplayed_from || next.value % mvcc::kXidsPerCommitLogPage == 0 ||
      subject.transactions.logged(next) != mvcc::Logged::missing) {
    return std::nullopt;
  }
  const std::uint32_t segment =
      next.value / mvcc::kXidsPerCommitLogPage / mvcc::kSlruPagesPerSegment;
  return Damage(ProblemCode::commit_log_end,
                fmt::format("{} is missing or short, and must hold the next transaction, {}",
                            mvcc::slru_segment_path("pg_xact", segment), next.value));
}

}  // namespace pgpvac::check
