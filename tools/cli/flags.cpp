#include "cli/flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "cli/validators.hpp"

namespace pgpvac::cli {
namespace {

struct Flag {
  std::string names;  // "-j,--jobs"
  std::string placeholder;
  std::string help;
};

// Adds flags under one heading of --help. Any flag may be given again: a list grows, and otherwise
// the last value counts.
class FlagGroup {
 public:
  using Take = std::function<void(const std::string&)>;

  FlagGroup(CLI::App& app, std::string title) : app_(app), title_(std::move(title)) {}

  template <typename Field>
  void add_switch(const std::string& names, const std::string& help, Field& field, Field value) {
    const auto set = [&field, value] { field = value; };
    app_.add_flag_callback(names, set, help)->disable_flag_override()->group(title_);
  }

  // One that sets nothing by itself.
  void add_plain_switch(const std::string& names, const std::string& help) {
    app_.add_flag(names, help)->disable_flag_override()->group(title_);
  }

  template <typename Field>
  void add_number(const Flag& flag, Field& field, Notation notation = Notation::whole) {
    CLI::Option* option = app_.add_option(flag.names, field)->take_last();
    set_up(option, flag, number_in_range(option->get_name(), notation));
  }

  // `take` gets each value, once the validator has accepted it.
  void add_value(const Flag& flag, const CLI::Validator& validator, const Take& take) {
    set_up(app_.add_option(flag.names)->take_all()->each(take), flag, validator);
  }

  void add_text(const Flag& flag, const Take& take) {
    CLI::Option* option = app_.add_option(flag.names)->take_all()->each(take);
    set_up(option, flag, not_empty(option->get_name()));
  }
  void add_text(const Flag& flag, std::string& field) {
    add_text(flag, [&field](const std::string& text) { field = text; });
  }
  // CLI11's own lists give a meaning to values such as "%%" and "{}", which can be names.
  void add_text(const Flag& flag, std::vector<std::string>& list) {
    add_text(flag, [&list](const std::string& text) { list.push_back(text); });
  }

 private:
  void set_up(CLI::Option* option, const Flag& flag, const CLI::Validator& validator) {
    option->description(flag.help)->type_name(flag.placeholder)->group(title_);
    // Each transform runs before those that were added earlier.
    option->transform(validator)->transform(not_a_flag(option->get_name(), flag.placeholder));
  }

  // CLI11 takes the next word as the value, whatever it is. "--undo-file --dry-run" would then be a
  // real run.
  CLI::Validator not_a_flag(const std::string& name, const std::string& placeholder) const {
    const auto validate = [&app = app_, name, placeholder](const std::string& text) {
      if (text.starts_with('-') && app.get_option_no_throw(text) != nullptr) {
        throw Error(fmt::format("{} lacks its value", name), "",
                    fmt::format("Give {} before {}.", placeholder, text));
      }
      return std::string();
    };
    return {validate, /*validator_desc=*/""};
  }

