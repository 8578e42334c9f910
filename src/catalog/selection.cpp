#include "catalog/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "catalog/lookup.hpp"
#include "catalog/lookup_databases.hpp"
#include "catalog/pattern.hpp"

namespace pgpvac::catalog {
namespace {

// Those tables, their partitions, and the partitions of these.
std::vector<TableRef> with_partitions(const std::vector<TableRef>& tables) {
  std::vector<TableRef> all;
  std::set<const Relation*> seen;  // a damaged pg_inherits could contain a cycle
  const auto add = [&](const Database* database, const Relation* table) {
    if (table != nullptr && seen.insert(table).second) all.push_back({database, table});
  };
  for (const TableRef ref : tables) add(ref.database, ref.table);
  for (std::size_t done = 0; done < all.size();) {
    const TableRef ref = all[done++];
    for (const Oid oid : ref.table->partitions) add(ref.database, ref.database->find(oid));
  }
  return all;
}

// A name stands for a table with its partitions, and for the TOAST table of each.
void add_families(const std::vector<TableRef>& tables, RelationSet& into) {
  for (const TableRef ref : with_partitions(tables)) {
    into.insert(ref.table);
    if (const Relation* toast = ref.database->find(ref.table->toast)) into.insert(toast);
  }
}

class Selector {
 public:
  Selector(const std::vector<Database>& databases, const Scope& scope,
           const mvcc::Transactions& transactions)
      : databases_(databases),
        scope_(scope),
        transactions_(transactions),
        schemas_(schemas_matching(databases, scope.selection.schemas)),
        excluded_schemas_(schemas_matching(databases, scope.selection.excluded_schemas)),
        excluded_(excluded_tables(databases, scope.selection)) {
    for (const std::string& name : scope.selection.schemas) {
      if (!schemas_matching(databases, {name}).empty()) continue;
      const char* cause =
          Pattern::parse_qualified(name, 1) ? "no schema matches" : "there is no schema";
      throw Error(fmt::format("{} {}", cause, name), "", suggest_schema(databases, name));
    }
  }

  std::vector<TableRef> select() {
    const Selection& selection = scope_.selection;
    // Where -d selects several databases, a table's name selects that table in each of them.
    const bool several = !selection.databases.empty();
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

  void add_all(const std::vector<TableRef>& tables) {
    for (const TableRef ref : with_partitions(tables)) add(ref);
  }

  void add(TableRef ref) {
    const Relation& table = *ref.table;
    // In 10, a partitioned table has a TOAST table, which holds no rows but ages like any other.
    if ((!table.is_heap() && !(table.kind == Kind::partitioned_table && table.toast.valid())) ||
        table.persistence == Persistence::temporary || excluded_.contains(&table) ||
        excluded_schemas_.contains({ref.database, table.schema}) ||
        (!schemas_.empty() && !schemas_.contains({ref.database, table.schema}))) {
      return;
    }
    std::uint32_t xid_age = 0;
    std::uint32_t multi_age = 0;
    for (const Relation* part : {&table, ref.database->find(table.toast)}) {
      if (part == nullptr || !part->has_rows()) continue;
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
      if (table != nullptr && table->is_heap() && !excluded_.contains(table) &&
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
  RelationSet excluded_;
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
  const DatabaseChoice choice = choose_databases(databases, selection);
  for (Database& database : databases) {
    if (!choice.selected.contains(database.oid)) continue;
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
  std::vector<std::string> notes = notes_on_excluded_databases(databases, selection);
  for (const std::string& name : selection.excluded_schemas) {
    if (!schemas_matching(databases, {name}).empty()) continue;
    notes.push_back(fmt::format(
        "--exclude-schema {} left nothing out, as no selected database has that schema. {}", name,
        suggest_schema(databases, name)));
  }
  for (const std::string& name : selection.excluded_tables) {
    if (!tables_matching(databases, name).empty()) continue;
    notes.push_back(fmt::format(
        "--exclude-table {} left nothing out, as no selected database has such a table. {}", name,
        suggest_table(databases, name)));
  }
  const RelationSet excluded = excluded_tables(databases, selection);
  for (const std::string& name : selection.tables) {
    const auto is_excluded = [&](TableRef ref) { return excluded.contains(ref.table); };
    if (!excluded.empty() && std::ranges::any_of(relations_named(databases, name), is_excluded))
      notes.push_back(fmt::format("Table {} is left out, as --exclude-table wins over -t.", name));
  }
  return notes;
}

RelationSet named_tables(const std::vector<Database>& databases, const Selection& selection) {
  RelationSet named;
  for (const std::uint32_t number : selection.relations)
    add_families(relations_numbered(databases, {number}), named);
  for (const std::string& name : selection.tables)
    add_families(relations_named(databases, name), named);
  return named;
}

RelationSet excluded_tables(const std::vector<Database>& databases, const Selection& selection) {
  RelationSet excluded;
  for (const std::string& name : selection.excluded_tables)
    add_families(tables_matching(databases, name), excluded);
  return excluded;
}

bool asks_for_groups_of_catalogs(const Selection& selection) {
  const auto is_aimed = [](const std::vector<Pattern>& parts) {
    return parts.front().begins_with("pg_") || parts.front().begins_with("information_schema");
  };
  return std::ranges::any_of(selection.schemas,
                             [&](const std::string& text) {
                               const auto parts = Pattern::parse_qualified(text, 1);
                               return !parts || is_aimed(*parts);
                             }) ||
         std::ranges::any_of(selection.tables, [&](const std::string& text) {
           const auto parts = Pattern::parse_qualified(text, 2);
           return parts && is_aimed(*parts);
         });
}

bool selects_every_database(const Selection& selection) {
  return selection.databases.empty() && selection.excluded_databases.empty();
}

bool selects_whole_databases(const Scope& scope) {
  const Selection& selection = scope.selection;
  return selection.relations.empty() && selection.tables.empty() && selection.schemas.empty() &&
         selection.excluded_schemas.empty() && selection.excluded_tables.empty() &&
         selection.min_xid_age == 0 && selection.min_mxid_age == 0 && scope.process_main &&
         scope.process_toast;
}

}  // namespace pgpvac::catalog
