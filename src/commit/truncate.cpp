#include "commit/truncate.hpp"

#include <algorithm>
#include <ctime>

#include "commit/transaction.hpp"

namespace pgpvac::commit {
namespace {

// A standby holds a transaction's locks until it replays the abort. This many fit easily even in a
// small lock table.
constexpr std::size_t kLocksPerTransaction = 32;

// One transaction takes the AccessExclusiveLocks that keep readers on a standby out of these
// tables. It then aborts, which releases them; a truncation is not undone by that.
void log_truncations(Session& session, Batcher& batcher, std::span<const TableTruncation> tables) {
  std::optional<Transaction> transaction;
  for (const TableTruncation& table : tables) {
    if (truncation_needs_xid(session.directory().control(), session.policy().wal, table.logged)) {
      if (!transaction) transaction.emplace(session, batcher);
      transaction->lock(table.relation.database, table.oid);
    }
    if (table.logged) batcher.log(truncate_record(table.relation, table.new_end));
  }
  if (transaction) transaction->abort();
}

}  // namespace

bool truncation_needs_xid(const ControlFile& control, bool wal, bool logged) {
  return wal && logged && control.wal_level() != WalLevel::minimal;
}

void truncate_tables(Session& session, Batcher& batcher, std::span<const TableTruncation> tables) {
  if (tables.empty()) return;
  std::vector<Truncation> files;
  for (const TableTruncation& table : tables) files.push_back({table.relation, table.new_end});
  const auto log_and_truncate = [&] {
    for (std::size_t first = 0; first < tables.size(); first += kLocksPerTransaction) {
      log_truncations(session, batcher,
                      tables.subspan(first, std::min(kLocksPerTransaction, tables.size() - first)));
    }
    batcher.flush();  // the records must be durable before any file shrinks
    session.storage_manager().truncate(files);
  };
  session.change_files([&] { batcher.without_checkpoint(log_and_truncate); });
}

}  // namespace pgpvac::commit
