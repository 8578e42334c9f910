#include "cli/command_line.hpp"

#include <fmt/core.h>

#include <cctype>
#include <fstream>
#include <set>
#include <sstream>

#include "base/error.hpp"
#include "base/file.hpp"
#include "run/option_rules.hpp"
#include "support/catch.hpp"

namespace pgpvac::cli {
namespace {

using Arguments = std::vector<const char*>;
using Names = std::vector<std::string>;

Invocation parse(Arguments arguments, const char* pgdata = "/data") {
  arguments.insert(arguments.begin(), "pgpvac-offline");
  return parse_command_line(arguments, pgdata);
}

// The cause and the next step, or nothing if the arguments are accepted.
std::string complaint(const Arguments& arguments, const char* pgdata = "/data") {
  try {
    parse(arguments, pgdata);
    return "";
  } catch (const Error& error) {
    CHECK_FALSE(error.failure().next_step.empty());
    return error.failure().cause + " " + error.failure().next_step;
  }
}

// The words that start with a dash, on those lines that hold `marker`.
std::set<std::string> flags_in(std::istream&& text, const std::string& marker, char last = '\n') {
  std::set<std::string> flags;
  for (std::string line; std::getline(text, line);) {
    if (line.find(marker) == std::string::npos) continue;
    line = line.substr(0, line.find(last, marker.size()));
    for (std::size_t at = 0; (at = line.find("\\f")) != std::string::npos;)
      line.replace(at, 3, " ");
    std::erase(line, '\\');
    for (char& letter : line) letter = std::isalpha(letter) != 0 || letter == '-' ? letter : ' ';
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      if (word.starts_with('-') && word.back() != '-') flags.insert(word);
    }
  }
  return flags;
}

std::ifstream source(const std::string& path) {
  return std::ifstream(parent_path(PGPVAC_TESTDATA) + "/" + path);
}

TEST_CASE("every flag reaches its option") {
  const Invocation given = parse({"--rel",
                                  "016384",
                                  "--rel=4294967295",
                                  "-t",
                                  "a,b",
                                  "-t[c]",
                                  "dir",
                                  "-d",
                                  "x y",
                                  "--schema",
                                  "s",
                                  "--exclude-schema",
                                  "e",
                                  "--min-xid-age",
                                  "5",
                                  "--min-mxid-age",
                                  "6",
                                  "-j8",
                                  "-FPv",
                                  "--disable-page-skipping",
                                  "--index-cleanup",
                                  "OFF",
                                  "--no-truncate",
                                  "--no-process-toast",
                                  "--no-process-main",
                                  "--memory",
                                  "1.5GB",
                                  "--chunk-blocks",
                                  "7",
                                  "--eager-freeze-failure-rate",
                                  "0.25",
                                  "--cost-delay",
                                  "0.5",
                                  "--cost-limit",
                                  "300",
                                  "--time-limit",
                                  "2h",
                                  "--no-wal",
                                  "--force",
                                  "--no-sync",
                                  "--recover",
                                  "--promote",
                                  "--pg-bindir",
                                  "bin",
                                  "--config-file",
                                  "conf",
                                  "--follow-links",
                                  "--salvage",
                                  "out",
                                  "--json"});
  const Options& options = given.options;
  CHECK(options.data_directory == "dir");
  CHECK(options.mode == Mode::vacuum);
  CHECK(options.selection.relations == std::vector<std::uint32_t>{16384, 4294967295});
  CHECK(options.selection.tables == Names{"a,b", "[c]"});
  CHECK(options.selection.databases == Names{"x y"});
  CHECK(options.selection.schemas == Names{"s"});
  CHECK(options.selection.excluded_schemas == Names{"e"});
  CHECK(options.selection.min_xid_age == 5);
  CHECK(options.selection.min_mxid_age == 6);
  CHECK(options.jobs == 8U);
  CHECK(options.index_cleanup == IndexCleanup::off);
  CHECK(options.memory_bytes == 1536 << 20);
  CHECK(options.chunk_blocks == 7);
  CHECK(options.eager_freeze_failure_rate == 0.25);
  CHECK(options.cost_delay_ms == 0.5);
  CHECK(options.cost_limit == 300U);
  CHECK(options.time_limit == std::chrono::hours(2));
  CHECK(Names{options.pg_bindir, options.config_file, options.salvage_directory} ==
        Names{"bin", "conf", "out"});
  CHECK((given.json && given.progress && given.verbose && !given.quiet));
  CHECK(parse({"--memory", "64"}).options.memory_bytes == 64 << 10);
  CHECK(parse({"--time-limit", "90"}).options.time_limit == std::chrono::seconds(90));
  CHECK(parse({"-j", "2", "-j", "3"}).options.jobs == 3U);
  CHECK(parse({"-q"}).quiet);
}

TEST_CASE("--wal-compression takes the server's words, and auto") {
  const auto method = [](const char* word) {
    return parse({"--wal-compression", word}).options.wal_compression;
  };
  CHECK(parse({}).options.wal_compression == WalCompression::automatic);
  CHECK(method("auto") == WalCompression::automatic);
  CHECK(method("off") == WalCompression::off);
  CHECK(method("on") == WalCompression::pglz);
  CHECK(method("pglz") == WalCompression::pglz);
  CHECK(method("LZ4") == WalCompression::lz4);
  CHECK(method("zstd") == WalCompression::zstd);
}

TEST_CASE("vacuumdb's spellings") {
  CHECK(parse({"--no-index-cleanup"}).options.index_cleanup == IndexCleanup::off);
  CHECK(parse({"--force-index-cleanup"}).options.index_cleanup == IndexCleanup::on);
  CHECK(parse({"--parallel", "3"}).options.jobs == 3U);
  CHECK(parse({"--parallel=0"}).options.jobs == 1U);
  CHECK(parse({"--parallel", "3", "-j", "2"}).options.jobs == 2U);
  CHECK(parse({"-j", "2", "--parallel", "3"}).options.jobs == 2U);
  const Options options = parse({"-aF", "--skip-locked", "-n", "in", "-Nout"}).options;
  CHECK(options.freeze);
  CHECK(options.selection.databases.empty());
  CHECK(options.selection.schemas == Names{"in"});
  CHECK(options.selection.excluded_schemas == Names{"out"});
  const Selection left_out =
      parse({"-T", "a", "--exclude-table=b*", "--exclude-database", "c"}).options.selection;
  CHECK(left_out.excluded_tables == Names{"a", "b*"});
  CHECK(left_out.excluded_databases == Names{"c"});
  CHECK(parse({"-?"}).answer == parse({"--help"}).answer);
}

TEST_CASE("--cluster takes both of pg_ctlcluster's forms, and wins over PGDATA") {
  for (const char* name : {"15/my-db", "15-my-db"}) {
    const Invocation given = parse({"--cluster", name});
    const auto cluster = given.cluster.value_or(datadir::DebianCluster{});
    CHECK(Names{cluster.version, cluster.name} == Names{"15", "my-db"});
    CHECK(given.options.data_directory.empty());
  }
}

TEST_CASE("--estimate takes the flags of the run that it plans") {
  CHECK(parse({"--estimate", "--recover", "--promote", "--salvage", "s"}).options.estimate);
  CHECK(parse({"--estimate", "--full", "--min-bloat", "5", "--undo-file", "u"}).options.estimate);
  CHECK(parse({"--estimate", "--dry-run", "--order", "benefit"}).options.order == Order::benefit);
}

TEST_CASE("each switch turns its own option and no other") {
  const std::vector<std::pair<std::string, bool Options::*>> switches = {
      {"--freeze", &Options::freeze},
      {"--disable-page-skipping", &Options::disable_page_skipping},
      {"--no-truncate", &Options::truncate},
      {"--no-process-toast", &Options::process_toast},
      {"--no-process-main", &Options::process_main},
      {"--dry-run", &Options::dry_run},
      {"--no-wal", &Options::wal},
      {"--force", &Options::force},
      {"--no-sync", &Options::sync},
      {"--recover", &Options::recover},
      {"--promote", &Options::promote},
      {"--follow-links", &Options::follow_links}};
  for (const auto& [flag, turned] : switches) {
    CAPTURE(flag);
    const Options options = parse({flag.c_str()}).options;
    for (const auto& other : switches) {
      CHECK((options.*other.second != Options().*other.second) == (other.second == turned));
    }
  }
}

TEST_CASE("modes and the data directory") {
  CHECK(parse({"--check"}).options.mode == Mode::check);
  CHECK(parse({"--repair", "--dry-run"}).options.mode == Mode::repair);
  const Options repair = parse({"--repair", "--discard-damaged", "--undo-file", "u"}).options;
  CHECK((repair.mode == Mode::repair && repair.discard_damaged && repair.undo_file == "u"));
  const Options undo = parse({"--undo", "u"}).options;
  CHECK((undo.mode == Mode::undo && undo.undo_file == "u"));

  CHECK(parse({}).options.data_directory == "/data");
  CHECK(parse({"-D", "a b/é"}).options.data_directory == "a b/é");
  CHECK(parse({"same", "-D", "same"}).options.data_directory == "same");
  CHECK(parse({"--", "-odd"}).options.data_directory == "-odd");
  CHECK(parse({"/abs/path/"}).options.data_directory == "/abs/path/");
  CHECK(complaint({}, nullptr).starts_with("no data directory"));
  CHECK(complaint({}, "").starts_with("no data directory"));
  CHECK(parse({"-V"}, nullptr).answer.ends_with("(for PostgreSQL 9.6 to 18)\n"));
}

TEST_CASE("wrong usage names the fault") {
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"--jobs", "many"}, "from 1 to 256"},
      {{"-j", "0"}, "--jobs"},
      {{"-j", "257"}, "--jobs"},
      {{"-j", "-1"}, "--jobs"},
      {{"-j"}, "--jobs"},
      {{"--rel", "4294967296"}, "--rel"},
      {{"--rel", "12x"}, "--rel"},
      {{"--memory", "63kB"}, "from 64 kB to 32 GB"},
      {{"--memory", "33GB"}, "--memory"},
      {{"--memory", "1G"}, "kB, MB, GB"},
      {{"--chunk-blocks", "0"}, "--chunk-blocks"},
      {{"--cost-limit", "0"}, "--cost-limit"},
      {{"--cost-delay", "-1"}, "--cost-delay"},
      {{"--eager-freeze-failure-rate", "nan"}, "from 0 to 1"},
      {{"--eager-freeze-failure-rate", "1.1"}, "from 0 to 1"},
      {{"--time-limit", "0"}, "--time-limit"},
      {{"--time-limit", "1e300d"}, "--time-limit"},
      {{"--index-cleanup", "maybe"}, "auto, on or off"},
      {{"--wal-compression", "gzip"}, "auto, off, pglz, lz4 or zstd"},
      {{"--dryrun"}, "unknown option --dryrun"},
      {{"--dryrun"}, "Did you mean --dry-run?"},
      {{"--job=4"}, "Did you mean --jobs"},
      {{"--all", "-d", "x"}, "--all cannot be used with --dbname"},
      {{"-Upostgres"}, "connects to no server"},
      {{"--port=5432"}, "connects to no server"},
      {{"--buffer-usage-limit", "1MB"}, "no buffer pool"},
      {{"-avz"}, "--analyze-only"},
      {{"-P", "4"}, "--parallel N"},
      {{"-P16"}, "--parallel N"},
      {{"--parallel", "257"}, "from 0 to 256"},
      {{"--cluster", "main"}, "such as 15/main"},
      {{"--cluster", "15"}, "such as 15/main"},
      {{"--cluster", "15/main\r"}, "such as 15/main"},
      {{"--cluster", "15/"}, "such as 15/main"},
      {{"--cluster", "15/../main"}, "such as 15/main"},
      {{"--cluster", "15/main", "dir"}, "--cluster cannot be used with a data directory"},
      {{"--heapallindexed"}, "only with --check"},
      {{"--order", "size"}, "age or benefit"},
      {{"--estimate", "--recover", "--undo-file", "u"}, "cannot be undone"},
      {{"-z"}, "--analyze-only"},
      {{"-x"}, "unknown option -x"},
      {{"--no-wal=false"}, "no-wal"},
      {{""}, "DATADIR"},
      {{"-t", ""}, "--table"},
      {{"one", "two"}, "two data directories"},
      {{"one", "-D", "two"}, "two data directories"},
      {{"--undo-file", "--dry-run"}, "--undo-file lacks its value"},
      {{"--repair"}, "needs --undo-file"},
      {{"--discard-damaged"}, "only with --repair"},
      {{"--check", "--repair"}, "--check cannot be used with --repair"},
      {{"--undo", "u", "--check"}, "--check cannot be used with --undo"},
      {{"--check", "--recover"}, "recovery writes"},
      {{"--dry-run", "--promote"}, "recovery writes"},
      {{"--recover", "--undo-file", "u"}, "cannot be undone"},
      {{"--undo", "u", "--undo-file", "v"}, "--undo cannot be used with --undo-file"},
      {{"--undo", "u", "-t", "t"}, "whole run"},
      {{"--discard-damaged", "--repiar"}, "Did you mean --repair?"},
      {{"-j", "0", "-j", "2"}, R"(invalid value "0" for --jobs)"},
      {{"--memory", "0.5kB"}, R"(invalid value "0.5kB" for --memory)"},
      {{"-j", "--dry-run"}, "--jobs lacks its value"},
      {{"-q", "-v"}, "--quiet cannot be used with --verbose"}};
  for (const auto& [arguments, expected] : cases) {
    const std::string said = complaint(arguments);
    CAPTURE(expected, said);
    CHECK(said.find(expected) != std::string::npos);
  }
}

