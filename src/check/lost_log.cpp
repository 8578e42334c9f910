#include "check/lost_log.hpp"

#include <fmt/core.h>

namespace pgpvac::check {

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
