#include "vacuum/blockers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace pgpvac::vacuum {
namespace {

std::optional<Blocker> table_blocker(const catalog::Database& database,
                                     const catalog::Relation& table, Xid next) {
  if (!table.has_rows() || table.kind == catalog::Kind::toast ||
      !table.statistics.frozen_xid.normal())
    return std::nullopt;
  const bool orphaned = table.persistence == catalog::Persistence::temporary;
  if (!orphaned && table.is_heap()) return std::nullopt;
  return Blocker{orphaned ? "orphaned_temporary_table" : "other_access_method",
                 table.qualified_name(), database.name, table.statistics.frozen_xid.age_at(next),
                 fmt::format("{} {}.{};", orphaned ? "DROP TABLE" : "VACUUM (FREEZE)",
                             sql_identifier(table.schema), sql_identifier(table.name))};
}

}  // namespace

std::vector<Blocker> find_blockers(const std::vector<catalog::Database>& databases,
                                   const mvcc::Transactions& transactions) {
  const Xid next = transactions.next_xid().xid();
  std::vector<Blocker> blockers;
  for (const mvcc::PreparedTransaction& prepared : transactions.prepared()) {
    const auto database =
        std::find_if(databases.begin(), databases.end(),
                     [&](const catalog::Database& each) { return each.oid == prepared.database; });
    blockers.push_back(
        {"prepared_transaction", prepared.name, database != databases.end() ? database->name : "",
         prepared.xid.age_at(next),
         fmt::format("ROLLBACK PREPARED {}; -- or COMMIT PREPARED", sql_literal(prepared.name))});
  }
  for (const mvcc::Slot& slot : transactions.slots()) {
    if (!slot.xmin.normal() && !slot.catalog_xmin.normal()) continue;
    const auto age = [&](Xid xid) { return xid.normal() ? xid.age_at(next) : 0; };
    blockers.push_back(
        {"replication_slot", slot.name, "", std::max(age(slot.xmin), age(slot.catalog_xmin)),
         fmt::format("SELECT pg_drop_replication_slot({});", sql_literal(slot.name))});
  }
  for (const catalog::Database& database : databases) {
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
