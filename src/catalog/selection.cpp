#include "catalog/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "catalog/lookup.hpp"

namespace pgpvac::catalog {
namespace {

class Selector {
 public:
  Selector(const std::vector<Database>& databases, const Scope& scope,
           const mvcc::Transactions& transactions)
      : databases_(databases),
        scope_(scope),
        transactions_(transactions),
        schemas_(schemas_named(databases, scope.selection.schemas)),
        excluded_schemas_(schemas_named(databases, scope.selection.excluded_schemas)) {
    for (const std::string& name : scope.selection.schemas) {
      if (!schemas_named(databases, {name}).empty()) continue;
      throw Error(fmt::format("there is no schema {}", name), "", suggest_schema(databases, name));
    }
  }

  std::vector<TableRef> select() {
    const Selection& selection = scope_.selection;
    // With several -d options, a table's name selects that table in each of those databases.
    const bool several = selection.databases.size() > 1;
    for (const std::uint32_t number : selection.relations)
      add_all(find_by_number(databases_, {number}, several));
    for (const std::string& name : selection.tables)
      add_all(find_by_name(databases_, name, several));
    if (selection.relations.empty() && selection.tables.empty()) {
      for (const Database& database : databases_) {
        for (const auto& [oid, relation] : database.relations) {
          if (relation.kind != Kind::toast || !relation.owner.valid()) add({&database, &relation});
        }
      }
    }
    std::stable_sort(chosen_.begin(), chosen_.end(),
                     [](const Chosen& a, const Chosen& b) { return a.age > b.age; });
    return with_toast_tables();
  }

 private:
  struct Chosen {
    TableRef ref;
    std::uint32_t age;
  };

  void add_all(std::vector<TableRef> refs) {
    std::set<const Relation*> seen;  // a damaged pg_inherits could contain a cycle
    for (std::size_t i = 0; i < refs.size(); ++i) {
      const TableRef ref = refs[i];
      if (!seen.insert(ref.table).second) continue;
      add(ref);
      for (const Oid oid : ref.table->partitions) {
        if (const Relation* partition = ref.database->find(oid))
          refs.push_back({ref.database, partition});
      }
    }
  }

  void add(TableRef ref) {
    const Relation& table = *ref.table;
    if (!table.is_heap() || table.persistence == Persistence::temporary ||
        excluded_schemas_.contains({ref.database, table.schema}) ||
        (!schemas_.empty() && !schemas_.contains({ref.database, table.schema}))) {
      return;
    }
    std::uint32_t xid_age = 0;
    std::uint32_t multi_age = 0;
    for (const Relation* part : {&table, ref.database->find(table.toast)}) {
      if (part == nullptr) continue;
      xid_age =
          std::max(xid_age, part->statistics.frozen_xid.age_at(transactions_.next_xid().xid()));
      multi_age =
          std::max(multi_age, part->statistics.min_multi.age_at(transactions_.next_multi()));
    }
    if (xid_age >= scope_.selection.min_xid_age && multi_age >= scope_.selection.min_mxid_age) {
      chosen_.push_back({ref, xid_age});
    }
  }

  // A shared catalog has a pg_class row in every database, but is listed only once. `chosen_` is
  // sorted by age, so it is listed under the database whose row has the oldest relfrozenxid.
  std::vector<TableRef> with_toast_tables() const {
    std::vector<TableRef> tables;
    std::set<std::pair<Oid, Oid>> taken;
    const auto take = [&](const Database* database, const Relation* table) {
      if (table != nullptr && table->is_heap() &&
          taken.emplace(table->locator.database, table->oid).second) {
        tables.push_back({database, table});
      }
    };
    for (const auto& [ref, age] : chosen_) {
      if (scope_.process_main) take(ref.database, ref.table);
      if (scope_.process_toast) take(ref.database, ref.database->find(ref.table->toast));
    }
    return tables;
  }

  const std::vector<Database>& databases_;
  const Scope& scope_;
  const mvcc::Transactions& transactions_;
  Schemas schemas_;
  Schemas excluded_schemas_;
  std::vector<Chosen> chosen_;
};

}  // namespace

std::vector<Database> read_selected_databases(
    const Source& source, const Selection& selection,
    const std::function<void(const Database&, const Damage&)>& on_unreadable) {
  std::vector<Database> databases;
  try {
    databases = read_databases(source);
  } catch (const Damage& damage) {
    throw Error(
        fmt::format("the list of databases cannot be read: {}", damage.what()),
        damage.block() ? fmt::format("pg_database, block {}", *damage.block()) : "pg_database",
        "Restore the cluster from a backup.");
  }
  std::set<Oid> named;
  for (const std::string& name : selection.databases)
    named.insert(find_database(databases, name).oid);
  for (Database& database : databases) {
    if (database.half_dropped || (!named.empty() && !named.contains(database.oid))) continue;
    try {
      read_relations(source, database);
    } catch (const Damage& damage) {
      on_unreadable(database, damage);
    }
  }
  return databases;
}

std::vector<TableRef> select_tables(const std::vector<Database>& databases, const Scope& scope,
                                    const mvcc::Transactions& transactions) {
  return Selector(databases, scope, transactions).select();
}

std::vector<std::string> notes_on_selection(const std::vector<Database>& databases,
                                            const Selection& selection) {
  std::vector<std::string> notes;
  for (const std::string& name : selection.excluded_schemas) {
    if (!schemas_named(databases, {name}).empty()) continue;
    notes.push_back(fmt::format(
        "--exclude-schema {} left nothing out, as no selected database has that schema. {}", name,
        suggest_schema(databases, name)));
  }
  return notes;
}

bool selects_whole_databases(const Scope& scope) {
  const Selection& selection = scope.selection;
  return selection.relations.empty() && selection.tables.empty() && selection.schemas.empty() &&
         selection.excluded_schemas.empty() && selection.min_xid_age == 0 &&
         selection.min_mxid_age == 0 && scope.process_main && scope.process_toast;
}

}  // namespace pgpvac::catalog
