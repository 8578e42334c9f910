// --dry-run: counts the WAL that the batches would take, and discards every change.
#pragma once

#include <atomic>

#include "commit/batch_images.hpp"
#include "commit/discarding_disk.hpp"
#include "commit/durability.hpp"
#include "workers/shared.hpp"

namespace pgpvac::commit {

class CountingDurability final : public Durability {
 public:
  explicit CountingDurability(const Policy& policy)
      : Durability({.takes_records = policy.wal, .keeps_pages = false}), images_(policy.compress) {}

  Ticket submit(unsigned /*slot*/, Batch& batch) override {
    // The headers of WAL pages add less than 1/256, and a filler completes the batch's last page.
    const std::size_t bytes = images_.build(batch).total;
    if (bytes > 0) *wal_bytes_ += align_up(bytes + bytes / 256, kPageSize);
    return {};
  }
  bool is_complete(Ticket /*ticket*/) const override { return true; }
  void wait(Ticket /*ticket*/) override {}

  Disk& disk() override { return disk_; }
  void change_files(const std::function<void()>& /*step*/) override {}

  std::uint64_t wal_bytes() const override { return *wal_bytes_; }

 private:
  BatchImages images_;
  DiscardingDisk disk_;
  workers::Shared<std::atomic<std::uint64_t>> wal_bytes_;
};

}  // namespace pgpvac::commit
