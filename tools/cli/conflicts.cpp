#include "cli/conflicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "base/error.hpp"

namespace pgpvac::cli {
namespace {

struct Conflict {
  std::string_view flag;
  std::vector<std::string_view> others;
  std::string_view reason;
  std::string_view next_step;
};

std::vector<Conflict> conflicts() {
  return {
      {"--check", {"--repair", "--undo"}, "a check changes nothing", "Run one after the other."},
      {"--undo",
       {"--repair", "--undo-file", "--salvage"},
       "an undo only puts bytes back",
       "Run one after the other."},
      {"--undo",
       {"--rel", "--table", "--dbname", "--schema", "--exclude-schema", "--min-xid-age",
        "--min-mxid-age"},
       "an undo takes a whole run back",
       "Leave the selection out."},
      {"--undo",
       {"--recover", "--promote"},
       "after a recovery the undo file no longer fits",
       "Run --undo alone."},
      {"--check",
       {"--recover", "--promote"},
       "recovery writes, and a check changes nothing",
       "Check the directory as it is, or recover it in a run of its own first."},
      {"--check",
       {"--undo-file", "--freeze"},
       "a check changes nothing",
       "Leave it out, or vacuum or repair in a run of its own."},
      {"--check",
       {"--salvage"},
       "a check does not look for dead rows",
       "To export them without changing anything, use --dry-run --salvage DIR."},
      {"--repair",
       {"--salvage"},
       "a repair does not look for dead rows",
       "Export them first, with --dry-run --salvage DIR."},
      {"--repair",
       {"--freeze"},
       "a repair freezes only the pages that it mends",
       "Vacuum in a run of its own, after the repair."},
      {"--dry-run",
       {"--recover", "--promote"},
       "recovery writes, and a dry run changes nothing",
       "Leave --dry-run out, or try the run on a copy."},
      {"--undo-file",
       {"--recover", "--promote"},
       "the server's recovery cannot be undone",
       "Copy the directory if you may need it as it is. Then recover it in one run, and use "
       "--undo-file in the next."},
      {"--quiet", {"--verbose"}, "they ask for opposite things", "Choose one."},
  };
}

}  // namespace

void reject_conflicts(const std::vector<std::string>& given) {
  const auto has = [&](std::string_view flag) {
    return std::find(given.begin(), given.end(), flag) != given.end();
  };
  for (const Conflict& conflict : conflicts()) {
    const auto other = std::find_if(conflict.others.begin(), conflict.others.end(), has);
    if (!has(conflict.flag) || other == conflict.others.end()) continue;
    throw Error(
        fmt::format("{} cannot be used with {}: {}", conflict.flag, *other, conflict.reason), "",
        std::string(conflict.next_step));
  }
  if (has("--discard-damaged") && !has("--repair")) {
    throw Error(
        "--discard-damaged works only with --repair", "",
        "Run --check first. To give up what it cannot read, add --repair --undo-file FILE.");
  }
  if (has("--repair") && !has("--undo-file") && !has("--dry-run")) {
    throw Error("--repair needs --undo-file, so that the repair can be taken back", "",
                "Add --undo-file FILE, with a new file outside the data directory.");
  }
}

}  // namespace pgpvac::cli
