#include "modes/vacuum/table_access.hpp"

namespace pgpvac::vacuum {

storage::PageReader& TableAccess::index_file(const IndexJob& index) {
  if (!index_file_ || index_file_->path() != index.path)
    index_file_.emplace(index.path, index.end, cluster_.checksums());
  return *index_file_;
}

index::Context TableAccess::index_context(const IndexJob& index) const {
  return {&cluster_.version(),
          index.end,
          cluster_.transactions.next_xid(),
          job_.oldest_xmin(),
          cluster_.support_function(*index.relation),
          &index.relation->description};
}

void TableAccess::log_conflict(Xid horizon) const {
  if (!horizon.normal() || !job_.logged() || cluster_.control().wal_level() == WalLevel::minimal)
    return;
  // The record's catalog flag also invalidates a standby's logical slots up to the horizon. No row
  // changes from the table's OldestXmin on, so a horizon there concerns only running queries.
  const bool concerns_slots = job_.decodable && horizon.precedes(job_.oldest_xmin());
  batcher_.log(conflict_record(cluster_.version(), job_.relation->locator,
                               cluster_.transactions.next_xid().widen(horizon), concerns_slots));
}

void TableAccess::report(const RelationJob& relation, const Damage& damage,
                         std::uint64_t count) const {
  problems_.add(job_.database->name, relation.relation->qualified_name(), damage, false, count);
}

void TableAccess::report_mended(const RelationJob& relation, const Damage& damage) const {
  problems_.add(job_.database->name, relation.relation->qualified_name(), damage, writes());
}

}  // namespace pgpvac::vacuum
