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
      : Durability({.takes_records = policy.wal, .keeps_pages = false}), policy_(policy) {}

  // Whether the real run will wait for its storage is not known. So the count assumes that it does
  // not, and a sample of the batches shows how much less there would be if it did.
  Ticket submit(unsigned /*slot*/, Batch& batch) override {
    constexpr unsigned kBatchesPerSample = 16;
    const bool is_open = policy_.compresses_only_if_waiting;
    const std::uint64_t bytes =
        wal_bytes_of(batch, is_open ? Compression::none : policy_.compression);
    counts_->wal_bytes += bytes;
    if (is_open && batches_++ % kBatchesPerSample == 0) {
      counts_->sample_bytes += bytes;
      counts_->compressed_sample_bytes += wal_bytes_of(batch, policy_.compression);
    }
    return {};
  }
  bool is_complete(Ticket /*ticket*/) const override { return true; }
  void wait(Ticket /*ticket*/) override {}

  Disk& disk() override { return disk_; }
  void change_files(const std::function<void()>& /*step*/) override {}

  std::uint64_t wal_bytes() const override { return counts_->wal_bytes; }
  std::uint64_t compressible_wal_bytes() const override {
    if (counts_->sample_bytes == 0) return 0;
    const double share = static_cast<double>(counts_->compressed_sample_bytes) /
                         static_cast<double>(counts_->sample_bytes);
    return static_cast<std::uint64_t>((1 - share) * static_cast<double>(wal_bytes()));
  }

 private:
  struct Counts {
    std::atomic<std::uint64_t> wal_bytes;
    std::atomic<std::uint64_t> sample_bytes;
    std::atomic<std::uint64_t> compressed_sample_bytes;
  };

  // The headers of WAL pages add less than 1/256, and a filler completes the batch's last page.
  std::uint64_t wal_bytes_of(const Batch& batch, Compression compression) {
    const std::size_t bytes = images_.build(batch, compression).total;
    return align_up(bytes + bytes / 256, kPageSize);
  }

  const Policy& policy_;
  BatchImages images_;
  DiscardingDisk disk_;
  workers::Shared<Counts> counts_;
  unsigned batches_ = 0;
};

}  // namespace pgpvac::commit
