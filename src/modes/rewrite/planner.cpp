#include "modes/rewrite/planner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.hpp"
#include "catalog/encoding.hpp"
#include "catalog_writer/class_rows.hpp"
#include "storage/fork_size.hpp"

namespace pgpvac::rewrite {
namespace {

using catalog::Relation;

constexpr Oid kPgLargeObject{2613};  // LargeObjectRelationId, pg_largeobject_d.h

std::vector<catalog::Column> columns_of(const catalog::Columns& columns, const Relation& relation) {
  std::vector<catalog::Column> found = columns.of(relation.oid);
  if (found.size() == relation.column_count) return found;
  throw Damage(ProblemCode::catalog,
               fmt::format("pg_class gives it {} columns, and pg_attribute {}",
                           relation.column_count, found.size()));
}

// The OIDs are those of pg_type_d.h and pg_collation_d.h. These three collations are always
// deterministic, which means that they call two strings equal only if their bytes are.
index::Comparison comparison_of(const Relation& index, const catalog::Column& column) {
  constexpr std::array kStringTypes{Oid{25}, Oid{1042}, Oid{1043}};  // text, bpchar and varchar
  constexpr std::array kCollations{Oid{100}, Oid{950}, Oid{951}};    // default, C and POSIX
  constexpr Oid kNumeric{1700};
  if (!index.has_built_in_classes) return index::Comparison::unknown;
  if (column.type == kNumeric) return index::Comparison::numeric;
  const bool is_plain_string = std::ranges::count(kStringTypes, column.type) *
                                   std::ranges::count(kCollations, column.collation) >
                               0;
  const bool is_scalar = column.layout.length > 0 && !column.collation.valid();
  return is_scalar || is_plain_string ? index::Comparison::by_bytes : index::Comparison::unknown;
}

}  // namespace

const Planner::DatabaseFacts& Planner::facts_of(const catalog::Database& database) {
  const auto [entry, is_new] = databases_.try_emplace(database.oid);
  DatabaseFacts& facts = entry->second;
  if (!is_new) return facts;
  try {
    facts.columns.emplace(cluster_.source(), database);
    // Only an estimate meets a cluster with unreplayed WAL, whose indexes may be half written.
    if (!cluster_.unreplayed_from)
      catalog_writer::require_updatable_classes(cluster_.source(), database);
  } catch (const Damage& damage) {
    facts.obstacle = facts.columns ? damage.what()
                                   : fmt::format("pg_attribute cannot be read: {}", damage.what());
  }
  if (cluster_.transactions.check_log_end())
    facts.obstacle = "the commit log lacks the page for the next transaction";
  if (cluster_.transactions.lock_holder(database.oid, catalog::kPgClass, LockMode::share) !=
      nullptr)
    facts.obstacle = "a prepared transaction holds a lock on pg_class";
  return facts;
}

Part Planner::measure(const catalog::Database& database, const Relation& relation) const {
  catalog::require_own_file(database, relation);
  Part part{.relation = &relation,
            .locator = relation.locator,
            .path = cluster_.directory.fork_path(relation.locator, Fork::main)};
  const auto size_of = [&](Fork fork) {
    const std::string path = datadir::fork_path(part.path, fork);
    const storage::ForkSize size = storage::measure_fork(path);
    if (size.damage) throw Damage(*size.damage);
    const bool is_needed = fork == Fork::main || fork == Fork::init;
    if (is_needed && !size.exists) throw Damage(ProblemCode::file_missing, path + " is missing");
    return size.end.value;
  };
  part.end = {size_of(Fork::main)};
  part.map_pages = size_of(Fork::free_space_map) + size_of(Fork::visibility_map);
  if (!part.is_logged()) part.init_pages = size_of(Fork::init);
  return part;
}

Part Planner::heap_part(const TableJob& job, const catalog::Columns& columns,
                        const Relation& table) const {
  Part part = measure(*job.database, table);
  part.heap = job.parts.size();
  part.is_replaced = !only_indexes_;
  part.fillfactor = table.fillfactor().value_or(100);
  part.rules = {.cutoffs = cluster_.cutoffs_of(*job.database, table)};
  part.keeps_no_old_versions =
      part.rules.cutoffs.oldest_xmin == cluster_.transactions.next_xid().xid();
  part.columns = heap::TableColumns(columns_of(columns, table));
  return part;
}

Part Planner::index_part(const TableJob& job, const catalog::Columns& columns,
                         const Relation& index, std::size_t heap) const {
  Part part = measure(*job.database, index);
  part.heap = heap;
  part.method = index::find_access_method(index.handler);
  part.definition = {
      .key_columns = index.key_column_count,
      .unique = index.is_unique,
      .fillfactor = index.fillfactor(),
      .deduplicates = parse_boolean(index.option("deduplicate_items")).value_or(true)};
  for (const catalog::Column& column : columns_of(columns, index)) {
    part.definition.columns.push_back(column.layout);
    part.definition.comparisons.push_back(comparison_of(index, column));
  }
  if (index.key_column_count == 0 || index.key_column_count > index.column_count)
    throw Damage(ProblemCode::catalog, "pg_index gives it an impossible number of key columns");
  return part;
}

// A prepared transaction's predicate locks name pages and tuples, which are about to move.
std::string Planner::obstacle_in(const TableJob& job, const Relation& relation) const {
  const mvcc::Transactions& transactions = cluster_.transactions;
  const Oid database = relation.locator.database;
  if (const auto* holder = transactions.lock_holder(database, relation.oid, LockMode::any)) {
    return fmt::format("prepared transaction \"{}\" holds a lock on it",
                       catalog::Encoding(job.database->encoding).to_utf8(holder->name));
  }
  if (transactions.is_predicate_locked(database, relation.oid))
    return "a prepared serializable transaction has read it";
  if (relation.has_locked_row)
    return "a prepared transaction has locked or changed its row in pg_class";
  if (relation.is_mapped != job.table->is_mapped)
    return "only some of its relations are in pg_filenode.map";
  return {};
}

std::string Planner::obstacle_of(const TableJob& job) const {
  for (const Part& part : job.parts) {
    if (std::string obstacle = obstacle_in(job, *part.relation); !obstacle.empty()) return obstacle;
  }
  // The server reaches a TOAST table under its owner's lock.
  if (const Relation* owner = job.database->find(job.table->owner)) {
    if (std::string obstacle = obstacle_in(job, *owner); !obstacle.empty()) return obstacle;
  }
  // Decoding finds out which command wrote a catalog row by its file and TID. The server logs a
  // mapping for the rows that it moves, and this tool does not. Decoding never reads large objects.
  if (only_indexes_ || !job.decodable || job.table->oid == kPgLargeObject) return {};
  for (const ReplicationSlot& slot : cluster_.transactions.slots()) {
    if (slot.catalog_xmin.valid())
      return fmt::format("it is a catalog that replication slot \"{}\" may read", slot.name);
  }
  // A standby's logical slot may be unknown here. The swap's conflict record invalidates it if it
  // needs a row that is removed or frozen, but says nothing of the rows that are held back.
  const Xid next_xid = cluster_.control().checkpoint().next_xid.xid();
  if (cluster_.version().records_flag_catalog_relations() &&
      job.parts.front().rules.cutoffs.oldest_xmin.precedes(next_xid)) {
    return "it is a catalog that a standby may decode from, and a prepared transaction or a "
           "replication slot holds its rows back";
  }
  return {};
}

TableJob Planner::plan(catalog::TableRef ref) {
  const catalog::Database& database = *ref.database;
  const DatabaseFacts& facts = facts_of(database);
  TableJob job{.database = &database,
               .table = ref.table,
               .obstacle = facts.obstacle,
               .decodable = catalog::is_catalog(database, *ref.table) &&
                            cluster_.control().wal_level() == WalLevel::logical,
               .last_record = cluster_.control().checkpoint_lsn()};
  if (!facts.columns) return job;
  const Relation* at_hand = ref.table;
  try {
    const Relation* toast = ref.table->toast.valid() ? &database.at(ref.table->toast) : nullptr;
    for (const Relation* table : {ref.table, toast}) {
      if (table == nullptr) continue;
      at_hand = table;
      const std::size_t heap = job.parts.size();
      job.parts.push_back(heap_part(job, *facts.columns, *table));
      for (const Oid oid : table->indexes) {
        at_hand = &database.at(oid);
        const index::AccessMethod* method =
            index::find_access_method(at_hand->handler, at_hand->description);
        const bool is_known = method != nullptr && method->rewriter != nullptr;
        if (only_indexes_ && !(is_known && method->traits.repacks)) continue;
        if (is_known) {
          job.parts.push_back(index_part(job, *facts.columns, *at_hand, heap));
        } else if (const std::string obstacle =
                       index::obstacle_in(at_hand->handler, at_hand->description);
                   !obstacle.empty()) {
          job.obstacle = fmt::format("its index {} is left alone, as {}", at_hand->name, obstacle);
        } else {
          job.obstacle = fmt::format("its index {} has the method {}, which is not built in",
                                     at_hand->name, at_hand->method_name);
        }
      }
    }
    if (job.obstacle.empty()) job.obstacle = obstacle_of(job);
  } catch (const Damage& damage) {
    report_damage(problems_, job, *at_hand, damage);
    job.status = TableJob::Status::damaged;
  }
  return job;
}

void report_damage(workers::ProblemLog& problems, const TableJob& job, const Relation& relation,
                   const Damage& damage) {
  const std::string advice =
      damage.code() == ProblemCode::rewrite_skipped
          ? ""
          : fmt::format("{} is not rewritten, as its files are the evidence. {}",
                        job.table->qualified_name(), problem_kind(damage.code()).advice);
  problems.add(job.database->name, relation.qualified_name(), damage, false, 1, advice);
}

std::string sql_instead(const TableJob& job, bool only_indexes) {
  const catalog::Encoding encoding(job.database->encoding);
  return fmt::format("{} {}.{};", only_indexes ? "REINDEX TABLE" : "VACUUM (FULL)",
                     encoding.sql_identifier(job.table->schema),
                     encoding.sql_identifier(job.table->name));
}

}  // namespace pgpvac::rewrite
