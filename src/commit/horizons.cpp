#include "commit/horizons.hpp"

#include "base/log.hpp"
#include "base/problem.hpp"

namespace pgpvac::commit {
namespace {

// The segment files from the one that holds `first` up to, not including, the one that holds `end`.
void list_segments(const std::string& folder, std::uint32_t per_page, std::uint32_t first,
                   std::uint32_t end, std::vector<std::string>& paths) {
  const std::uint32_t per_segment = per_page * mvcc::kSlruPagesPerSegment;
  const std::uint32_t segments = UINT32_MAX / per_segment + 1;
  for (std::uint32_t segment = first / per_segment; segment != end / per_segment;
       segment = (segment + 1) % segments) {
    std::string path = mvcc::slru_segment_path(folder, segment);
    if (path_exists(path)) paths.push_back(std::move(path));
  }
}

std::optional<MultiXactSpan> span_between(MultiXactId first, MultiXactId end,
                                          mvcc::MultiXactLog& multixacts) {
  try {
    return MultiXactSpan{first, end, multixacts.first_member(first), multixacts.first_member(end)};
  } catch (const Damage& damage) {
    log::warn(std::string("old files in pg_multixact stay, because ") + damage.what());
    return std::nullopt;
  }
}

void remove_multixacts(Session& session, Batcher& writer, const MultiXactSpan& span) {
  writer.log(multixact_truncate_record(session.next_checkpoint().oldest_multi_database, span));
  const std::string members = session.directory().path("pg_multixact/members");
  const std::string offsets = session.directory().path("pg_multixact/offsets");
  std::vector<std::string> paths;
  list_segments(members, mvcc::kMembersPerPage, span.first_member, span.end_member, paths);
  // The page of the last multixact stays: the server reads it when it starts.
  const auto before = [](MultiXactId multi) {
    return multi.value == 1 ? UINT32_MAX : multi.value - 1;
  };
  list_segments(offsets, mvcc::kMultiXactsPerPage, before(span.first), before(span.end), paths);
  if (paths.empty()) return;

  // The control file stops naming them before they go.
  writer.flush();
  session.checkpoint();
  for (const std::string& path : paths) session.disk().remove(path);
  session.disk().sync(std::array{members, offsets});
}

// A server gives no status or timestamp for an XID that seems to precede its oldest. After a rescue
// new XIDs soon would, and a running standby learns the oldest from these records alone.
void advance_oldest_xid(Session& session, Batcher& writer, Xid oldest, Oid database) {
  const Version& version = session.directory().version();
  const auto is_worth_a_record = [&](Xid former, std::uint32_t per_page) {
    const std::uint32_t per_segment = per_page * mvcc::kSlruPagesPerSegment;
    return former.value / per_segment != oldest.value / per_segment &&
           session.directory().control().wal_level() != WalLevel::minimal;
  };
  Checkpoint& checkpoint = session.next_checkpoint();
  if (is_worth_a_record(checkpoint.oldest_xid, mvcc::kXidsPerCommitLogPage)) {
    writer.log(commit_log_truncate_record(version, oldest.value / mvcc::kXidsPerCommitLogPage,
                                          oldest, database));
  }
  Xid& timestamped = checkpoint.oldest_timestamped_xid;
  const bool passes_timestamps = timestamped.valid() && timestamped.precedes(oldest);
  if (passes_timestamps && is_worth_a_record(timestamped, mvcc::kXidsPerTimestampPage)) {
    writer.log(
        timestamp_truncate_record(version, oldest.value / mvcc::kXidsPerTimestampPage, oldest));
  }
  if (passes_timestamps) timestamped = oldest;
  checkpoint.oldest_xid = oldest;
  checkpoint.oldest_xid_database = database;
}

void advance_oldest_multi(Session& session, Batcher& writer, MultiXactId oldest, Oid database,
                          mvcc::MultiXactLog& multixacts) {
  Checkpoint& checkpoint = session.next_checkpoint();
  const MultiXactId former = checkpoint.oldest_multi.or_first();
  if (!former.precedes(oldest)) return;
  checkpoint.oldest_multi = oldest;
  checkpoint.oldest_multi_database = database;
  if (session.policy().dry_run) return;
  if (const auto span = span_between(former, oldest, multixacts))
    remove_multixacts(session, writer, *span);
}

}  // namespace

void advance_horizons(Session& session, Batcher& writer, const ClusterHorizons& horizons,
                      mvcc::MultiXactLog& multixacts) {
  writer.without_checkpoint([&] {
    if (session.next_checkpoint().oldest_xid.precedes(horizons.oldest_xid))
      advance_oldest_xid(session, writer, horizons.oldest_xid, horizons.oldest_xid_database);
    advance_oldest_multi(session, writer, horizons.oldest_multi, horizons.oldest_multi_database,
                         multixacts);
  });
}

}  // namespace pgpvac::commit
