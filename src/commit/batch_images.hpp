// The page images of a batch's WAL records, and the room that those records take.
#pragma once

#include <memory>

#include "commit/batch.hpp"
#include "format/wal_record.hpp"

namespace pgpvac::commit {

// One object serves batch after batch, so that its buffers are allocated once.
class BatchImages {
 public:
  // Record lengths, each padded as in the WAL, without the headers of WAL pages.
  struct Lengths {
    std::size_t total = 0;
    std::size_t last_record = 0;
  };

  explicit BatchImages(bool may_use_lz4) : may_use_lz4_(may_use_lz4) {}

  // Makes the images. They point into the batch, and last until the next call.
  Lengths build(const Batch& batch);
  // In the order of the records that carry them.
  std::span<const Image> images() const { return images_; }

 private:
  using Pages = std::array<Page, kBatchPages>;

  bool may_use_lz4_;
  std::vector<Image> images_;
  std::unique_ptr<Pages> compressed_ = std::make_unique_for_overwrite<Pages>();
};

}  // namespace pgpvac::commit
