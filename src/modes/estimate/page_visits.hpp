// One worker's means to read the pages of a sample, and to weigh their images.
#pragma once

#include <functional>

#include "modes/estimate/sample.hpp"
#include "storage/changing_reader.hpp"

namespace pgpvac::estimate {

class PageVisits {
 public:
  // It may throw Damage, which leaves the page out of the sample.
  using Visitor = std::function<void(BlockNumber, PageView)>;

  PageVisits(const cluster::Cluster& cluster, Compression compression,
             const workers::Requests& requests, workers::ProblemLog& problems)
      : cluster_(cluster), compression_(compression), requests_(requests), problems_(problems) {}

  const cluster::Cluster& cluster() const { return cluster_; }
  storage::ChangingReader open(const catalog::Relation& relation) const;

  // Visits those of the blocks that can be read, and returns how many visits have succeeded. It
  // asks for blocks well before it reads them, so that the storage has many requests at once.
  std::uint32_t visit(catalog::TableRef relation, std::span<const BlockNumber> blocks,
                      const Visitor& visitor);

  // What the page takes in the WAL.
  ImageBytes image_of(PageView page);

 private:
  const cluster::Cluster& cluster_;
  Compression compression_;
  const workers::Requests& requests_;
  workers::ProblemLog& problems_;
  ImageCompressor compressor_{1};
};

}  // namespace pgpvac::estimate