  CLI::App& app_;
  std::string title_;
};

void add_selection_flags(CLI::App& app, Invocation& invocation) {
  Options& options = invocation.options;
  FlagGroup group(app, "Selection (with none: every table of every database, oldest first)");
  Selection& selection = options.selection;
  group.add_text({"-D,--pgdata", "DATADIR", "The data directory; default: $PGDATA"},
                 [&options](const std::string& path) { set_data_directory(options, path); });
  group.add_value({"--cluster", "VERSION/NAME", "A Debian cluster, in place of DATADIR"},
                  cluster_name("--cluster"), [&invocation](const std::string& name) {
                    invocation.cluster = datadir::DebianCluster::parse(name);
                  });
  group.add_value({"--rel", "N", "A table by OID, or else file number; repeatable"},
                  number_in_range("--rel", Notation::whole), [&selection](const std::string& oid) {
                    selection.relations.push_back(static_cast<std::uint32_t>(std::stoul(oid)));
                  });
  group.add_text({"-t,--table", "[SCHEMA.]NAME", "A table by name or pattern; repeatable"},
                 selection.tables);
  group.add_text({"-T,--exclude-table", "NAME", "Not this table; repeatable"},
                 selection.excluded_tables);
  group.add_text({"-d,--dbname", "NAME", "Only this database; repeatable"}, selection.databases);
  group.add_text({"--exclude-database", "NAME", "Not this database; repeatable"},
                 selection.excluded_databases);
  group.add_text({"-n,--schema", "NAME", "Only tables in this schema; repeatable"},
                 selection.schemas);
  group.add_text({"-N,--exclude-schema", "NAME", "No tables in this schema; repeatable"},
                 selection.excluded_schemas);
  group.add_number({"--min-xid-age", "N", "Only tables with at least this XID age"},
                   selection.min_xid_age);
  group.add_number({"--min-mxid-age", "N", "Only tables with at least this multixact age"},
                   selection.min_mxid_age);
  group.add_value({"--order", "age|benefit", "Oldest tables first, or most dead space"},
                  order_choice("--order"), [&options](const std::string& word) {
                    options.order = parse_order(word).value_or(Order::age);
                  });
}

void add_vacuum_flags(CLI::App& app, Options& options) {
  FlagGroup group(app, "Vacuum");
  group.add_number({"-j,--jobs", "N", "Worker processes; default: the usable CPUs"}, options.jobs);
  group.add_switch("-F,--freeze", "Freeze every row that can be frozen", options.freeze, true);
  group.add_switch("--disable-page-skipping", "Read pages that the visibility map would skip",
                   options.disable_page_skipping, true);
  group.add_value({"--index-cleanup", "auto|on|off", "Whether to clean the indexes"},
                  index_cleanup_choice("--index-cleanup"), [&options](const std::string& word) {
                    options.index_cleanup = parse_index_cleanup(word);
                  });
  group.add_switch("--no-truncate", "Keep empty pages at a table's end", options.truncate, false);
  group.add_switch("--no-process-toast", "Leave TOAST tables out", options.process_toast, false);
  group.add_switch("--no-process-main", "Vacuum only TOAST tables", options.process_main, false);
  group.add_number({"--memory", "SIZE", "Limit of the TID tree or map; default: 1GB"},
                   options.memory_bytes, Notation::size);
  group.add_number({"--chunk-blocks", "N", "A worker's largest claim; default: 32768"},
                   options.chunk_blocks);
  group.add_number(
      {"--eager-freeze-failure-rate", "X", "Share of eager scans that may fail to freeze"},
      options.eager_freeze_failure_rate, Notation::real);
  group.add_number({"--cost-delay", "MS", "Pause when the budget is spent; default: 0"},
                   options.cost_delay_ms, Notation::milliseconds);
  group.add_number({"--cost-limit", "N", "One budget of page costs for all workers"},
                   options.cost_limit);
  group.add_value({"--time-limit", "TIME", "Stop cleanly in time; a rerun goes on"},
                  number_in_range("--time-limit", Notation::seconds),
                  [&options](const std::string& limit) {
                    options.time_limit = std::chrono::milliseconds(std::llround(std::stod(limit)));
                  });
  group.add_switch("--dry-run", "Change nothing; show the plan and its needs", options.dry_run,
                   true);
  group.add_switch("--estimate", "That plan from a sample; the server may run", options.estimate,
                   true);
}

void add_rewrite_flags(CLI::App& app, Options& options) {
  FlagGroup group(app, "Giving space back");
  group.add_switch("-f,--full", "Rewrite tables and indexes into packed files", options.full, true);
  group.add_number({"--min-bloat", "PERCENT", "Least gain of a table not named; default: 10"},
                   options.min_bloat_percent, Notation::real);
  group.add_switch("--only-indexes", "With --full: only btree, GIN, RUM and HNSW",
                   options.only_indexes, true);
  group.add_switch("--low-space", "With --full: give old blocks back on the way", options.low_space,
                   true);
}

void add_safety_flags(CLI::App& app, Options& options) {
  FlagGroup group(app, "Safety");
  group.add_switch("--no-wal", "Write no WAL; for copies that can be remade", options.wal, false);
  group.add_value({"--wal-compression", "METHOD", "auto, off, pglz, lz4 or zstd; default: auto"},
                  wal_compression_choice("--wal-compression"), [&options](const std::string& word) {
                    options.wal_compression =
                        parse_wal_compression(word).value_or(WalCompression::automatic);
                  });
  group.add_switch("--force",
                   "Go ahead in spite of these refusals:\n"
                   "  others depend on the WAL that --no-wal omits\n"
                   "  space may run out (it then stops cleanly)\n"
                   "  an interrupted --no-wal run left its fence\n"
                   "  --discard-damaged would take most of a table",
                   options.force, true);
  group.add_switch("--no-sync", "Do not wait for writes to reach the disk", options.sync, false);
  group.add_switch("--recover", "First recover a crash or a base backup", options.recover, true);
  group.add_switch("--recover-only", "Recover, and vacuum nothing", options.mode, Mode::recover);
  group.add_switch("--promote", "First promote a stopped standby", options.promote, true);
  group.add_text({"--pg-bindir", "DIR", "Where the cluster's postgres program is"},
                 options.pg_bindir);
  group.add_text({"--config-file", "FILE", "The cluster's postgresql.conf"}, options.config_file);
  group.add_switch("--follow-links", "Follow links out of a copied directory", options.follow_links,
                   true);
}

void add_forensic_flags(CLI::App& app, Options& options) {
  FlagGroup group(app, "Forensics");
  group.add_switch("--check", "Search for damage; change nothing", options.mode, Mode::check);
  group.add_switch("--heapallindexed", "With --check: find rows that a btree lacks",
                   options.heap_all_indexed, true);
  group.add_switch("--repair", "Mend damage; needs --undo-file", options.mode, Mode::repair);
  group.add_switch("--discard-damaged", "With --repair: give up unreadable rows",
                   options.discard_damaged, true);
  group.add_switch("--remove-orphans", "With --repair: remove files of no relation",
                   options.remove_orphans, true);
  group.add_text({"--undo-file", "FILE", "Keep before-images of all that is changed"},
                 options.undo_file);
  group.add_text({"--undo", "FILE", "Put back what an undo file holds"},
                 [&options](const std::string& path) {
                   options.mode = Mode::undo;
                   options.undo_file = path;
                 });
}

void add_export_flags(CLI::App& app, Options& options) {
  FlagGroup group(app, "Getting rows out");
  group.add_text({"--export", "DIR", "Write the live rows there; change nothing"},
                 [&options](const std::string& path) {
                   options.mode = Mode::export_rows;
                   options.export_directory = path;
                 });
  group.add_text({"--salvage", "DIR", "Export dead rows there before they go"},
                 options.salvage_directory);
  group.add_switch("--deep", "With --salvage: also rows already pruned", options.deep, true);
  group.add_text({"--columns", "LIST", "One table's columns: \"id int, name text\""},
                 options.columns);
  group.add_text({"--file", "PATH", "Read a lone heap file; needs --columns"}, options.heap_file);
  group.add_text({"--toast-file", "PATH", "With --file: the file of its TOAST table"},
                 options.toast_file);
}

void add_output_flags(CLI::App& app, Invocation& invocation) {
  FlagGroup group(app, kOutputGroup);
  group.add_switch("--json", "Print the report as JSON", invocation.json, true);
  group.add_switch("-P,--progress", "Show progress, also off a terminal", invocation.progress,
                   true);
  group.add_switch("-v,--verbose", "Report each table, index and phase", invocation.verbose, true);
  group.add_switch("-q,--quiet", "Print only problems, warnings and errors", invocation.quiet,
                   true);
  group.add_text({"--log-file", "FILE", "Append messages and the report, with times"},
                 invocation.log_file);
  group.add_text({"--report-file", "FILE", "Also write the JSON report there"},
                 invocation.report_file);
}

// Other spellings of flags above. --all gets its effect once the whole selection is known.
void add_vacuumdb_flags(CLI::App& app, Options& options) {
  FlagGroup group(app, "As in vacuumdb");
  group.add_plain_switch("-a,--all", "Every database; with -t, that table in each");
  group.add_switch("--no-index-cleanup", "As --index-cleanup off", options.index_cleanup,
                   std::optional(IndexCleanup::off));
  group.add_switch("--force-index-cleanup", "As --index-cleanup on", options.index_cleanup,
                   std::optional(IndexCleanup::on));
  group.add_value({"--parallel", "N", "As --jobs, which wins if both are given"},
                  number_in_range("--parallel", Notation::whole),
                  [&app, &options](const std::string& count) {
                    // To vacuumdb, zero means that one process does all the work.
                    if (app.count("--jobs") == 0) options.jobs = std::max(std::stoi(count), 1);
                  });
  group.add_plain_switch("--skip-locked", "No effect: a run never waits for a lock");
}

}  // namespace

void add_flags(CLI::App& app, Invocation& invocation) {
  add_selection_flags(app, invocation);
  add_vacuum_flags(app, invocation.options);
  add_rewrite_flags(app, invocation.options);
  add_safety_flags(app, invocation.options);
  add_forensic_flags(app, invocation.options);
  add_export_flags(app, invocation.options);
  add_vacuumdb_flags(app, invocation.options);
  add_output_flags(app, invocation);
}

void set_data_directory(Options& options, const std::string& directory) {
  if (!options.data_directory.empty() && options.data_directory != directory) {
    throw Error(
        fmt::format(R"(two data directories: "{}" and "{}")", options.data_directory, directory),
        "",
        "Name one directory. Select tables with -t and databases with -d, and put a pattern in "
        "quotes, so that the shell leaves it alone.");
  }
  options.data_directory = directory;
}

}  // namespace pgpvac::cli
