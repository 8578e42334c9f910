#include "modes/export/export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "catalog/encoding.hpp"
#include "datadir/standby.hpp"
#include "modes/export/account.hpp"
#include "modes/export/column_trial.hpp"
#include "modes/export/engine.hpp"
#include "modes/export/file_name.hpp"
#include "modes/export/sql/column_list.hpp"
#include "modes/export/sql/script.hpp"

namespace pgpvac::row_export {
namespace {

using catalog::TableRef;

constexpr Oid kLargeObjectCatalog{2613};  // LargeObjectRelationId, pg_largeobject_d.h

bool picks_tables(const Selection& selection) {
  return !selection.relations.empty() || !selection.tables.empty() || !selection.schemas.empty();
}

// The tables that hold the rows of the `selected` ones: a TOAST table stands for its owner. System
// catalogs count only if the selection asks for them. Those of a database come together.
std::vector<TableRef> tables_with_rows(const cluster::Cluster& cluster,
                                       std::span<const TableRef> selected,
                                       const Selection& selection) {
  const catalog::RelationSet named = catalog::named_tables(cluster.databases, selection);
  const bool takes_catalogs = catalog::asks_for_groups_of_catalogs(selection);
  std::vector<TableRef> tables;
  std::set<std::pair<Oid, Oid>> seen;
  for (auto [database, table] : selected) {
    const bool is_asked_for = takes_catalogs || named.contains(table);
    if (table->kind == catalog::Kind::toast) table = database->find(table->owner);
    if (table == nullptr || !table->is_heap()) continue;
    if (table->oid < catalog::kFirstUserOid && !is_asked_for) continue;
    if (seen.emplace(table->locator.database, table->oid).second)
      tables.push_back({database, table});
  }
  return tables;
}

// A copy made with LIKE has no generated columns, and so needs to be told what the file holds.
std::optional<std::string> column_list_note(const TableJob& job) {
  const catalog::Encoding encoding(job.ref.database->encoding);
  std::string list;
  bool has_generated = false;
  for (const Field& field : job.fields) {
    has_generated |= field.column.generated && !field.column.dropped;
    if (!is_exported(field.column)) continue;
    list +=
        (list.empty() ? "" : ", ") + encoding.sql_identifier(encoding.to_utf8(field.column.name));
  }
  if (!has_generated) return std::nullopt;
  return fmt::format("{}{} leaves generated columns out; it holds ({}).", file_stem(job.ref),
                     kRowsSuffix, list);
}

std::vector<Field> fields_in_catalog(const Types& types, const catalog::Relation& table) {
  std::vector<Field> fields = types.fields_of(table);
  // A table that was revived without pg_class has no row to say how many there are.
  if (fields.size() < table.column_count || (fields.empty() && table.row.offset == 0))
    throw Damage(ProblemCode::catalog, "pg_attribute has lost its columns");
  // An extension's table gets its rows by INSERT, which makes new OIDs.
  if (table.has_oids && types.catalog().extension_of_relation(table.oid) == nullptr) {
    constexpr Oid kOidType{26};  // OIDOID, pg_type_d.h
    fields.push_back(
        {{.name = "oid", .type = kOidType, .layout = {4, 4}, .is_in_header = true}, {}});
  }
  return fields;
}

// Only the catalog knows what a column holds in rows that are older than the column.
std::vector<Field> given_fields(const std::string& columns, const Types& types,
                                const catalog::Relation& table) {
  std::vector<Field> fields = parse_columns(columns, types);
  try {
    const std::vector<Field> known = types.fields_of(table);
    for (std::size_t i = 0; i < std::min(fields.size(), known.size()); ++i) {
      if (fields[i].column.type == known[i].column.type)
        fields[i].column.missing_value = known[i].column.missing_value;
    }
  } catch (const Damage&) {
    // That is what --columns is for.
  }
  return fields;
}

class ClusterExport {
 public:
  ClusterExport(ClusterReader& reader, std::vector<TableRef> tables, const Request& request,
                const workers::Runtime& runtime, workers::ProblemLog& problems)
      : reader_(reader),
        request_(request),
        destination_({request.folder, request.flag(), &reader.cluster().directory, request.sync},
                     plan(std::move(tables))),
        means_{request, &reader.cluster(), reader.outcomes(), destination_,
               runtime, problems,          raw_values_},
        engine_(means_, jobs_),
        account_(means_, &reader, result_) {}

