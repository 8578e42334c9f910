#include "catalog_writer/in_place.hpp"

#include <algorithm>

#include "catalog/rows.hpp"
#include "format/transaction_records.hpp"
#include "storage/fork_size.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac::catalog_writer {
namespace {

// `edit` changes a copy of the row's values, and returns whether that is to be written.
void edit_rows(const catalog::Source& source, commit::Batcher& batcher, RelFileLocator table,
               Oid table_oid, const std::function<bool(const HeapTuple&, MutableBytes)>& edit) {
  std::vector<std::pair<Tid, std::vector<std::byte>>> edited;
  const Version& version = source.directory.version();
  const bool names_each =
      table_oid == catalog::kPgClass && !version.invalidates_all_relations_at_once();
  std::vector<Oid> described(names_each ? 0 : 1);
  std::vector<std::byte> values;
  catalog::scan_tuples(source, table,
                       [&](Tid tid, const HeapTuple& row, const mvcc::Verdict& verdict) {
                         if (!verdict.visible() && verdict.status != mvcc::TupleStatus::inserting)
                           return;
                         values.assign(row.values().begin(), row.values().end());
                         if (!edit(row, values)) return;
                         edited.emplace_back(tid, values);
                         if (names_each) described.push_back(catalog::read_class_oid(row, version));
                       });
  if (edited.empty()) return;

  const ControlFile& control = source.directory.control();
  storage::PageReader reader(source.directory.fork_path(table, Fork::main),
                             edited.back().first.block + 1, control.has_checksums());
  for (auto row = edited.begin(); row != edited.end();) {
    const BlockNumber block = row->first.block;
    Page& page = batcher.draft();
    reader.read(block, page);
    for (; row != edited.end() && row->first.block == block; ++row) {
      const Bytes place = HeapTuple(page.view(), row->first.offset).values();
      std::copy_n(row->second.begin(), std::min(row->second.size(), place.size()),
                  page.data() + (place.data() - page.data()));
    }
    batcher.commit_draft({table}, block, full_page_images_record());
  }
  // A hot standby has the old rows in its caches.
  if (control.wal_level() == WalLevel::minimal) return;
  for (const Oid relation : described) {
    batcher.log(invalidation_record(
        table.database, table.database.valid() ? table.tablespace : Oid{}, table_oid, relation));
  }
}

}  // namespace

void edit_statistics(const catalog::Source& source, commit::Batcher& batcher,
                     const catalog::Database& database, const StatisticsEdit& edit) {
  const Version& version = source.directory.version();
  edit_rows(source, batcher, database.at(catalog::kPgClass).locator, catalog::kPgClass,
            [&](const HeapTuple& row, MutableBytes values) {
              const catalog::Statistics old = catalog::read_statistics(row, version);
              auto now = edit(database.find(catalog::read_class_oid(row, version)), old);
              if (!now) return false;
              if (!version.has_relallfrozen()) now->all_frozen = 0;
              catalog::write_statistics(values, *now, version);
              return *now != old;
            });
}

void edit_database_horizons(const catalog::Source& source, commit::Batcher& batcher,
                            const std::function<mvcc::Horizons(const catalog::Database&)>& edit) {
  const Version& version = source.directory.version();
  edit_rows(source, batcher, catalog::locate_pg_database(source), catalog::kPgDatabase,
            [&](const HeapTuple& row, MutableBytes values) {
              const catalog::Database old = catalog::read_database_row(row, version);
              if (old.half_dropped) return false;
              const mvcc::Horizons now = edit(old);
              catalog::write_database_horizons(values, now.xid, now.multi, version);
              return now.xid != old.frozen_xid || now.multi != old.min_multi;
            });
}

std::vector<RelFileLocator> edited_catalogs(const catalog::Source& source,
                                            std::span<const catalog::Database> databases) {
  std::vector<RelFileLocator> catalogs;
  for (const catalog::Database& database : databases) {
    if (const catalog::Relation* classes = database.find(catalog::kPgClass))
      catalogs.push_back(classes->locator);
  }
  if (!databases.empty()) catalogs.push_back(catalog::locate_pg_database(source));
  return catalogs;
}

// Every row that changes may lie on a page of its own.
void add_to_footprint(commit::Footprint& footprint, const catalog::Source& source,
                      std::span<const catalog::Database> databases, std::uint64_t relations) {
  for (const RelFileLocator locator : edited_catalogs(source, databases)) {
    const std::uint64_t size =
        storage::measure_fork(source.directory.fork_path(locator, Fork::main)).end.value;
    const std::uint64_t pages = std::min(size, relations + databases.size());
    footprint.add({.locator = locator, .size = size, .pages = pages});
    footprint.stop_pages += pages;
  }
}

}  // namespace pgpvac::catalog_writer
