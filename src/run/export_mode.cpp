#include <fmt/core.h>

#include "run/admission.hpp"
#include "run/exporting.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"

namespace pgpvac {
namespace {

using row_export::Rows;

void warn_of_state(RunContext& context, const cluster::Cluster& cluster) {
  if (cluster.directory.control_is_guessed()) {
    context.problems.add(
        "", "",
        {ProblemCode::control_file,
         "pg_control is lost, so nothing says whether the server was shut down cleanly"},
        false, 1,
        "If it was, no row is missing for that reason. After a crash, changes since the last "
        "checkpoint may be missing.");
  } else if (cluster.unreplayed_from) {
    context.note(fmt::format(
        "This is a crashed copy, a backup or a standby. Its WAL is not replayed, so the latest "
        "changes may be missing. {}, on a copy, brings them in.",
        row_export::recovery_flags(cluster)));
  }
}

}  // namespace

row_export::Request export_request(const RunContext& context, Rows wanted) {
  const Options& options = context.options;
  const bool is_salvage = wanted != Rows::live;
  return {.wanted = wanted,
          .folder = is_salvage ? options.salvage_directory : options.export_directory,
          .selection = options.selection,
          .columns = options.columns,
          .deep = options.deep,
          .sync = options.sync || is_salvage,
          .precedes_changes = context.settings.writes};
}

void enter_export(RunContext& context, const std::function<row_export::Result()>& write) {
  try {
    row_export::Result& result = context.ledger.exported.emplace(write());
    if (context.options.mode != Mode::export_rows) {
      const bool has_rows = std::ranges::any_of(
          result.tables, [](const TableReport& table) { return table.tuples_salvaged > 0; });
      context.note(has_rows ? fmt::format("The salvaged rows are in {}.", result.folder)
                            : "There were no dead rows to salvage.");
    } else if (result.tables.empty()) {
      context.note("The selection has no table, so no file was written.");
    }
    context.note(result.notes);
  } catch (const workers::Stopped&) {
    context.note("The export was not complete, so it was removed. Nothing changed.");
    throw;
  }
}

void export_what_remains(RunContext& context, Rows wanted) {
  auto directory = datadir::DataDirectory::open_what_remains(context.root);
  context.ledger.version = &directory.version();
  if (is_in_low_space(directory)) throw low_space_refusal(directory);
  // A slot's file is of no use here. Without a prepared transaction's, its rows count as aborted,
  // and they would be left out anyway.
  cluster::Cluster cluster(std::move(directory), [](const Damage&) {});
  warn_of_state(context, cluster);
  enter_export(context, [&] {
    return row_export::export_selection(cluster, export_request(context, wanted), context.runtime,
                                        context.problems);
  });
  context.ledger.only_exported = true;
  note_selection(context, cluster);
}

void run_export(RunContext& context) {
  export_what_remains(context, Rows::live);
}

void run_on_lone_file(RunContext& context) {
  const Options& options = context.options;
  const Rows wanted = options.mode == Mode::export_rows ? Rows::live : Rows::dead;
  fit_into_limits(context);
  enter_export(context, [&] {
    return row_export::export_file(options.heap_file, options.toast_file,
                                   export_request(context, wanted), context.runtime,
                                   context.problems);
  });
  context.ledger.only_exported = true;
}

}  // namespace pgpvac