  Result run(std::span<const StrayFile> strays) {
    for (const DatabaseJobs& part : databases_)
      export_database(std::span(jobs_).subspan(part.first, part.count), part.script_file);
    account_.add_strays(strays);
    account_.finish();
    means_.runtime.requests.throw_if_stopping();
    destination_.publish();
    result_.folder = destination_.folder();
    return std::move(result_);
  }

 private:
  struct DatabaseJobs {
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t script_file = 0;  // of an export
  };

  // Fills in the jobs, and returns the names of their files.
  std::vector<std::string> plan(std::vector<TableRef> tables) {
    if (!request_.columns.empty() && tables.size() != 1) {
      throw Error(fmt::format("--columns describes one table, but {} are selected", tables.size()),
                  "", "Select one with -d and -t. Of a partitioned table, name a partition.");
    }
    std::ranges::sort(tables, {},
                      [](TableRef ref) { return std::pair(ref.database->oid, ref.table->oid); });
    std::vector<std::string> names;
    std::set<std::string> stems;
    for (const TableRef ref : tables) {
      if (jobs_.empty() || jobs_.back().ref.database != ref.database) {
        databases_.push_back({jobs_.size(), 0, names.size()});
        if (!request_.is_salvage()) names.push_back(script_name(*ref.database));
      }
      ++databases_.back().count;
      jobs_.push_back(make_job(ref, names.size()));
      // Only damaged catalogs give two tables one name.
      std::string stem = file_stem(ref);
      if (!stems.insert(stem).second) stem += fmt::format("~{}", ref.table->oid.value);
      names.push_back(stem + kRowsSuffix);
      names.push_back(stem + kSideSuffix);
    }
    return names;
  }

  TableJob make_job(TableRef ref, std::size_t rows_file) {
    TableJob job{.ref = ref,
                 .database = ref.database->name,
                 .relation = ref.table->qualified_name(),
                 .rows_file = rows_file,
                 .heap = reader_.find(ref.table->locator),
                 .toast_oid = ref.table->toast,
                 .unreplayed = reader_.outcomes().unreplayed().changes_to(ref.table->locator)};
    if (job.toast_oid.valid()) job.toast = reader_.find(toast_locator(ref));
    return job;
  }

  // One that pg_class has lost is in the file of its own OID, unless the table was rewritten.
  static RelFileLocator toast_locator(TableRef ref) {
    if (const catalog::Relation* toast = ref.database->find(ref.table->toast))
      return toast->locator;
    return {ref.table->locator.tablespace, ref.table->locator.database, ref.table->toast};
  }

  // Types and columns are in memory for one database at a time.
  void export_database(std::span<TableJob> jobs, std::size_t script_file) {
    const catalog::Database& database = *jobs.front().ref.database;
    const catalog::Source source = reader_.source([&](const Damage& damage) {
      report_catalog_damage(means_.problems, database.name, damage);
    });
    const Types types(source, database);
    std::vector<const TableJob*> readable;
    for (TableJob& job : jobs) {
      find_columns(job, types);
      if (!job.why_no_columns || request_.precedes_changes) {
        readable.push_back(&job);
      } else {
        account_.add_skipped_table(job);
      }
    }
    write_tables(readable, source);
    if (!request_.is_salvage() && !readable.empty()) write_script(readable, types, script_file);
    for (TableJob& job : jobs) job.fields = std::vector<Field>();
  }

  void find_columns(TableJob& job, const Types& types) const {
    try {
      job.fields = request_.columns.empty() ? fields_in_catalog(types, *job.ref.table)
                                            : given_fields(request_.columns, types, *job.ref.table);
    } catch (const Damage& damage) {
      job.why_no_columns = damage.what();
    }
    if (!request_.columns.empty()) require_fitting_columns(job, request_);
  }

  void write_tables(std::span<const TableJob* const> jobs, const catalog::Source& source) {
    std::optional<deep::Search> search;
    if (request_.deep) {
      std::vector<deep::Target> targets;
      for (const TableJob* job : jobs) {
        targets.push_back({job->ref.table->locator,
                           job->toast ? std::optional(toast_locator(job->ref)) : std::nullopt,
                           job->layouts()});
      }
      search.emplace(source, std::move(targets), destination_.folder(), [this] { engine_.poll(); });
    }
    const std::vector<Tally> tallies = engine_.run(jobs, search ? &*search : nullptr);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      account_.add_table(*jobs[i], tallies[i]);
      if (!request_.is_salvage() || tallies[i].rows == 0) continue;
      if (const auto note = column_list_note(*jobs[i])) result_.notes.push_back(*note);
    }
    if (search) add_notes(search->notes());
  }

