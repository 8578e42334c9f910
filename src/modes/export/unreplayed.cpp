#include "modes/export/unreplayed.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datadir/wal_segments.hpp"
#include "format/heap_records.hpp"
#include "storage/surviving_reader.hpp"

namespace pgpvac::row_export {
namespace {

// In archive recovery the server moves minRecoveryPoint past a change before it writes that to any
// file, the commit log included. A backup that has not become consistent has no such point.
std::optional<Lsn> end_of_applied_wal(const datadir::DataDirectory& directory) {
  const ControlData& control = directory.control().data();
  const bool is_recovering = control.state == ClusterState::shut_down_in_recovery ||
                             control.state == ClusterState::in_archive_recovery;
  if (!is_recovering || control.min_recovery_point == Lsn{} || control.backup_start != Lsn{} ||
      path_exists(directory.path("backup_label")))
    return std::nullopt;
  return control.min_recovery_point;
}

// Damage ends a replay just as the WAL's true end does. But only damage has whole records behind
// it. They are looked for at each place of the last page, and at the start of the pages that
// follow.
bool has_records_behind(datadir::WalSegments& segments, WalTail tail) {
  constexpr std::uint64_t kSearchedPages = 4096;  // two segments of the usual size
  constexpr std::size_t kPreviousRecord = 8;      // offsetof(XLogRecord, xl_prev), xlogrecord.h
  const auto starts_record = [&](Lsn place) {
    WalReader reader = segments.read_from(place);
    const std::optional<Bytes> record = reader.next();
    // A standby writes into recycled segments, where the rest of the page has older records.
    return record && load<Lsn>(record->data() + kPreviousRecord) >= tail.last_record;
  };
  const WalLayout& layout = segments.layout();
  const Lsn last_page{tail.end.value / kPageSize * kPageSize};
  for (Lsn place =
           std::max(Lsn{align_up(tail.end.value, kMaxAlign)}, layout.skip_header(last_page));
       place < last_page + kPageSize; place = place + kMaxAlign) {
    if (starts_record(place)) return true;
  }
  Page page;
  for (std::uint64_t i = 1; i <= kSearchedPages; ++i) {
    const Lsn start = last_page + i * kPageSize;
    if (!segments.read(start, page) || !layout.is_header_of(page.data(), start)) continue;
    const Lsn first =
        layout.skip_header(start) + align_up(WalLayout::continued_bytes(page.data()), kMaxAlign);
    if (first - start < kPageSize && starts_record(first)) return true;
  }
  return false;
}

}  // namespace

Unreplayed::Unreplayed(const cluster::Cluster& cluster, const workers::Requests& requests) {
  if (!cluster.unreplayed_from || cluster.directory.control_is_guessed()) return;
  const ControlFile& control = cluster.control();
  applied_to_ = end_of_applied_wal(cluster.directory);
  try {
    datadir::WalSegments segments(cluster.directory, std::max(control.checkpoint().timeline,
                                                              control.min_recovery_timeline()));
    bool lacks_segment = false;
    const auto read_page = [&](Lsn start, Page& page) {
      requests.throw_if_stopping();
      lacks_segment = !segments.read(start, page);
      return !lacks_segment;
    };
    WalReader reader(segments.layout(), read_page, *cluster.unreplayed_from);
    ParsedRecord record;
    while (const std::optional<Bytes> bytes = reader.next()) {
      parse_record(*bytes, cluster.version(), record);
      take(record, reader.tail().last_record, cluster.version());
    }
    end_ = reader.tail().end;
    // The WAL of a base backup ends with its segment. A crash leaves it inside of one.
    const bool ends_backup = record.type.operation() == record_type::kSwitch &&
                             path_exists(cluster.directory.path("backup_label"));
    is_whole_ = reader.tail().last_record >= control.checkpoint_lsn() &&
                (!lacks_segment || ends_backup) && !has_records_behind(segments, reader.tail());
  } catch (const Damage&) {
    // The commits so far still count.
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
  }
}

void Unreplayed::take(const ParsedRecord& record, Lsn start, const Version& version) {
  if (const auto outcome = transaction_outcome(record, version); outcome && outcome->committed) {
    XidSet& commits = applied_to_ && start >= *applied_to_ ? unapplied_commits_ : commits_;
    for (const Xid xid : outcome->xids)
      commits[kCommitLog.page_of(xid.value)].set(kCommitLog.index_in_page(xid.value));
  }
  // Images alone are how a table is logged that VACUUM FULL or a bulk load has written.
  if (!changes_rows(record.type) && record.type.operation() != record_type::kFullPageImages) return;
  for (const BlockReference& block : record.blocks) {
    if (block.address.fork == Fork::main)
      changes_[block.address.relation][block.address.block] = start;
  }
}

const Unreplayed::Changes* Unreplayed::changes_to(RelFileLocator table) const {
  const auto found = changes_.find(table);
  return found != changes_.end() ? &found->second : nullptr;
}

// A page's LSN is the end of its latest record.
std::uint64_t Unreplayed::count_outdated_pages(RelFileLocator table,
                                               const storage::SurvivingFork& fork) const {
  const Changes* changes = changes_to(table);
  if (changes == nullptr) return 0;
  storage::SurvivingReader reader(fork);
  return std::ranges::count_if(*changes, [&](const auto& change) {
    return reader.read(change.first).page.lsn() <= change.second;
  });
}

}  // namespace pgpvac::row_export
