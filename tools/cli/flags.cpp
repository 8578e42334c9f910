#include "cli/flags.hpp"

#include <fmt/core.h>

#include <limits>

#include "base/error.hpp"

namespace pgpvac::cli {
namespace {

constexpr std::uint32_t kMostOid = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint32_t kMostCount = std::numeric_limits<std::int32_t>::max();

using Apply = decltype(Flag::apply);

template <typename Field>
Apply set(Field& field, Field value) {
  return [&field, value](const Value&) { field = value; };
}

Apply store(std::string& field) {
  return [&field](const Value& value) { field = value.text(); };
}

Apply append(std::vector<std::string>& field) {
  return [&field](const Value& value) { field.push_back(value.text()); };
}

template <typename Field>
Apply whole(Field& field, std::uint32_t least, std::uint32_t most) {
  return [&field, least, most](const Value& value) { field = value.whole(least, most); };
}

template <typename Field, typename Reader>
Apply read(Field& field, Reader reader) {
  return [&field, reader](const Value& value) { field = (value.*reader)(); };
}

std::vector<Flag> selection_flags(Options& options) {
  Selection& selection = options.selection;
  return {
      {"-D", "--pgdata", "DATADIR", "The data directory; default: $PGDATA",
       [&options](const Value& value) { set_data_directory(options, value); }},
      {"", "--rel", "N", "A table by OID, or else file number; repeatable",
       [&selection](const Value& value) {
         selection.relations.push_back(value.whole(1, kMostOid));
       }},
      {"-t", "--table", "[SCHEMA.]NAME", "A table by name, quoted as in SQL; repeatable",
       append(selection.tables)},
      {"-d", "--dbname", "NAME", "Only this database; repeatable", append(selection.databases)},
      {"", "--schema", "NAME", "Only tables in this schema; repeatable", append(selection.schemas)},
      {"", "--exclude-schema", "NAME", "No tables in this schema; repeatable",
       append(selection.excluded_schemas)},
      {"", "--min-xid-age", "N", "Only tables with at least this XID age",
       whole(selection.min_xid_age, 0, kMostCount)},
      {"", "--min-mxid-age", "N", "Only tables with at least this multixact age",
       whole(selection.min_mxid_age, 0, kMostCount)},
  };
}

std::vector<Flag> vacuum_flags(Options& options) {
  return {
      {"-j", "--jobs", "N", "Worker processes; default: the usable CPUs",
       whole(options.jobs, 1, kMaxJobs)},
      {"-F", "--freeze", "", "Freeze every row that can be frozen", set(options.freeze, true)},
      {"", "--disable-page-skipping", "", "Read pages that the visibility map would skip",
       set(options.disable_page_skipping, true)},
      {"", "--index-cleanup", "auto|on|off", "Whether to clean the indexes",
       read(options.index_cleanup, &Value::index_cleanup)},
      {"", "--no-truncate", "", "Keep empty pages at a table's end", set(options.truncate, false)},
      {"", "--no-process-toast", "", "Leave TOAST tables out", set(options.process_toast, false)},
      {"", "--no-process-main", "", "Vacuum only TOAST tables", set(options.process_main, false)},
      {"", "--memory", "SIZE", "Limit of the dead-TID tree; default: 1GB",
       read(options.memory_bytes, &Value::memory_bytes)},
      {"", "--chunk-blocks", "N", "A worker's largest claim; default: 32768",
       whole(options.chunk_blocks, 1, kMostCount)},
      {"", "--eager-freeze-failure-rate", "X", "Share of eager scans that may fail to freeze",
       read(options.eager_freeze_failure_rate, &Value::fraction)},
      {"", "--cost-delay", "MS", "Pause when the budget is spent; default: 0",
       read(options.cost_delay_ms, &Value::delay_ms)},
      {"", "--cost-limit", "N", "One budget of page costs for all workers",
       whole(options.cost_limit, 1, kMostCount)},
      {"", "--time-limit", "TIME", "Stop cleanly in time; a rerun goes on",
       read(options.time_limit, &Value::time_limit)},
      {"", "--dry-run", "", "Change nothing; show the plan and its needs",
       set(options.dry_run, true)},
  };
}

std::vector<Flag> safety_flags(Options& options) {
  return {
      {"", "--no-wal", "", "Write no WAL; for copies that can be remade", set(options.wal, false)},
      {"", "--force", "",
       "Go ahead in spite of these refusals:\n"
       "  others depend on the WAL that --no-wal omits\n"
       "  space may run out (it then stops cleanly)\n"
       "  an interrupted --no-wal run left its fence\n"
       "  --discard-damaged would take most of a table",
       set(options.force, true)},
      {"", "--no-sync", "", "Do not wait for writes to reach the disk", set(options.sync, false)},
      {"", "--recover", "", "First recover a crash or a base backup", set(options.recover, true)},
      {"", "--promote", "", "First promote a stopped standby", set(options.promote, true)},
      {"", "--pg-bindir", "DIR", "Where the cluster's postgres program is",
       store(options.pg_bindir)},
      {"", "--config-file", "FILE", "The cluster's postgresql.conf", store(options.config_file)},
      {"", "--follow-links", "", "Follow links out of a copied directory",
       set(options.follow_links, true)},
  };
}

std::vector<Flag> forensic_flags(Options& options) {
  return {
      {"", "--check", "", "Search for damage; change nothing", set(options.mode, Mode::check)},
      {"", "--repair", "", "Mend damage; needs --undo-file", set(options.mode, Mode::repair)},
      {"", "--discard-damaged", "", "With --repair: give up unreadable rows",
       set(options.discard_damaged, true)},
      {"", "--undo-file", "FILE", "Keep before-images of all that is changed",
       store(options.undo_file)},
      {"", "--undo", "FILE", "Put back what an undo file holds",
       [&options](const Value& value) {
         options.mode = Mode::undo;
         options.undo_file = value.text();
       }},
      {"", "--salvage", "DIR", "Export dead rows there before they go",
       store(options.salvage_directory)},
  };
}

std::vector<Flag> output_flags(Invocation& invocation) {
  return {
      {"", "--json", "", "Print the report as JSON", set(invocation.json, true)},
      {"-P", "--progress", "", "Show progress, also off a terminal",
       set(invocation.progress, true)},
      {"-v", "--verbose", "", "Report each table, index and phase", set(invocation.verbose, true)},
      {"-q", "--quiet", "", "Print only problems, warnings and errors",
       set(invocation.quiet, true)},
  };
}

}  // namespace

std::vector<FlagGroup> flag_groups(Invocation& invocation) {
  return {
      {"Selection (with none: every table of every database, oldest first)",
       selection_flags(invocation.options)},
      {"Vacuum", vacuum_flags(invocation.options)},
      {"Safety", safety_flags(invocation.options)},
      {"Forensics", forensic_flags(invocation.options)},
      {"Output", output_flags(invocation)},
  };
}

void set_data_directory(Options& options, const Value& value) {
  const std::string directory = value.text();
  if (!options.data_directory.empty() && options.data_directory != directory) {
    throw Error(
        fmt::format(R"(two data directories: "{}" and "{}")", options.data_directory, directory),
        "", "Name one directory. Select tables with -t and databases with -d.");
  }
  options.data_directory = directory;
}

}  // namespace pgpvac::cli
