#include "modes/export/account.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "catalog/encoding.hpp"
#include "catalog/names.hpp"
#include "format/pg_catalog.hpp"
#include "modes/export/export.hpp"

namespace pgpvac::row_export {
namespace {

using catalog::for_shell;

constexpr std::string_view kOnlyInBackup =
    "Their rows are not in the export. Only a backup has them.";

std::string recover_a_copy(const cluster::Cluster& cluster) {
  return fmt::format(
      "For a consistent export, copy the data directory, run {} on the copy, and export from that.",
      recovery_flags(cluster));
}

bool is_unlogged(const TableJob& job) {
  return job.ref.table != nullptr && job.ref.table->persistence == catalog::Persistence::unlogged;
}

// Where the table ended, as far as its visibility map and pg_class remember.
BlockNumber remembered_end(const TableJob& job) {
  BlockNumber end{is_unlogged(job) ? 0 : job.ref.table->statistics.pages};
  try {
    end =
        std::max(end, storage::TableMaps(job.heap.path, job.heap.checksums).end_of_marked_blocks());
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
  }
  return end;
}

}  // namespace

void Account::Sum::add(const TableJob& job, std::uint64_t amount) {
  if (amount == 0) return;
  count += amount;
  if (tables++ == 0) first_table = job.relation;
}

std::string Account::Sum::where() const {
  return tables == 1 ? first_table : fmt::format("{} tables, such as {}", tables, first_table);
}

TableReport& Account::add_entry(const TableJob& job) {
  TableReport& entry = result_.tables.emplace_back();
  entry.database = job.database;
  entry.name = job.relation;
  entry.pages = job.heap.blocks.size();
  if (const catalog::Relation* table = job.ref.table) {
    entry.schema = table->schema;
    entry.name = table->name;
    entry.oid = table->oid.value;
  }
  return entry;
}

void Account::add_table(const TableJob& job, const Tally& tally) {
  const Request& request = means_.request;
  const std::uint64_t missing = report_missing_blocks(job);
  TableReport& entry = add_entry(job);
  entry.finished = true;
  entry.pages_scanned = entry.pages;
  (request.is_salvage() ? entry.tuples_salvaged : entry.tuples_exported) = tally.rows;
  entry.tuples_guessed = tally.in_doubt;
  entry.tuples_lost = tally.tuples_lost;
  entry.pages_lost = tally.pages_lost + missing;
  entry.tuples_pruned = tally.dead_pointers + tally.other_pointers;
  entry.tuples_recovered = tally.recovered;
  entry.bytes_exported = tally.bytes;

  report_raw_values(job, tally);
  given_up_.add(job, tally.given_up);
  if (request.wanted == Rows::given_up) return;
  if (tally.guessed > 0) {
    means_.report(job, {ProblemCode::rows_guessed,
                        fmt::format("{} of {} rows are only guessed to be {}", tally.guessed,
                                    tally.rows, request.is_salvage() ? "dead" : "live")});
  }
  report_outdated_pages(job);
  report_pages_past_wal(job, tally);
  if (missing == 0) report_full_last_segment(job, tally);
  report_pruned_rows(job, tally);
  if (request.is_salvage()) return;
  prepared_.add(job, tally.prepared);
  zero_pages_.add(job, tally.zero_pages - (tally.has_used_page ? tally.zero_pages_at_end : 0));
  if (is_unlogged(job) && means_.outcomes.awaits_recovery()) report_unlogged_table(job);
}

// Only a clean shutdown writes such a table's pages out. Without pages it has had no rows here, and
// without pg_control nothing says that there was a crash.
void Account::report_unlogged_table(const TableJob& job) {
  if (job.heap.blocks.empty() || means_.cluster->directory.control_is_guessed())
    return unlogged_.add(job, 1);
  means_.report(
      job,
      {ProblemCode::rows_guessed,
       "it is unlogged, and the server was not shut down cleanly, so rows may be missing, "
       "out of date or there twice"},
      "Keep this export: no WAL has the table's changes, and a recovery empties it.");
}

// Returns how many there are. A vacuum or a repair reports them by itself.
std::uint64_t Account::report_missing_blocks(const TableJob& job) {
  const Rows wanted = means_.request.wanted;
  if (wanted == Rows::removable || wanted == Rows::given_up) return 0;
  std::uint64_t missing = 0;
  for (const BlockRange gap : job.heap.gaps) {
    const Damage damage = describe_gap(job.heap, gap);
    means_.report(job, damage, damage.code() == ProblemCode::permissions ? "" : kOnlyInBackup);
    missing += gap.size();
  }
  if (job.ref.table == nullptr) return missing;

  const bool awaits_recovery = means_.outcomes.awaits_recovery();
  if (!job.heap.exists && is_unlogged(job) && awaits_recovery) return 0;  // as on any standby
  const BlockNumber end = job.heap.blocks.end;
  const BlockNumber remembered = std::max(end, remembered_end(job));
  if (!job.heap.exists) {
    means_.report(job, {ProblemCode::file_missing, job.heap.path + " is missing"},
                  "Mount its tablespace, or restore the file from a backup, and export again.");
  } else if (remembered > end && job.unreplayed == nullptr) {
    means_.report(job,
                  {ProblemCode::pages_lost,
                   fmt::format("its files have {} pages, but pg_class or its visibility map "
                               "remembers {}",
                               end.value, remembered.value),
                   {},
                   end.value},
                  kOnlyInBackup);
  } else {
    return missing;
  }
  return missing + (remembered - end);
}

void Account::report_outdated_pages(const TableJob& job) {
  if (job.ref.table == nullptr) return;
  const std::uint64_t pages =
      means_.outcomes.unreplayed().count_outdated_pages(job.ref.table->locator, job.heap);
  if (pages == 0) return;
  means_.report(
      job,
      {ProblemCode::rows_guessed,
       fmt::format("{} of its pages lack changes that are only in the WAL, so rows may be "
                   "missing, out of date or there twice",
                   pages)},
      recover_a_copy(*means_.cluster));
}

// The WAL was copied before the table, or has lost its end.
void Account::report_pages_past_wal(const TableJob& job, const Tally& tally) {
  if (tally.pages_past_wal == 0) return;
  means_.report(
      job,
      {ProblemCode::wal_missing,
       fmt::format("{} of its pages are newer than the end of the WAL, so its other pages "
                   "may lack changes",
                   tally.pages_past_wal)},
      fmt::format("If an archive or a standby has the later WAL, put it into a copy of the "
                  "data directory, run {} on the copy, and export from that.",
                  recovery_flags(*means_.cluster)));
}

// Only one table in 131072 that have several segments ends like this by chance. A truncation to
// that size would have left an empty file behind.
void Account::report_full_last_segment(const TableJob& job, const Tally& tally) {
  const BlockNumber end = job.heap.blocks.end;
  if (job.ref.table == nullptr || means_.request.wanted == Rows::removable ||
      !tally.has_used_page || tally.zero_pages_at_end > 0 || end.value % kBlocksPerSegment != 0 ||
      path_exists(job.heap.segment_path(end)))
    return;
  means_.report(
      job,
      {ProblemCode::pages_lost,
       fmt::format("its last segment is exactly full, so {} is probably missing",
                   job.heap.segment_path(end)),
       {},
       end.value},
      "If the original or a backup has that file, copy it and any later ones, and export again.");
}

void Account::report_raw_values(const TableJob& job, const Tally& tally) {
  const catalog::Encoding encoding(job.ref.database != nullptr ? job.ref.database->encoding : 0);
  for (const RawValueLog::Entry& raw : means_.raw_values.entries()) {
    if (raw.table != job.rows_file) continue;
    const std::string column = encoding.to_utf8(raw.column.str());
    const std::string message =
        fmt::format("{} is kept raw in {} of {} rows: {}",
                    column.empty() ? "the whole tuple" : "column " + column, raw.count, tally.rows,
                    encoding.to_utf8(raw.first_reason.str()));
    // The repair has a problem for each of these values already.
    if (means_.request.wanted == Rows::given_up) {
      result_.notes.push_back(fmt::format("In the salvage of {}, {}.", job.relation, message));
      continue;
    }
    const bool blames_columns = column.empty() && !means_.request.columns.empty();
    means_.report(job,
                  {ProblemCode::salvaged_raw, message, raw.first.offset, raw.first.block.value},
                  blames_columns ? "Make sure that --columns has all columns in the table's order, "
                                   "dropped ones too. The tuples' bytes are in the .meta file."
                                 : "");
  }
}

// A lone file counts as named, and so does a table whose TOAST table is.
bool Account::is_named(const TableJob& job) {
  const auto [database, table] = job.ref;
  if (table == nullptr) return true;
  if (!named_) named_ = catalog::named_tables(means_.cluster->databases, means_.request.selection);
  return named_->contains(table) || named_->contains(database->find(table->toast));
}

// Every table that is in use has pruned rows, so as a rule they get a note. They are a problem
// where the user is evidently after one table's deleted rows, and gets fewer than half of them.
void Account::report_pruned_rows(const TableJob& job, const Tally& tally) {
  const Request& request = means_.request;
  if (request.deep) return;
  if (request.precedes_changes || tally.dead_pointers <= tally.rows || !is_named(job))
    return pruned_.add(job, tally.dead_pointers + tally.other_pointers);
  means_.report(
      job,
      {ProblemCode::rows_pruned,
       fmt::format("at least {} dead rows were pruned already, and only {} were left to "
                   "salvage",
                   tally.dead_pointers, tally.rows)},
      job.ref.table == nullptr
          ? "--deep searches for them, and needs the data directory in place of --file."
          : "Do not start the server or vacuum. Run again with --deep and another folder: "
            "it searches the WAL and the pages' free space for them.");
}

std::string Account::command_for(std::string_view source, std::string_view folder_suffix) const {
  const Request& request = means_.request;
  return fmt::format(R"(pgpvac-offline {} --columns "NAME TYPE, ..." {}{} {})", source,
                     request.is_salvage() ? "--dry-run " : "", request.flag(),
                     for_shell(fmt::format("{}-{}", means_.destination.folder(), folder_suffix)));
}

void Account::add_skipped_table(const TableJob& job) {
  add_entry(job).pages_lost = job.heap.blocks.size();
  const catalog::Relation& table = *job.ref.table;
  const std::string source = fmt::format(
      "{} -d {} -t {}", for_shell(means_.cluster->directory.root()), for_shell(job.database),
      for_shell(catalog::as_typed(table.schema) + '.' + catalog::as_typed(table.name)));
  means_.report(
      job, {ProblemCode::columns_guessed, "it is left out: " + job.why_no_columns.value_or("")},
      fmt::format("Fill in its {} columns, in order and with the dropped ones, and run: {}",
                  std::max(table.column_count, shape_of(job.heap).columns),
                  command_for(source, std::to_string(table.oid.value))));
}

void Account::add_strays(std::span<const StrayFile> strays) {
  for (const StrayFile& stray : strays) {
    std::string what = fmt::format("no catalog knows {}, which is left out", stray.path);
    std::string advice;
    if (!stray.shape.has_rows) {
      advice = "It is the folder of a database. Export its tables' files with --file.";
    } else if (stray.shape.holds_chunks) {
      advice =
          "It looks like a TOAST table. Give it as --toast-file along with its table's --file.";
    } else {
      advice = fmt::format("If it is a table that you need, fill in its {} columns and run: {}",
                           stray.shape.columns,
                           command_for("--file " + for_shell(stray.path),
                                       stray.path.substr(stray.path.rfind('/') + 1)));
    }
    if (stray.is_suspect) {
      means_.problems.add(stray.database, "", {ProblemCode::columns_guessed, what}, false, 1,
                          advice);
    } else {
      what.front() = 'N';
      result_.notes.push_back(fmt::format("{}. {}", what, advice));
    }
  }
}

void Account::finish() {
  const auto note = [&](const Sum& sum, fmt::format_string<std::uint64_t, std::string> text) {
    if (sum.count > 0) result_.notes.push_back(fmt::format(text, +sum.count, sum.where()));
  };
  note(given_up_,
       "The salvage has {} rows of {} that the repair may give up. Its .meta file marks them.");
  note(pruned_,
       "About {} dead rows of {} were pruned earlier, and are not in the salvage. --deep searches "
       "the WAL and the pages' free space for them.");
  note(prepared_,
       "{} rows of {} are left out: a prepared transaction has inserted them, and has not "
       "committed.");
  note(zero_pages_,
       "{} pages of {} are all zero. Either they were never used, or their rows are lost; --check "
       "tells from the indexes.");
  if (unlogged_.count > 0) {
    result_.notes.push_back(fmt::format(
        "No WAL protects unlogged tables, so after a crash their rows may be incomplete, and a "
        "standby has none. That concerns {}.",
        unlogged_.where()));
  }
  if (reader_ == nullptr || !means_.outcomes.awaits_recovery()) return;

  for (const catalog::Database& database : means_.cluster->databases)
    report_outdated_catalogs(database);
}

// One problem is enough for a database, since most commands change several of these.
void Account::report_outdated_catalogs(const catalog::Database& database) {
  using namespace pg_catalog;
  for (const CatalogDefinition* definition : {&kClass, &kAttribute, &kType, &kEnum, &kNamespace}) {
    const catalog::Relation* table = database.find(definition->oid);
    if (table == nullptr || means_.outcomes.unreplayed().count_outdated_pages(
                                table->locator, reader_->find(table->locator)) == 0)
      continue;
    means_.problems.add(
        database.name, "",
        {ProblemCode::columns_guessed,
         fmt::format("{} lacks changes that are only in the WAL, so tables, columns "
                     "or types may be missing or out of date",
                     definition->name)},
        false, 1, recover_a_copy(*means_.cluster));
    return;
  }
}

}  // namespace pgpvac::row_export
