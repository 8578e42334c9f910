// The page images of a batch's WAL records, and the room that those records take.
#pragma once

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

  // Makes the images. They point into the batch, and last until the next call.
  Lengths build(const Batch& batch, Compression compression);
  // In the order of the records that carry them.
  std::span<const Image> images() const { return images_; }

 private:
  std::vector<Image> images_;
  ImageCompressor compressor_{kBatchPages};
};

}  // namespace pgpvac::commit
