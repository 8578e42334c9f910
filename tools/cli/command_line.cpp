#include "cli/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.hpp"
#include "base/nearest_names.hpp"
#include "cli/conflicts.hpp"
#include "cli/flags.hpp"

namespace pgpvac::cli {
namespace {

constexpr const char* kSeeHelp = "See pgpvac-offline --help.";
constexpr const char* kFooter = R"(Examples:
  pgpvac-offline /var/lib/pg/data --dry-run          See what is worth doing
  pgpvac-offline /var/lib/pg/data -d shop -t orders  Vacuum one table
  pgpvac-offline /var/lib/pg/data --rel 16384 -j 8   By OID, with 8 workers
  pgpvac-offline /var/lib/pg/data --freeze           Get away from wraparound
  pgpvac-offline /var/lib/pg/data --check            Search for damage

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
  // One empty line between groups, not two.
  std::string make_group(std::string title, bool positional,
                         std::vector<const CLI::Option*> options) const override {
    return Formatter::make_group(std::move(title), positional, std::move(options)).substr(1);
  }
  std::string make_option_name(const CLI::Option* option, bool /*positional*/) const override {
    const std::vector<std::string>& letters = option->get_snames();
    return (letters.empty() ? "" : "-" + letters.front() + ", ") + option->get_name();
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }
};

void add_flag(CLI::App& app, const Flag& flag, const std::string& group) {
  const std::string names = flag.short_name.empty() ? flag.name : flag.short_name + ',' + flag.name;
  CLI::Option* option = nullptr;
  if (flag.placeholder.empty()) {
    option = app.add_flag(names, flag.help)->disable_flag_override();
  } else {
    option = app.add_option(names, CLI::callback_t(), flag.help)->type_name(flag.placeholder);
  }
  option->group(group)->take_all();
}

std::string version() {
  return fmt::format("pgpvac-offline {} (for PostgreSQL {} to {})\n", PGPVAC_VERSION, kOldestMajor,
                     kNewestMajor);
}

// Those who know vacuumdb will try its flags.
std::string advice_on_unknown(const CLI::App& app, const std::string& word) {
  const std::string flag = word.substr(0, word.find('='));
  if (flag == "-a" || flag == "--all")
    return "Leave it out: with no selection, every database is vacuumed.";
  if (flag == "-f" || flag == "--full") return "VACUUM FULL needs the server.";
  if (flag == "-z" || flag == "-Z" || flag.starts_with("--analyze")) {
    return "ANALYZE needs the server. Once it runs again: vacuumdb -a --analyze-only";
  }
  if (!flag.starts_with("--")) return kSeeHelp;
  NearestNames nearest(flag.substr(2));
  for (const CLI::Option* option : app.get_options())
    nearest.consider(option->get_single_name(), option->get_name());
  return nearest.suggestion(kSeeHelp);
}

// What CLI11 leaves over is the data directory, or a mistake.
void take_leftovers(const CLI::App& app, Options& options) {
  bool flags_ended = false;
  for (const std::string& word : app.remaining()) {
    if (word == "--" && !flags_ended) {
      flags_ended = true;
    } else if (word.starts_with('-') && !flags_ended) {
      throw Error(fmt::format("unknown option {}", word), "", advice_on_unknown(app, word));
    } else {
      set_data_directory(options, Value("DATADIR", word));
    }
  }
}

// Returns the names of the flags that were given.
std::vector<std::string> apply_flags(const CLI::App& app, const std::vector<FlagGroup>& groups) {
  std::vector<std::string> given;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) {
      for (const std::string& text : app.get_option(flag.name)->results()) {
        // "--undo-file --dry-run" must not become a real run.
        if (text.starts_with('-') && app.get_option_no_throw(text) != nullptr) {
          throw Error(fmt::format("{} lacks its value", flag.name), "",
                      fmt::format("Give {} before {}.", flag.placeholder, text));
        }
        flag.apply(Value(flag.name, text));
        given.push_back(flag.name);
      }
    }
  }
  return given;
}

}  // namespace

Invocation parse_command_line(std::span<const char* const> arguments, const char* pgdata) {
  Invocation invocation;
  const std::vector<FlagGroup> groups = flag_groups(invocation);
  CLI::App app("pgpvac-offline vacuums a stopped PostgreSQL data directory.", "pgpvac-offline");
  app.formatter(std::make_shared<HelpFormatter>())->footer(kFooter)->allow_extras();
  app.set_help_flag();
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) add_flag(app, flag, group.title);
  }
  app.set_version_flag("-V,--version", version(), "Show the version and the supported majors")
      ->group(groups.back().title);
  app.set_help_flag("-h,--help", "Show this help")->group(groups.back().title);

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return {.answer = app.help()};
  } catch (const CLI::CallForVersion&) {
    return {.answer = version()};
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), "", kSeeHelp);
  }

  Options& options = invocation.options;
  const std::vector<std::string> given = apply_flags(app, groups);
  take_leftovers(app, options);
  reject_conflicts(given);
  if (options.data_directory.empty() && pgdata != nullptr) options.data_directory = pgdata;
  if (options.data_directory.empty()) {
    throw Error("no data directory given", "",
                fmt::format("Give it as DATADIR, with -D or in $PGDATA. {}", kSeeHelp));
  }
  return invocation;
}

}  // namespace pgpvac::cli
