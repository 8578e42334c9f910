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

void remove_multixacts(Session& session, PageWriter& writer, const MultiXactSpan& span) {
  writer.log(multixact_truncate_form(session.next_checkpoint().oldest_multi_database, span));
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
  writer.settle();
  session.checkpoint();
  for (const std::string& path : paths) session.disk().remove(path);
  session.disk().sync(std::array{members, offsets});
}

}  // namespace

void advance_horizons(Session& session, PageWriter& writer, const ClusterHorizons& horizons,
                      mvcc::MultiXactLog& multixacts) {
  // The catalogs' records come first, whatever checkpoint is next.
  writer.settle();
  Checkpoint& checkpoint = session.next_checkpoint();
  if (checkpoint.oldest_xid.precedes(horizons.oldest_xid)) {
    checkpoint.oldest_xid = horizons.oldest_xid;
    checkpoint.oldest_xid_database = horizons.oldest_xid_database;
  }
  const MultiXactId former = checkpoint.oldest_multi.or_first();
  if (!former.precedes(horizons.oldest_multi)) return;
  checkpoint.oldest_multi = horizons.oldest_multi;
  checkpoint.oldest_multi_database = horizons.oldest_multi_database;
  if (session.policy().dry_run) return;
  if (const auto span = span_between(former, horizons.oldest_multi, multixacts)) {
    remove_multixacts(session, writer, *span);
  }
}

}  // namespace pgpvac::commit
