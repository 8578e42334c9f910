// The default: a page's image is durable in the WAL before the page is overwritten.
#pragma once

#include "commit/batch_images.hpp"
#include "commit/compression_budget.hpp"
#include "commit/durability.hpp"
#include "commit/wal.hpp"

namespace pgpvac::commit {

// A ticket is the LSN at which the batch's WAL ends. It is complete once the WAL is synced that
// far.
class WalDurability final : public Durability {
 public:
  WalDurability(const Policy& policy, Wal& wal, Disk& disk);

  Ticket submit(unsigned slot, Batch& batch) override;
  bool is_complete(Ticket ticket) const override { return wal_.durable() >= Lsn{ticket.position}; }
  void wait(Ticket ticket) override;
  void hasten(Ticket ticket) override;

  Disk& disk() override { return disk_; }
  std::uint64_t wal_bytes() const override { return wal_.appended_bytes(); }

 private:
  BatchImages::Lengths build_images(const Batch& batch);

  const Policy& policy_;
  Wal& wal_;
  Disk& disk_;
  CompressionBudget budget_;
  BatchImages images_;
  WalEncoder encoder_;
};

}  // namespace pgpvac::commit
