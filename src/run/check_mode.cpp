#include <fmt/core.h>

#include "base/error.hpp"
#include "commit/wal_folder.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"

namespace pgpvac {
namespace {

void note_state_of_wal(const RunContext& context, const cluster::Cluster& cluster) {
  if (cluster.unreplayed_from) {
    return context.note(fmt::format(
        "This is a crashed copy, a backup or a standby. Unreplayed WAL, from {} on, may explain "
        "some findings, and pages changed since then were checked only by themselves. Recover a "
        "copy for a full check.",
        to_string(*cluster.unreplayed_from)));
  }
  try {
    commit::WalFolder(cluster.directory).read_from_checkpoint();
  } catch (const Error& error) {
    context.note(fmt::format("The server cannot start from this WAL: {}.", error.what()));
  }
}

}  // namespace

void run_check(RunContext& context) {
  const auto cluster = open_leniently(context);
  note_state_of_wal(context, *cluster);
  search_for_damage(context, *cluster);
}

}  // namespace pgpvac
