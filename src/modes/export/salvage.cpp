#include "modes/export/salvage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "catalog/encoding.hpp"
#include "heap/page_plan.hpp"
#include "modes/export/file_name.hpp"
#include "modes/export/table_export.hpp"
#include "modes/export/types.hpp"
#include "storage/fork_size.hpp"

namespace pgpvac::row_export {
namespace {

using catalog::TableRef;

// What decoding needs from one database's catalogs.
struct Schema {
  const catalog::Database* database;
  Types types;
};

// A copy made with LIKE has no generated columns, and so needs to be told what the file holds.
std::string column_list_note(TableRef ref, const std::vector<catalog::Column>& columns) {
  const catalog::Encoding encoding(ref.database->encoding);
  std::string list;
  for (const catalog::Column& column : columns) {
    if (!is_exported(column)) continue;
    list += (list.empty() ? "" : ", ") + encoding.sql_identifier(encoding.to_utf8(column.name));
  }
  return fmt::format("{}{} leaves generated columns out; it holds ({}).", file_stem(ref),
                     kRowsSuffix, list);
}

// Shows progress, and gives the export up on a request to stop.
class Watcher {
 public:
  Watcher(const datadir::DataDirectory& directory, std::span<const TableRef> tables,
          const workers::Runtime& runtime)
      : runtime_(runtime), tables_(tables), first_pages_{0} {
    for (const TableRef& ref : tables) {
      const std::string path = directory.fork_path(ref.table->locator, Fork::main);
      first_pages_.push_back(first_pages_.back() + storage::measure_fork(path).end.value);
    }
  }

  void operator()(std::size_t table, BlockNumber block) {
    runtime_.requests.throw_if_stopping();
    if (!runtime_.on_progress || Clock::now() < next_tick_) return;
    next_tick_ = Clock::now() + std::chrono::milliseconds(100);
    const TableRef& ref = tables_[table];
    runtime_.on_progress({.table = ref.database->name + '.' + ref.table->qualified_name(),
                          .phase = "salvaging",
                          .phase_pages_done = block.value,
                          .phase_pages = first_pages_[table + 1] - first_pages_[table],
                          .tables_done = table,
                          .tables = tables_.size(),
                          .run_pages_done = first_pages_[table] + block.value,
                          .run_pages = first_pages_.back()});
  }

 private:
  using Clock = workers::Requests::Clock;

  const workers::Runtime& runtime_;
  std::span<const TableRef> tables_;
  std::vector<std::uint64_t> first_pages_;  // of each table, and after the last
  Clock::time_point next_tick_;
};

class Exporter {
 public:
  Exporter(const cluster::Cluster& cluster, workers::ProblemLog& problems, Destination& destination,
           Result& result)
      : cluster_(cluster), problems_(problems), destination_(destination), result_(result) {}

  void export_table(TableRef ref, const std::function<void(BlockNumber)>& before_page) {
    const catalog::DamageHandler report = [&](const Damage& damage) {
      problems_.add(ref.database->name, ref.table->qualified_name(),
                    {damage.code(), fmt::format("while salvaging: {}", damage.what()),
                     damage.offset(), damage.block()});
    };
    const catalog::Source source{cluster_.directory, cluster_.transactions, report};
    const Xid oldest_xmin = cluster_.transactions.oldest_xmin(
        {ref.table->locator.database, catalog::is_catalog(*ref.database, *ref.table)});
    // With no relfrozenxid to check, it also reads the pages that only a repair would open up.
    heap::PagePlanner planner({.cutoffs = {.oldest_xmin = oldest_xmin}}, cluster_.transactions);
    std::optional<TableExport> files;
    catalog::scan_pages(source, ref.table->locator, [&](BlockNumber block, PageView page) {
      before_page(block);
      const heap::PagePlan& plan = planner.plan(page);
      plan.removed.for_each([&](OffsetNumber offset) {
        if (!files) files.emplace(source, ref, fields_of(source, ref), destination_);
        files->add({block, offset}, HeapTuple(page, offset), plan.group(offset).verdict);
      });
    });
    if (files) result_.rows[ref.table] = files->finish();
  }

 private:
  // Damage becomes an Error here: carrying on would let the vacuum destroy the rows.
  std::vector<RowDecoder::Field> fields_of(const catalog::Source& source, TableRef ref) {
    try {
      const Schema& schema = schema_of(source, *ref.database);
      const std::vector<catalog::Column> columns =
          schema.types.catalog().columns_of(ref.table->oid);
      std::vector<RowDecoder::Field> fields;
      bool generated = false;
      for (const catalog::Column& column : columns) {
        fields.push_back({column, schema.types.decoder_for(column.type, column.modifier)});
        generated |= column.generated && !column.dropped;
      }
      if (generated) result_.notes.push_back(column_list_note(ref, columns));
      return fields;
    } catch (const Damage& damage) {
      throw Error(fmt::format("the dead rows cannot be salvaged: {}", damage.what()),
                  ref.database->name + '.' + ref.table->qualified_name(),
                  "Run --check, or leave this table out of the selection.");
    }
  }

  const Schema& schema_of(const catalog::Source& source, const catalog::Database& database) {
    if (!schema_ || schema_->database != &database) {
      schema_.emplace(Schema{&database, {source, database}});
    }
    return *schema_;
  }

  const cluster::Cluster& cluster_;
  workers::ProblemLog& problems_;
  Destination& destination_;
  Result& result_;
  std::optional<Schema> schema_;
};

}  // namespace

std::vector<TableRef> tables_at_risk(std::span<const TableRef> vacuumed,
                                     const Selection& selection) {
  const bool named =
      !selection.relations.empty() || !selection.tables.empty() || !selection.schemas.empty();
  std::vector<TableRef> tables;
  std::set<RelFileLocator> seen;
  for (auto [database, table] : vacuumed) {
    if (table->kind == catalog::Kind::toast) table = database->find(table->owner);
    if (table == nullptr || !table->is_heap()) continue;
    if (table->oid < catalog::kFirstUserOid && !named) continue;
    if (seen.insert(table->locator).second) tables.push_back({database, table});
  }
  // So that each database's catalogs are read once.
  std::ranges::stable_sort(tables, {}, [](TableRef ref) { return ref.database->oid; });
  return tables;
}

Result export_dead_rows(const cluster::Cluster& cluster, std::span<const TableRef> tables,
                        const std::string& folder, const workers::Runtime& runtime,
                        workers::ProblemLog& problems) {
  Watcher before_page(cluster.directory, tables, runtime);
  Destination destination(folder, cluster.directory);
  for (const TableRef ref : tables) {
    destination.require_free(file_stem(ref) + kRowsSuffix);
    destination.require_free(file_stem(ref) + kSideSuffix);
  }
  Result result;
  Exporter exporter(cluster, problems, destination, result);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    exporter.export_table(tables[i], [&](BlockNumber block) { before_page(i, block); });
  }
  destination.publish();
  result.notes.insert(result.notes.begin(),
                      result.rows.empty()
                          ? "There were no dead rows to salvage."
                          : fmt::format("The salvaged rows are in {}.", destination.folder()));
  return result;
}

}  // namespace pgpvac::row_export
