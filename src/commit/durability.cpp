#include "commit/durability.hpp"

#include "commit/counting_durability.hpp"
#include "commit/fenced_durability.hpp"
#include "commit/journal_durability.hpp"
#include "commit/wal_durability.hpp"

namespace pgpvac::commit {

std::unique_ptr<Durability> make_durability(const datadir::DataDirectory& directory,
                                            const Policy& policy, Wal& wal, Disk& disk,
                                            Disk& own_disk) {
  if (policy.dry_run) return std::make_unique<CountingDurability>(policy);
  if (!policy.wal) return std::make_unique<FencedDurability>(directory, policy, wal, disk);
  auto logged = std::make_unique<WalDurability>(policy, wal, disk);
  if (!policy.has_unlogged) return logged;
  return std::make_unique<JournalDurability>(std::move(logged), directory, policy, own_disk);
}

}  // namespace pgpvac::commit
