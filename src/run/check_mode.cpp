#include <fmt/core.h>

#include "base/error.hpp"
#include "commit/wal_folder.hpp"
#include "run/modes.hpp"
#include "run/survey.hpp"

namespace pgpvac {
namespace {

void add_notes_on_wal(Report& report, const datadir::DataDirectory& directory,
                      std::optional<Lsn> unreplayed_from) {
  if (unreplayed_from) {
    report.notes.push_back(fmt::format(
        "This is a crashed copy, a backup or a standby. Unreplayed WAL, from {} on, may explain "
        "some findings, and pages changed since then were checked only by themselves. Recover a "
        "copy for a full check.",
        to_string(*unreplayed_from)));
    return;
  }
  try {
    commit::WalFolder(directory).read_from_checkpoint();
  } catch (const Error& error) {
    report.notes.push_back(fmt::format("The server cannot start from this WAL: {}.", error.what()));
  }
}

}  // namespace

// It needs neither the configuration nor the WAL.
void run_check(RunContext& context) {
  Report& report = context.report;
  const datadir::DataDirectory directory(context.root);
  report.major = directory.version().major;
  const std::optional<Lsn> unreplayed_from = check::find_unreplayed_wal(directory);
  add_notes_on_wal(report, directory, unreplayed_from);
  mvcc::Transactions transactions(
      directory, 0, [&](const Damage& damage) { context.problems.add("", "", damage); });
  Survey survey(context, directory, transactions, unreplayed_from);
  survey.report();
  std::ranges::copy(survey.mendable(), std::back_inserter(report.problems));
}

}  // namespace pgpvac
