#include "modes/vacuum/blockers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "catalog/encoding.hpp"

namespace pgpvac::vacuum {
namespace {

// The least value of autovacuum_freeze_max_age. No server minds an XID that is younger.
constexpr std::uint32_t kHarmlessAge = 100'000;

// Even a young one is listed, because it keeps its locks until somebody ends it.
Blocker prepared_blocker(const PreparedTransaction& prepared,
                         const std::vector<catalog::Database>& databases, Xid next) {
  const auto database = std::ranges::find(databases, prepared.database, &catalog::Database::oid);
  const bool known = database != databases.end();
  const catalog::Encoding encoding(known ? database->encoding : 0);
  const std::string name = encoding.to_utf8(prepared.name);
  return {"prepared_transaction", name, known ? database->name : "", prepared.xid.age_at(next),
          fmt::format("ROLLBACK PREPARED {}; -- or COMMIT PREPARED: ask its transaction manager",
                      encoding.sql_literal(name))};
}

// A slot in good health is always a few transactions behind, and keeps a few catalog rows.
std::optional<Blocker> slot_blocker(const ReplicationSlot& slot, std::span<const Xid> holding,
                                    Xid next) {
  const auto age_of = [&](Xid xid) { return xid.normal() ? xid.age_at(next) : 0; };
  const std::uint32_t age = std::max(age_of(slot.xmin), age_of(slot.catalog_xmin));
  const bool keeps_user_rows = std::ranges::any_of(
      holding, [&](Xid horizon) { return horizon == slot.xmin || horizon == slot.catalog_xmin; });
  if (age < kHarmlessAge && !keeps_user_rows) return std::nullopt;
  return Blocker{"replication_slot", slot.name, "", age,
                 fmt::format("SELECT pg_drop_replication_slot({}); -- only if its {} is gone for "
                             "good: otherwise let that catch up",
                             sql_literal(slot.name), slot.logical ? "consumer" : "standby")};
}

std::optional<Blocker> table_blocker(const catalog::Database& database,
                                     const catalog::Relation& table, Xid next) {
  if (!table.has_rows() || table.kind == catalog::Kind::toast ||
      !table.statistics.frozen_xid.normal())
    return std::nullopt;
  const bool orphaned = table.persistence == catalog::Persistence::temporary;
  if (!orphaned && table.is_heap()) return std::nullopt;
  const catalog::Encoding encoding(database.encoding);
  return Blocker{
      orphaned ? "orphaned_temporary_table" : "other_access_method", table.qualified_name(),
      database.name, table.statistics.frozen_xid.age_at(next),
      fmt::format("{} {}.{};", orphaned ? "DROP TABLE" : "VACUUM (FREEZE)",
                  encoding.sql_identifier(table.schema), encoding.sql_identifier(table.name))};
}

}  // namespace

std::vector<Xid> holding_horizons(const Plan& plan, const Tallies& tallies) {
  std::vector<Xid> horizons;
  for (const TableJob& job : plan.tables) {
    if (job.relation->oid >= catalog::kFirstUserOid && tallies.of(job).heap.not_removable > 0)
      horizons.push_back(job.oldest_xmin());
  }
  return horizons;
}

std::vector<Blocker> find_blockers(const cluster::Cluster& cluster, std::span<const Xid> holding) {
  const mvcc::Transactions& transactions = cluster.transactions;
  const Xid next = transactions.next_xid().xid();
  std::vector<Blocker> blockers;
  for (const PreparedTransaction& prepared : transactions.prepared())
    blockers.push_back(prepared_blocker(prepared, cluster.databases, next));
  for (const ReplicationSlot& slot : transactions.slots()) {
    if (auto blocker = slot_blocker(slot, holding, next)) blockers.push_back(std::move(*blocker));
  }
  for (const catalog::Database& database : cluster.databases) {
    for (const auto& [oid, relation] : database.relations) {
      if (auto blocker = table_blocker(database, relation, next))
        blockers.push_back(std::move(*blocker));
    }
  }
  std::stable_sort(blockers.begin(), blockers.end(),
                   [](const Blocker& a, const Blocker& b) { return a.xid_age > b.xid_age; });
  return blockers;
}

}  // namespace pgpvac::vacuum
