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

void remove_multixacts(Session& session, Batcher& batcher, const MultiXactSpan& span) {
  batcher.log(multixact_truncate_record(session.next_checkpoint().oldest_multi_database, span));
  const std::string members = session.directory().path("pg_multixact/members");
  const std::string offsets = session.directory().path("pg_multixact/offsets");
  std::vector<std::string> paths;
  list_segments(members, mvcc::kMembersPerPage, span.first_member, span.end_member, paths);
  // As in the server's PerformOffsetsTruncation(), the range ends one multixact early. If the new
  // oldest is the next to be assigned and starts a segment, the segment before it is still in use.
  const auto previous = [](MultiXactId multi) {
    return multi.value == 1 ? UINT32_MAX : multi.value - 1;
  };
  list_segments(offsets, mvcc::kMultiXactsPerPage, previous(span.first), previous(span.end), paths);
  if (paths.empty()) return;

  // pg_control must name the new oldest multixact before the files of older ones are removed.
  batcher.flush();
  session.checkpoint();
  for (const std::string& path : paths) session.disk().remove(path);
  session.disk().sync(std::array{members, offsets});
}

// A server reports no status or commit timestamp for an XID that precedes the oldest one it keeps.
// A running standby learns of that limit only from CLOG_TRUNCATE and COMMIT_TS_TRUNCATE records.
// Without them, after a run that rescued the cluster from wraparound, new XIDs would soon wrap
// around the standby's stale limit and seem to precede it.
void advance_oldest_xid(Session& session, Batcher& batcher, Xid oldest, Oid database) {
  const Version& version = session.directory().version();
  const auto is_worth_a_record = [&](Xid former, std::uint32_t per_page) {
    const std::uint32_t per_segment = per_page * mvcc::kSlruPagesPerSegment;
    return former.value / per_segment != oldest.value / per_segment &&
           session.directory().control().wal_level() != WalLevel::minimal;
  };
  Checkpoint& checkpoint = session.next_checkpoint();
  if (is_worth_a_record(checkpoint.oldest_xid, mvcc::kXidsPerCommitLogPage)) {
    batcher.log(commit_log_truncate_record(version, oldest.value / mvcc::kXidsPerCommitLogPage,
                                           oldest, database));
  }
  Xid& timestamped = checkpoint.oldest_timestamped_xid;
  const bool passes_timestamps = timestamped.valid() && timestamped.precedes(oldest);
  if (passes_timestamps && is_worth_a_record(timestamped, mvcc::kXidsPerTimestampPage)) {
    batcher.log(
        timestamp_truncate_record(version, oldest.value / mvcc::kXidsPerTimestampPage, oldest));
  }
  if (passes_timestamps) timestamped = oldest;
  checkpoint.oldest_xid = oldest;
  checkpoint.oldest_xid_database = database;
}

void advance_oldest_multi(Session& session, Batcher& batcher, MultiXactId oldest, Oid database,
                          mvcc::MultiXactLog& multixacts) {
  Checkpoint& checkpoint = session.next_checkpoint();
  const MultiXactId former = checkpoint.oldest_multi.or_first();
  if (!former.precedes(oldest)) return;
  checkpoint.oldest_multi = oldest;
  checkpoint.oldest_multi_database = database;
  session.change_files([&] {
    if (const auto span = span_between(former, oldest, multixacts))
      remove_multixacts(session, batcher, *span);
  });
}

}  // namespace

void advance_horizons(Session& session, Batcher& batcher, const ClusterHorizons& horizons,
                      mvcc::MultiXactLog& multixacts) {
  batcher.without_checkpoint([&] {
    if (session.next_checkpoint().oldest_xid.precedes(horizons.oldest_xid))
      advance_oldest_xid(session, batcher, horizons.oldest_xid, horizons.oldest_xid_database);
    advance_oldest_multi(session, batcher, horizons.oldest_multi, horizons.oldest_multi_database,
                         multixacts);
  });
}

}  // namespace pgpvac::commit
