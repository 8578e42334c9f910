#include "check/subject.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/file.hpp"

namespace pgpvac::check {

bool Subject::has_recent_pages(const catalog::Relation& table) const {
  bool found = false;
  if (unreplayed_from) {
    catalog::scan_pages(lenient_source(), table.locator,
                        [&](BlockNumber, PageView page) { found |= is_recent(page); });
  }
  return found;
}

std::optional<Lsn> find_unreplayed_wal(const datadir::DataDirectory& directory) {
  const Lsn redo = directory.control().checkpoint().redo;
  const auto label = read_file(directory.path("backup_label"), std::size_t{1} << 20);
  if (!label) {
    if (directory.control().state() == ClusterState::shut_down) return std::nullopt;
    return redo;
  }
  // A backup's control file is copied last, and may name a later checkpoint than its label.
  constexpr std::string_view kStart = "START WAL LOCATION: ";
  const std::string text(as_text(*label));
  if (!text.starts_with(kStart)) return redo;
  char* rest = nullptr;
  const std::uint64_t high = std::strtoull(text.c_str() + kStart.size(), &rest, 16);
  if (*rest != '/') return redo;
  return std::min(redo, Lsn{high << 32 | std::strtoull(rest + 1, nullptr, 16)});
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