TEST_CASE("every exclusion is refused with its own reason, in either order") {
  const std::set<std::string> with_value = {
      "--undo",        "--undo-file",     "--salvage",          "--rel",
      "--table",       "--dbname",        "--schema",           "--exclude-schema",
      "--min-xid-age", "--min-mxid-age",  "--export",           "--file",
      "--pgdata",      "--exclude-table", "--exclude-database", "--index-cleanup"};
  const auto word = [&](std::string_view flag) {
    if (flag == "--cluster") return std::string("--cluster=15/main");
    return std::string(flag) + (with_value.contains(std::string(flag)) ? "=1" : "");
  };
  for (const option_rules::Exclusion& rule : option_rules::exclusions()) {
    for (const std::string_view other : rule.others) {
      const std::string first = word(rule.flag);
      const std::string second = word(other);
      const std::string wanted = fmt::format("{} cannot be used with {}: {} {}", rule.flag, other,
                                             rule.reason, rule.next_step);
      CHECK(complaint({first.c_str(), second.c_str()}) == wanted);
      CHECK(complaint({second.c_str(), first.c_str()}) == wanted);
    }
  }
}

TEST_CASE("--help and --version are answered in spite of other mistakes") {
  CHECK(parse({"-j", "0", "--help"}).answer == parse({"--help"}).answer);
  CHECK(parse({"--check", "--repair", "--help"}).answer == parse({"--help"}).answer);
  CHECK(parse({"-t", "", "-V"}).answer == parse({"-V"}).answer);
}

