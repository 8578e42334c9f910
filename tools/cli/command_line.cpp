#include "cli/command_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.hpp"
#include "base/nearest_names.hpp"
#include "catalog/names.hpp"
#include "catalog/pattern.hpp"
#include "cli/flags.hpp"
#include "cli/vacuumdb.hpp"
#include "cli/validators.hpp"
#include "format/version.hpp"
#include "run/option_rules.hpp"

namespace pgpvac::cli {
namespace {

constexpr const char* kSeeHelp = "See pgpvac-offline --help.";
constexpr const char* kFooter = R"(Examples:
  pgpvac-offline /var/lib/pg/data --dry-run          See what is worth doing
  pgpvac-offline /var/lib/pg/data -d shop -t orders  Vacuum one table
  pgpvac-offline /var/lib/pg/data --rel 16384 -j 8   By OID, with 8 workers
  pgpvac-offline /var/lib/pg/data --freeze           Get away from wraparound
  pgpvac-offline /var/lib/pg/data --check            Search for damage

Names are quoted as in SQL, and * and ? are wildcards: -t 'events_*'.
Sizes and times take PostgreSQL's units: 64kB, 1GB, 90s, 2h.
Exit codes: 0 done, 1 refused or failed, 2 wrong usage, 3 something was skipped
or is damaged, 4 stopped early and cleanly. More in: man pgpvac-offline)";

// Help in the manner of PostgreSQL's own programs.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(33); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "\nUsage: pgpvac-offline [DATADIR] [options]\n\n";
  }
  // CLI11 puts two empty lines between groups. This leaves one.
  std::string make_group(std::string title, bool positional,
                         std::vector<const CLI::Option*> options) const override {
    return Formatter::make_group(std::move(title), positional, std::move(options)).substr(1);
  }
  std::string make_option_name(const CLI::Option* option, bool /*positional*/) const override {
    std::string names;
    for (const std::string& letter : option->get_snames()) names += fmt::format("-{}, ", letter);
    return names + option->get_name();
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }
};

// CLI11's needs() takes no alternatives, so a rule that has some is left to require_compatible().
void add_rules(CLI::App& app) {
  const auto option = [&](std::string_view flag) { return app.get_option(std::string(flag)); };
  for (const option_rules::Exclusion& rule : option_rules::exclusions()) {
    for (const std::string_view other : rule.others) option(rule.flag)->excludes(option(other));
  }
  for (const option_rules::Need& rule : option_rules::needs()) {
    if (rule.any_of.size() == 1) option(rule.flag)->needs(option(rule.any_of.front()));
  }
}

std::string version() {
  return fmt::format("pgpvac-offline {} (for PostgreSQL {} to {})\n", PGPVAC_VERSION,
                     supported_versions().front().name, supported_versions().back().name);
}

std::string advice_on_unknown(const CLI::App& app, const std::string& word) {
  if (const auto advice = advice_for_vacuumdb_users(word)) return std::string(*advice);
  const std::string flag = word.substr(0, word.find('='));
  if (!flag.starts_with("--")) return kSeeHelp;
  NearestNames nearest(flag.substr(2));
  for (const CLI::Option* option : app.get_options())
    nearest.consider(option->get_single_name(), option->get_name());
  return nearest.suggestion(kSeeHelp);
}

// To vacuumdb, "-P 4" and "-P4" ask for four workers. CLI11 leaves "4" or "-4" of them.
bool is_count_after_progress(const CLI::App& app, std::string_view word) {
  if (app.count("--progress") == 0 || ::access(std::string(word).c_str(), F_OK) == 0) return false;
  if (word.starts_with('-')) word.remove_prefix(1);
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

// A word that CLI11 did not recognise is the data directory or, with a dash, an unknown option.
void take_leftovers(const CLI::App& app, Options& options) {
  bool flags_ended = false;
  for (const std::string& word : app.remaining()) {
    if (word == "--" && !flags_ended) {
      flags_ended = true;
    } else if (is_count_after_progress(app, word)) {
      throw Error("-P shows progress, and takes no number", "",
                  "For a number of workers, give --parallel N or -j N.");
    } else if (word.starts_with('-') && !flags_ended) {
      throw Error(fmt::format("unknown option {}", word), "", advice_on_unknown(app, word));
    } else {
      not_empty("DATADIR")(word);
      set_data_directory(options, word);
    }
  }
}

// CLI11 says only that one flag excludes or needs another. The rule has the reason and the next
// step. An unknown option is reported first, because a misspelt flag may be what broke the rule.
Error explain_broken_rule(const CLI::App& app, Options& options, const CLI::ParseError& error) {
  take_leftovers(app, options);
  const auto is_given = [&](std::string_view flag) { return app.count(std::string(flag)) > 0; };
  return option_rules::first_broken_rule(is_given, option_rules::Binds::command_line)
      .value_or(Error(error.what(), "", kSeeHelp));
}

// Returns the answer to --help or --version, or nothing if neither is given.
std::string parse(CLI::App& app, std::span<const char* const> arguments, Options& options) {
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::CallForVersion&) {
    return version();
  } catch (const CLI::ExcludesError& error) {
    throw explain_broken_rule(app, options, error);
  } catch (const CLI::RequiresError& error) {
    throw explain_broken_rule(app, options, error);
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), "", kSeeHelp);
  } catch (const Error&) {
    // CLI11 validates values before it looks at these two, but a bad value must not hide the help.
    if (app.count("--version") > 0) return version();
    if (app.count("--help") > 0) return app.help();
    throw;
  }
  return "";
}

std::string as_one_line(std::span<const char* const> arguments) {
  std::string line;
  for (const char* word : arguments) line += (line.empty() ? "" : " ") + catalog::for_shell(word);
  return line;
}

}  // namespace

Invocation parse_command_line(std::span<const char* const> arguments, const char* pgdata) {
  Invocation invocation;
  CLI::App app("pgpvac-offline vacuums a stopped PostgreSQL data directory.", "pgpvac-offline");
  app.formatter(std::make_shared<HelpFormatter>())->footer(kFooter)->allow_extras();
  app.set_help_flag();
  add_flags(app, invocation);
  add_rules(app);
  app.set_version_flag("-V,--version", version(), "Show the version and the supported majors")
      ->group(kOutputGroup);
  app.set_help_flag("-h,-?,--help", "Show this help")->group(kOutputGroup);

  Options& options = invocation.options;
  if (std::string answer = parse(app, arguments, options); !answer.empty())
    return {.answer = std::move(answer)};
  take_leftovers(app, options);
  option_rules::require_compatible(options);
  // Without a -d, a table's name is refused if several databases have such a table.
  Selection& selection = options.selection;
  if (app.count("--all") > 0 && !(selection.tables.empty() && selection.relations.empty()))
    selection.databases = {catalog::kEveryDatabase};
  invocation.command = as_one_line(arguments);
  if (invocation.cluster && !options.data_directory.empty()) {
    throw Error("--cluster cannot be used with a data directory", options.data_directory,
                "Name the cluster in one way. Select a database with -d.");
  }
  if (!options.heap_file.empty() || invocation.cluster) return invocation;
  if (options.data_directory.empty() && pgdata != nullptr) options.data_directory = pgdata;
  if (options.data_directory.empty()) {
    throw Error("no data directory given", "",
                fmt::format("Give it as DATADIR, with -D or in $PGDATA, or name a Debian cluster "
                            "with --cluster. {}",
                            kSeeHelp));
  }
  return invocation;
}

}  // namespace pgpvac::cli
