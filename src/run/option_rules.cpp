#include "run/option_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>

namespace pgpvac::option_rules {
namespace {

constexpr double kMaxOid = std::numeric_limits<std::uint32_t>::max();
constexpr double kMaxInt = std::numeric_limits<std::int32_t>::max();
constexpr double kYearMs = 365.0 * 24 * 3600 * 1000;

using enum Binds;

constexpr Range kRanges[] = {
    {"--rel", 1, kMaxOid, "a whole number from 1 to 4294967295", command_line, command_line},
    {"--min-xid-age", 0, kMaxInt, "a whole number from 0 to 2147483647", command_line,
     command_line},
    {"--min-mxid-age", 0, kMaxInt, "a whole number from 0 to 2147483647", command_line,
     command_line},
    {"--jobs", 1, kMaxJobs, "a whole number from 1 to 256"},
    {"--parallel", 0, kMaxJobs, "a whole number from 0 to 256", command_line, command_line},
    {"--memory", kMinMemoryBytes, kMaxMemoryBytes,
     "a size from 64 kB to 32 GB, in B, kB, MB, GB or TB"},
    {"--chunk-blocks", 1, kMaxInt, "a whole number from 1 to 2147483647", everyone, command_line},
    {"--eager-freeze-failure-rate", 0, 1, "a number from 0 to 1"},
    {"--min-bloat", 0, 100, "a number of percent from 0 to 100"},
    {"--cost-delay", 0, 10'000, "a time from 0 to 10s; a bare number is milliseconds", everyone,
     command_line},
    {"--cost-limit", 1, kMaxInt, "a whole number from 1 to 2147483647", everyone, command_line},
    {"--time-limit", 1, kYearMs, "a time from 1ms to 365d, in us, ms, s, min, h or d", command_line,
     command_line},
};

// The numbers in `options` that have a bound which binds everyone. An unset one is left out.
std::map<std::string_view, double> numbers_in(const Options& options) {
  std::map<std::string_view, double> numbers = {
      {"--memory", static_cast<double>(options.memory_bytes)},
      {"--chunk-blocks", options.chunk_blocks},
      {"--min-bloat", options.min_bloat_percent},
      {"--cost-delay", options.cost_delay_ms}};
  if (options.jobs) numbers["--jobs"] = *options.jobs;
  if (options.cost_limit) numbers["--cost-limit"] = *options.cost_limit;
  if (options.eager_freeze_failure_rate)
    numbers["--eager-freeze-failure-rate"] = *options.eager_freeze_failure_rate;
  return numbers;
}

// Whether `options` amount to each flag that is named in a rule which binds everyone.
std::map<std::string_view, bool> flags_in(const Options& options) {
  return {{"--check", options.mode == Mode::check},
          {"--repair", options.mode == Mode::repair},
          {"--undo", options.mode == Mode::undo},
          {"--undo-file", !options.undo_file.empty()},
          {"--salvage", !options.salvage_directory.empty()},
          {"--dry-run", options.dry_run},
          {"--estimate", options.estimate},
          {"--full", options.full},
          {"--only-indexes", options.only_indexes},
          {"--low-space", options.low_space},
          {"--no-process-toast", !options.process_toast},
          {"--no-process-main", !options.process_main},
          {"--export", options.mode == Mode::export_rows},
          {"--deep", options.deep},
          {"--columns", !options.columns.empty()},
          {"--file", !options.heap_file.empty()},
          {"--toast-file", !options.toast_file.empty()},
          {"--recover-only", options.mode == Mode::recover},
          {"--recover", options.recover},
          {"--promote", options.promote}};
}

void require_in_range(const Options& options) {
  for (const auto& [flag, number] : numbers_in(options)) {
    const Range& range = range_of(flag);
    // Both comparisons are false for NaN, which is therefore refused.
    const bool fits = (range.least_binds == command_line || number >= range.least) &&
                      (range.most_binds == command_line || number <= range.most);
    if (!fits) throw invalid_value(flag, fmt::format("{}", number), range.wanted);
  }
}

// The flags that narrow the selection, and `others`.
std::vector<std::string_view> selection_and(std::initializer_list<std::string_view> others) {
  std::vector<std::string_view> flags = {"--rel",
                                         "--table",
                                         "--dbname",
                                         "--schema",
                                         "--exclude-schema",
                                         "--exclude-table",
                                         "--exclude-database",
                                         "--min-xid-age",
                                         "--min-mxid-age"};
  flags.insert(flags.end(), others);
  return flags;
}

Error refusal(const Exclusion& exclusion, std::string_view other) {
  return {fmt::format("{} cannot be used with {}: {}", exclusion.flag, other, exclusion.reason), "",
          std::string(exclusion.next_step)};
}

}  // namespace

const Range& range_of(std::string_view flag) {
  const Range* range = std::ranges::find(kRanges, flag, &Range::flag);
  if (range == std::end(kRanges)) throw std::out_of_range(fmt::format("{} has no range", flag));
  return *range;
}

// When several rules are broken, the user is told of the first.
std::span<const Exclusion> exclusions() {
  static const std::vector<Exclusion> kExclusions = {
      {"--estimate",
       {"--check", "--repair", "--undo", "--export", "--file", "--recover-only"},
       "an estimate plans a vacuum or --full, and nothing else",
       "Leave --estimate out. To try a repair or an undo, stop the server and add --dry-run.",
       everyone},
      {"--check",
       {"--repair", "--undo"},
       "a check changes nothing",
       "Run one after the other.",
       command_line},
      {"--undo",
       {"--repair", "--undo-file"},
       "an undo only puts bytes back",
       "Run one after the other.",
       command_line},
      {"--undo",
       {"--salvage"},
       "an undo only puts bytes back",
       "Run one after the other.",
       everyone},
      {"--undo", selection_and({}), "an undo takes a whole run back", "Leave the selection out.",
       command_line},
      // In the library an undo's file is Options::undo_file, so the rule on --undo-file binds it.
      {"--undo",
       {"--recover", "--promote"},
       "after a recovery the undo file no longer fits",
       "Run --undo alone.",
       command_line},
      {"--check",
       {"--recover", "--promote"},
       "recovery writes, and a check changes nothing",
       "Check the directory as it is, or recover it in a run of its own first.",
       command_line},
      {"--check",
       {"--undo-file", "--freeze"},
       "a check changes nothing",
       "Leave it out, or vacuum or repair in a run of its own.",
       command_line},
      {"--check",
       {"--salvage"},
       "a check does not look for dead rows",
       "To export them without changing anything, use --dry-run --salvage DIR.",
       everyone},
      {"--export",
       {"--check", "--repair", "--undo", "--undo-file", "--full", "--freeze", "--recover",
        "--promote"},
       "an export only reads",
       "Run one after the other.",
       command_line},
      {"--export",
       {"--salvage"},
       "the live and the dead rows of a table would get the same file name",
       "Run one after the other, each with a folder of its own. --salvage needs --dry-run to "
       "change nothing.",
       everyone},
      {"--export",
       {"--dry-run"},
       "an export changes nothing anyway",
       "Leave --dry-run out.",
       command_line},
      {"--file", selection_and({"--full", "--undo-file", "--recover", "--promote"}),
       "a lone file is only read, and has no catalogs",
       "Leave it out, or give the data directory in place of --file.", command_line},
      {"--file",
       {"--repair"},
       "a lone file is only read",
       "Leave --repair out, or give the data directory in place of --file.",
       everyone},
      {"--file",
       {"--deep"},
       "a lone file comes without its WAL",
       "Leave --deep out, or give the data directory in place of --file.",
       everyone},
      {"--recover-only",
       selection_and({"--check", "--repair", "--undo", "--export", "--full", "--freeze"}),
       "it recovers the whole cluster, and does nothing else", "Run one after the other.",
       command_line},
      {"--recover-only",
       {"--dry-run", "--undo-file", "--salvage"},
       "it is the server that recovers, which can be neither tried out nor undone",
       "Leave it out. Copy the directory first if you may need it as it is.",
       everyone},
      {"--repair",
       {"--freeze"},
       "a repair freezes only the pages that it mends",
       "Vacuum in a run of its own, after the repair.",
       command_line},
      {"--full",
       {"--check", "--repair", "--undo"},
       "a rewrite is a kind of vacuum",
       "Run one after the other.",
       command_line},
      {"--full",
       {"--no-process-toast", "--no-process-main"},
       "a table and its TOAST table are rewritten together",
       "Leave it out. To rewrite a TOAST table alone, name it with -t.",
       everyone},
      {"--dry-run",
       {"--recover", "--promote"},
       "recovery writes, and a dry run changes nothing",
       "Leave --dry-run out, or try the run on a copy.",
       command_line},
      {"--undo-file",
       {"--recover", "--promote"},
       "the server's recovery cannot be undone",
       "Copy the directory if you may need it as it is. Then recover it in one run, and use "
       "--undo-file in the next.",
       everyone},
      {"--cluster",
       {"--pgdata", "--file"},
       "each of them says what to work on",
       "Choose one.",
       command_line},
      {"--all",
       {"--dbname"},
       "one selects every database, and the other only some",
       "Choose one.",
       command_line},
      {"--index-cleanup",
       {"--no-index-cleanup", "--force-index-cleanup"},
       "they set the same thing",
       "Choose one.",
       command_line},
      {"--no-index-cleanup",
       {"--force-index-cleanup"},
       "they ask for opposite things",
       "Choose one.",
       command_line},
      {"--quiet", {"--verbose"}, "they ask for opposite things", "Choose one.", command_line},
  };
  return kExclusions;
}

std::span<const Need> needs() {
  static const std::vector<Need> kNeeds = {
      {"--discard-damaged",
       {"--repair"},
       "--discard-damaged works only with --repair",
       "Run --check first. To give up what it cannot read, add --repair --undo-file FILE.",
       command_line},
      {"--remove-orphans",
       {"--repair"},
       "--remove-orphans works only with --repair",
       "--check lists the files. To remove them, add --repair --undo-file FILE.",
       command_line},
      {"--heapallindexed",
       {"--check"},
       "--heapallindexed works only with --check",
       "Add --check. A row that an index lacks is brought back by REINDEX, and not by --repair.",
       command_line},
      {"--deep",
       {"--salvage"},
       "--deep works only with --salvage",
       "Add --salvage DIR --dry-run.",
       everyone},
      {"--toast-file",
       {"--file"},
       "--toast-file works only with --file",
       "Add --file with the table's own file. In a data directory, the TOAST table is found by "
       "itself.",
       everyone},
      {"--file",
       {"--columns"},
       "--file needs --columns, because a heap file does not say what its columns are",
       R"(Add them in the table's order, dropped ones included: --columns "id int, name text".)",
       everyone},
      {"--columns",
       {"--export", "--salvage"},
       "--columns works only with --export or --salvage",
       "Add --export DIR for the live rows, or --salvage DIR for the dead ones.",
       everyone},
      {"--only-indexes",
       {"--full"},
       "--only-indexes works only with --full",
       "Add --full.",
       everyone},
      {"--low-space", {"--full"}, "--low-space works only with --full", "Add --full.", everyone},
      {"--repair",
       {"--undo-file", "--dry-run"},
       "--repair needs --undo-file, so that the repair can be taken back",
       "Add --undo-file FILE, with a new file outside the data directory.",
       everyone},
      // The command line cannot break this rule, because --undo takes the file as its value.
      {"--undo",
       {"--undo-file", "--dry-run"},
       "an undo needs the undo file that it is to put back",
       "Name that file in Options::undo_file.",
       everyone},
  };
  return kNeeds;
}

Error invalid_value(std::string_view flag, std::string_view value, std::string_view wanted) {
  return {fmt::format(R"(invalid value "{}" for {})", value, flag), "",
          fmt::format("Give {} {}.", flag, wanted)};
}

std::optional<Error> first_broken_rule(const std::function<bool(std::string_view)>& is_set,
                                       Binds caller) {
  const auto applies = [&](const auto& rule) {
    return (rule.binds == everyone || rule.binds == caller) && is_set(rule.flag);
  };
  for (const Exclusion& exclusion : exclusions()) {
    if (!applies(exclusion)) continue;
    const auto other = std::ranges::find_if(exclusion.others, is_set);
    if (other != exclusion.others.end()) return refusal(exclusion, *other);
  }
  for (const Need& need : needs()) {
    if (applies(need) && std::ranges::none_of(need.any_of, is_set))
      return Error(std::string(need.cause), "", std::string(need.next_step));
  }
  return std::nullopt;
}

void require_compatible(const Options& options) {
  const std::map<std::string_view, bool> flags = flags_in(options);
  const auto is_set = [&](std::string_view flag) { return flags.at(flag); };
  if (const std::optional<Error> error = first_broken_rule(is_set, everyone)) throw Error(*error);
}

}  // namespace pgpvac::option_rules

namespace pgpvac {

void require_valid(const Options& options) {
  if (options.data_directory.empty() && options.heap_file.empty())
    throw Error("no data directory is given", "", "Name it in Options::data_directory.");
  if (!options.data_directory.empty() && !options.heap_file.empty()) {
    throw Error(
        "--file cannot be used with a data directory", options.data_directory,
        "Leave the directory out, or select the table in it with --rel and its file number.");
  }
  if (options.mode == Mode::export_rows && options.export_directory.empty())
    throw Error("no folder is given for the export", "", "Name it in Options::export_directory.");
  option_rules::require_in_range(options);
  option_rules::require_compatible(options);
}

}  // namespace pgpvac
