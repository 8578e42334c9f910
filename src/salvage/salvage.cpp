#include "salvage/salvage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "heap/page_plan.hpp"
#include "salvage/file_name.hpp"
#include "salvage/table_export.hpp"
#include "salvage/types.hpp"

namespace pgpvac::salvage {
namespace {

// What decoding needs from one database's catalogs.
struct Schema {
  catalog::Columns columns;
  std::map<Oid, catalog::Type> types;
};

// A copy made with LIKE has no generated columns, and so needs to be told what the file holds.
std::string column_list_note(const Table& table, const std::vector<catalog::Column>& columns) {
  std::string list;
  for (const catalog::Column& column : columns) {
    if (is_exported(column)) list += (list.empty() ? "" : ", ") + sql_identifier(column.name);
  }
  return fmt::format("{}{} leaves generated columns out; it holds ({}).",
                     file_stem(*table.database, *table.relation), kRowsSuffix, list);
}

class Exporter {
 public:
  Exporter(const datadir::DataDirectory& directory, mvcc::Transactions& transactions,
           Destination& destination, Result& result)
      : directory_(directory),
        transactions_(transactions),
        destination_(destination),
        result_(result) {}

  std::uint64_t export_table(const Table& table,
                             const std::function<void(BlockNumber)>& before_page) {
    ProblemTally problems(*table.database, *table.relation);
    const catalog::Source source{directory_, transactions_,
                                 [&](const Damage& damage) { problems.add(damage); }};
    const Xid oldest_xmin = transactions_.oldest_xmin(
        {table.relation->locator.database, catalog::is_catalog(*table.database, *table.relation)});
    // With no relfrozenxid to check, it also reads the pages that only a repair would open up.
    heap::PagePlanner planner({.cutoffs = {.oldest_xmin = oldest_xmin}}, transactions_);
    std::optional<TableExport> files;
    catalog::scan_pages(source, table.relation->locator, [&](BlockNumber block, PageView page) {
      before_page(block);
      const heap::PagePlan& plan = planner.plan(page);
      plan.removed.for_each([&](OffsetNumber offset) {
        if (!files) {
          files.emplace(source, *table.database, *table.relation, fields_of(source, table),
                        destination_, problems);
        }
        files->add({block, offset}, HeapTuple(page, offset), plan.group(offset).verdict);
      });
    });
    problems.append_to(result_.problems);
    return files ? files->finish() : 0;
  }

 private:
  // Damage becomes an Error here: carrying on would let the vacuum destroy the rows.
  std::vector<RowDecoder::Field> fields_of(const catalog::Source& source, const Table& table) {
    try {
      const Schema& schema = schema_of(source, *table.database);
      const std::vector<catalog::Column> columns = schema.columns.of(table.relation->oid);
      std::vector<RowDecoder::Field> fields;
      bool generated = false;
      for (const catalog::Column& column : columns) {
        fields.push_back({column, decoder_for(column.type, schema.types, directory_.version())});
        generated |= column.generated && !column.dropped;
      }
      if (generated) result_.notes.push_back(column_list_note(table, columns));
      return fields;
    } catch (const Damage& damage) {
      throw Error(fmt::format("the dead rows cannot be salvaged: {}", damage.what()),
                  table.database->name + '.' + table.relation->qualified_name(),
                  "Run --check, or leave this table out of the selection.");
    }
  }

  const Schema& schema_of(const catalog::Source& source, const catalog::Database& database) {
    if (schema_database_ != &database) {
      schema_.emplace(Schema{{source, database}, catalog::read_types(source, database)});
      schema_database_ = &database;
    }
    return *schema_;
  }

  const datadir::DataDirectory& directory_;
  mvcc::Transactions& transactions_;
  Destination& destination_;
  Result& result_;
  const catalog::Database* schema_database_ = nullptr;
  std::optional<Schema> schema_;
};

}  // namespace

std::vector<Table> tables_at_risk(std::span<const Table> vacuumed, const Selection& selection) {
  const bool named =
      !selection.relations.empty() || !selection.tables.empty() || !selection.schemas.empty();
  std::vector<Table> tables;
  std::set<RelFileLocator> seen;
  for (auto [database, relation] : vacuumed) {
    if (relation->kind == catalog::Kind::toast) relation = database->find(relation->owner);
    if (relation == nullptr || !relation->is_heap()) continue;
    if (relation->oid < catalog::kFirstUserOid && !named) continue;
    if (seen.insert(relation->locator).second) tables.push_back({database, relation});
  }
  // So that each database's catalogs are read once.
  std::ranges::stable_sort(tables, {}, [](const Table& table) { return table.database->oid; });
  return tables;
}

Result export_dead_rows(const datadir::DataDirectory& directory, mvcc::Transactions& transactions,
                        std::span<const Table> tables, const std::string& folder,
                        const PageCallback& before_page) {
  Destination destination(folder);
  for (const auto& [database, relation] : tables) {
    destination.require_free(file_stem(*database, *relation) + kRowsSuffix);
    destination.require_free(file_stem(*database, *relation) + kSideSuffix);
  }
  Result result;
  Exporter exporter(directory, transactions, destination, result);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    result.rows.push_back(
        exporter.export_table(tables[i], [&](BlockNumber block) { before_page(i, block); }));
  }
  destination.publish();
  const auto rows = std::accumulate(result.rows.begin(), result.rows.end(), std::uint64_t{0});
  result.notes.push_back(fmt::format("Dead rows salvaged into {}: {}.", folder, rows));
  return result;
}

}  // namespace pgpvac::salvage
