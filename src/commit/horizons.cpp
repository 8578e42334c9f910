#include "commit/horizons.hpp"

#include "base/log.hpp"
#include "base/problem.hpp"

namespace pgpvac::commit {
namespace {

// The segment files from the one that holds `first` up to, not including, the one that holds `end`.
void list_segments(const datadir::DataDirectory& directory, const SlruLayout& log,
                   std::uint64_t first, std::uint64_t end, std::vector<std::string>& paths) {
  for (const std::uint64_t segment : log.segments_between(first, end)) {
    std::string path = directory.path(log.segment_path(segment));
    if (path_exists(path)) paths.push_back(std::move(path));
  }
}

std::optional<MultiXactRange> range_between(MultiXactId first, MultiXactId end,
                                            mvcc::MultiXactLog& multixacts) {
  try {
    return MultiXactRange{first, end, multixacts.offset_of(first), multixacts.offset_of(end)};
  } catch (const Damage& damage) {
    log::warn(std::string("old files in pg_multixact stay, because ") + damage.what());
    return std::nullopt;
  }
}

void remove_multixacts(Session& session, Batcher& batcher, const MultiXactRange& range) {
  const datadir::DataDirectory& directory = session.directory();
  const MultiXactLayout layout(directory.version());
  batcher.log(multixact_truncate_record(directory.version(),
                                        session.next_checkpoint().oldest_multi_database, range));
  std::vector<std::string> paths;
  list_segments(directory, layout.members(), range.first_offset.value, range.end_offset.value,
                paths);
  // As in the server's PerformOffsetsTruncation(), the range ends one multixact early. If the new
  // oldest is the next to be assigned and starts a segment, the segment before it is still in use.
  const auto previous = [](MultiXactId multi) {
    return multi.value == 1 ? UINT32_MAX : multi.value - 1;
  };
  list_segments(directory, layout.offsets(), previous(range.first), previous(range.end), paths);
  if (paths.empty()) return;

  // pg_control must name the new oldest multixact before the files of older ones are removed.
  batcher.flush();
  session.checkpoint();
  for (const std::string& path : paths) session.disk().remove(path);
  session.disk().sync(
      std::array{directory.path(layout.members().folder), directory.path(layout.offsets().folder)});
}

// A server reports no status or commit timestamp for an XID that precedes the oldest one it keeps.
// A running standby learns of that limit only from CLOG_TRUNCATE and COMMIT_TS_TRUNCATE records.
// Without them, after a run that rescued the cluster from wraparound, new XIDs would soon wrap
// around the standby's stale limit and seem to precede it.
void advance_oldest_xid(Session& session, Batcher& batcher, Xid oldest, Oid database) {
  const Version& version = session.directory().version();
  const auto is_worth_a_record = [&](Xid former, const SlruGeometry& log) {
    return version.log_truncations_name_oldest_xid() &&
           log.segment_of(former.value) != log.segment_of(oldest.value) &&
           session.directory().control().wal_level() != WalLevel::minimal;
  };
  Checkpoint& checkpoint = session.next_checkpoint();
  if (is_worth_a_record(checkpoint.oldest_xid, kCommitLog)) {
    batcher.log(
        commit_log_truncate_record(version, kCommitLog.page_of(oldest.value), oldest, database));
  }
  Xid& timestamped = checkpoint.oldest_timestamped_xid;
  const bool passes_timestamps = timestamped.valid() && timestamped.precedes(oldest);
  if (passes_timestamps && is_worth_a_record(timestamped, kCommitTimestamps)) {
    batcher.log(
        timestamp_truncate_record(version, kCommitTimestamps.page_of(oldest.value), oldest));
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
    if (const auto range = range_between(former, oldest, multixacts))
      remove_multixacts(session, batcher, *range);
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