  void write_script(std::span<const TableJob* const> jobs, const Types& types, std::size_t file) {
    std::vector<ScriptTable> tables;
    for (const TableJob* job : jobs) {
      const catalog::Relation& table = *job->ref.table;
      tables.push_back(
          {table.oid, table.schema, table.name, job->fields, destination_.name(job->rows_file)});
    }
    const Script script = make_script(types, tables);
    destination_.write(destination_.open(file), 0, script.text);
    result_.scripts.push_back(destination_.name(file));
    add_notes(script.notes);
  }

  void add_notes(std::span<const std::string> notes) {
    for (const std::string& note : notes) {
      if (std::ranges::count(result_.notes, note) == 0) result_.notes.push_back(note);
    }
  }

  ClusterReader& reader_;
  const Request& request_;
  std::vector<TableJob> jobs_;
  std::vector<DatabaseJobs> databases_;
  Destination destination_;
  RawValueLog raw_values_;
  Means means_;
  Result result_;
  Engine engine_;
  Account account_;
};

// What a whole database has beside its heap tables.
void add_other_holders_of_rows(ClusterReader& reader, const catalog::Database& database,
                               const catalog::RelationSet& excluded, std::vector<TableRef>& tables,
                               workers::ProblemLog& problems) {
  const catalog::Relation* objects = database.find(kLargeObjectCatalog);
  if (objects != nullptr && objects->is_heap() && !excluded.contains(objects) &&
      (!reader.find(objects->locator).blocks.empty() ||
       reader.outcomes().unreplayed().changes_to(objects->locator) != nullptr))
    tables.push_back({&database, objects});
  for (const auto& [oid, relation] : database.relations) {
    if (oid < catalog::kFirstUserOid || !relation.has_rows() || relation.is_heap() ||
        relation.kind == catalog::Kind::toast || excluded.contains(&relation))
      continue;
    problems.add(database.name, relation.qualified_name(),
                 {ProblemCode::columns_guessed,
                  fmt::format("it is left out, as its access method \"{}\" is not heap",
                              relation.method_name)},
                 false, 1, "Only a server with that method can read its rows.");
  }
}

}  // namespace

std::string_view recovery_flags(const cluster::Cluster& cluster) {
  return datadir::is_standby(cluster.directory) ? "--promote --recover-only" : "--recover-only";
}

Result export_selection(cluster::Cluster& cluster, const Request& request,
                        const workers::Runtime& runtime, workers::ProblemLog& problems) {
  const Selection& selection = request.selection;
  ClusterReader reader(cluster, runtime);
  CatalogRemains remains = read_catalog_remains(reader, selection, problems);
  cluster.databases = std::move(remains.databases);
  std::vector<TableRef> tables = tables_with_rows(
      cluster, catalog::select_tables(cluster.databases, {selection}, cluster.transactions),
      selection);
  if (picks_tables(selection)) {
    // A table whose file is missing may be in one of these, as after a TRUNCATE that was rolled
    // back, and that is guessed to have committed.
    if (std::ranges::all_of(tables,
                            [&](TableRef ref) { return reader.find(ref.table->locator).exists; }))
      remains.strays.clear();
  } else if (!request.is_salvage() && request.columns.empty()) {
    const catalog::RelationSet excluded = catalog::excluded_tables(cluster.databases, selection);
    for (const catalog::Database& database : cluster.databases)
      add_other_holders_of_rows(reader, database, excluded, tables, problems);
  }
  if (cluster.unreplayed_from && !cluster.directory.control_is_guessed() &&
      !reader.outcomes().unreplayed().is_whole()) {
    problems.add(
        "", "",
        {ProblemCode::wal_missing,
         "the WAL since the last checkpoint is incomplete, so changes since then may be "
         "missing, or only partly there"},
        false, 1,
        fmt::format("If an archive or a standby has that WAL, put it into a copy of the data "
                    "directory, run {} on the copy, and export from that.",
                    recovery_flags(cluster)));
  }
  return ClusterExport(reader, std::move(tables), request, runtime, problems).run(remains.strays);
}

Result export_tables(const cluster::Cluster& cluster, std::span<const TableRef> tables,
                     const Request& request, const workers::Runtime& runtime,
                     workers::ProblemLog& problems) {
  ClusterReader reader(cluster, runtime);
  return ClusterExport(reader, tables_with_rows(cluster, tables, request.selection), request,
                       runtime, problems)
      .run({});
}

}  // namespace pgpvac::row_export
