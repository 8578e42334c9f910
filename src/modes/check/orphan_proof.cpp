#include "modes/check/orphan_proof.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/file.hpp"
#include "catalog/rows.hpp"
#include "datadir/standby.hpp"

namespace pgpvac::check {
namespace {

// Whether the damage is confined to one of the user's relations, and so says nothing against the
// catalogs, the commit log or pg_control. A missing file is not: the orphan may be that file.
bool is_local(const workers::Finding& finding) {
  using enum ProblemCode;
  constexpr std::array kLocal{page_checksum,
                              page_header,
                              line_pointer,
                              tuple_header,
                              tuple_data,
                              hot_chain,
                              toast_value,
                              visibility_map,
                              free_space_map,
                              index_page,
                              index_structure,
                              index_entry_dangling,
                              xid_before_relfrozenxid,
                              multixact_before_relminmxid};
  return !finding.relation.empty() && !finding.relation.starts_with("pg_catalog.") &&
         std::ranges::count(kLocal, finding.code) > 0;
}

// Visits the first OID columns of each row that is, or may yet become, visible.
template <std::size_t kCount, typename Visit>
void scan_leading_oids(const cluster::Cluster& cluster, RelFileLocator table, Visit visit) {
  using Oids = std::array<Oid, kCount>;
  catalog::scan_tuples(cluster.source(), table,
                       [&](Tid, const HeapTuple& row, const mvcc::Verdict& verdict) {
                         if (verdict.removable()) return;
                         if (row.values().size() < sizeof(Oids))
                           throw Damage(ProblemCode::catalog, "a catalog row is too short");
                         visit(load<Oids>(row.values().data()));
                       });
}

// Every relation with files has rows in pg_attribute, and every one of a user's in pg_depend.
void require_no_lost_relation(const cluster::Cluster& cluster, const catalog::Database& database,
                              const std::set<Oid>& relations) {
  constexpr Oid kPgDepend{2608};  // DependRelationId, pg_depend_d.h
  const auto require = [&](const char* witness, Oid relation) {
    if (relations.contains(relation)) return;
    throw Damage(ProblemCode::catalog, fmt::format("{} knows relation {}, and pg_class does not",
                                                   witness, relation.value));
  };
  scan_leading_oids<1>(cluster, database.at(pg_catalog::kAttribute.oid).locator,
                       [&](auto attrelid) { require("pg_attribute", attrelid[0]); });
  scan_leading_oids<5>(cluster, database.at(kPgDepend).locator, [&](auto columns) {
    const auto [classid, objid, objsubid, refclassid, refobjid] = columns;
    if (classid == catalog::kPgClass) require("pg_depend", objid);
    if (refclassid == catalog::kPgClass) require("pg_depend", refobjid);
  });
  for (const auto& [oid, relation] : database.relations) {
    if (relation.toast.valid()) require("a table's reltoastrelid", relation.toast);
  }
}

// An extension's table access method decides by itself which files a table has.
void require_only_heaps(const catalog::Database& database) {
  for (const auto& [oid, relation] : database.relations) {
    if (!relation.has_rows() || relation.is_heap()) continue;
    throw Damage(ProblemCode::catalog,
                 fmt::format("{} has the access method {}, which may keep files of its own",
                             relation.qualified_name(), relation.method_name));
  }
}

void add_prepared_files(const cluster::Cluster& cluster, Oid database, std::set<Oid>& numbers) {
  for (const PreparedTransaction& transaction : cluster.transactions.prepared()) {
    for (const RelFileLocator file : transaction.files) {
      if (file.database == database) numbers.insert(file.file_number);
    }
  }
}

}  // namespace

std::optional<std::string> doubt_about_cluster(const cluster::Cluster& cluster,
                                               std::span<const workers::Finding> damage) {
  const datadir::DataDirectory& directory = cluster.directory;
  if (cluster.unreplayed_from || datadir::is_follower(directory))
    return "WAL that is not replayed yet may give them a relation";
  if (directory.control_is_guessed()) return "pg_control is lost";
  const auto serious = std::ranges::find_if_not(damage, is_local);
  if (serious == damage.end()) return std::nullopt;
  return fmt::format("damage ({}) may be why no catalog names them; mend it, and check again",
                     problem_kind(serious->code).name);
}

FileNumbers file_numbers_of(const cluster::Cluster& cluster, const catalog::Database& database) {
  require_only_heaps(database);
  FileNumbers numbers{catalog::read_mapper(cluster.source(), database.tablespace, database.oid)};
  std::set<Oid> relations;
  catalog::scan_tuples(cluster.source(), database.at(catalog::kPgClass).locator,
                       [&](Tid, const HeapTuple& row, const mvcc::Verdict& verdict) {
                         if (verdict.removable()) return;
                         const catalog::Relation relation =
                             catalog::read_class_row(row, cluster.version()).relation;
                         numbers.in_use.insert(relation.locator.file_number);
                         relations.insert(relation.oid);
                       });
  require_no_lost_relation(cluster, database, relations);
  add_prepared_files(cluster, database.oid, numbers.in_use);
  return numbers;
}

// All shared catalogs are mapped.
FileNumbers shared_file_numbers(const cluster::Cluster& cluster) {
  FileNumbers numbers{catalog::read_mapper(cluster.source(), kGlobalTablespace, {})};
  add_prepared_files(cluster, {}, numbers.in_use);
  return numbers;
}

std::set<Oid> databases_in_use(const cluster::Cluster& cluster) {
  constexpr Oid kPgShdepend{1214};  // SharedDependRelationId, pg_shdepend_d.h
  const RelationMapper mapper = catalog::read_mapper(cluster.source(), kGlobalTablespace, {});
  const auto shared = [&](Oid catalog) {
    return RelFileLocator{kGlobalTablespace, {}, mapper.file_number(catalog)};
  };
  std::set<Oid> databases;
  scan_leading_oids<1>(cluster, shared(catalog::kPgDatabase),
                       [&](auto oid) { databases.insert(oid[0]); });
  // Their first columns are dbid and setdatabase, which are zero for a row about no database.
  for (const Oid witness : {kPgShdepend, pg_catalog::kDbRoleSetting.oid}) {
    scan_leading_oids<1>(cluster, shared(witness), [&](auto database) {
      if (!database[0].valid() || databases.contains(database[0])) return;
      throw Damage(ProblemCode::catalog,
                   fmt::format("other catalogs know database {}, and pg_database does not",
                               database[0].value));
    });
  }
  for (const PreparedTransaction& transaction : cluster.transactions.prepared())
    databases.insert(transaction.database);
  return databases;
}

}  // namespace pgpvac::check
