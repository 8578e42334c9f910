// --no-wal: pages are overwritten without protection.
//
// A crash may leave them torn, so pg_control holds a state on which no server starts until the run
// has finished.
#pragma once

#include "commit/durability.hpp"
#include "commit/stop_records.hpp"
#include "commit/wal.hpp"

namespace pgpvac::commit {

class FencedDurability final : public Durability {
 public:
  FencedDurability(const datadir::DataDirectory& directory, const Policy& policy, Wal& wal,
                   Disk& disk)
      : Durability({.takes_records = false, .keeps_order = false, .phase = RunPhase::without_wal}),
        directory_(directory),
        policy_(policy),
        wal_(wal),
        disk_(disk) {}

  Ticket submit(unsigned /*slot*/, Batch& /*batch*/) override { return {}; }
  bool is_complete(Ticket /*ticket*/) const override { return true; }
  void wait(Ticket /*ticket*/) override {}

  Disk& disk() override { return disk_; }

  void on_shutdown() override { log_stop_records(directory_, policy_, wal_); }

  bool could_lose_pages(bool files_are_dirty) const override { return files_are_dirty; }
  std::uint64_t wal_bytes() const override { return wal_.appended_bytes(); }

 private:
  const datadir::DataDirectory& directory_;
  const Policy& policy_;
  Wal& wal_;
  Disk& disk_;
};

}  // namespace pgpvac::commit