TEST_CASE("the library refuses what is unsafe, and accepts what is only pointless") {
  const auto cause = [](Options options) -> std::string {
    options.data_directory = "/data";
    try {
      require_valid(options);
      return "";
    } catch (const Error& error) {
      return error.failure().cause;
    }
  };
  CHECK(cause({.mode = Mode::check, .freeze = true}).empty());
  CHECK(cause({.cost_delay_ms = 20'000}).empty());
  CHECK(cause({.jobs = 0}) == R"(invalid value "0" for --jobs)");
  CHECK(cause({.mode = Mode::repair}).starts_with("--repair needs --undo-file"));
  CHECK(cause({.mode = Mode::undo}).starts_with("an undo needs the undo file"));
  CHECK(cause({.recover = true, .undo_file = "u"}).ends_with("recovery cannot be undone"));
}

TEST_CASE("the manual, the man page and both completions have the program's flags") {
  const std::string help = parse({"--help"}).answer;
  const std::set<std::string> flags =
      flags_in(std::istringstream(help.substr(0, help.find("Examples:"))), "  -");
  REQUIRE(flags.contains("--rel"));
  REQUIRE(flags.contains("-j"));
  CHECK(flags_in(source("docs/usage.md"), "| `-", '`') == flags);
  CHECK(flags_in(source("docs/pgpvac-offline.1"), "\\fB\\-") == flags);
  CHECK(flags_in(source("tools/completion/_pgpvac-offline"), "  '", '[') == flags);

  std::set<std::string> long_flags = flags;
  std::erase_if(long_flags, [](const std::string& flag) { return !flag.starts_with("--"); });
  CHECK(flags_in(source("tools/completion/pgpvac-offline.bash"), "        --") == long_flags);

  std::istringstream lines(help);
  for (std::string line; std::getline(lines, line);) CHECK(line.size() <= 80);
}

}  // namespace
}  // namespace pgpvac::cli
