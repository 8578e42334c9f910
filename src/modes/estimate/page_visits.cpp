#include "modes/estimate/page_visits.hpp"

namespace pgpvac::estimate {

storage::ChangingReader PageVisits::open(const catalog::Relation& relation) const {
  return {cluster_.directory.fork_path(relation.locator, Fork::main), cluster_.checksums()};
}

std::uint32_t PageVisits::visit(catalog::TableRef relation, std::span<const BlockNumber> blocks,
                                const Visitor& visitor) {
  constexpr std::size_t kBatch = 64;
  const bool is_unsettled = cluster_.transactions.is_unsettled();
  storage::ChangingReader file = open(*relation.table);
  std::uint32_t visited = 0;
  std::size_t expected = 0;
  Page page;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (i % kBatch == 0 && blocks.size() > 1) {
      requests_.throw_if_stopping();
      for (; expected < std::min(blocks.size(), i + 2 * kBatch); ++expected)
        file.expect(blocks[expected]);
    }
    try {
      if (!file.read(blocks[i], page)) continue;
      visitor(blocks[i], page.view());
      ++visited;
    } catch (const Damage& damage) {
      if (is_unsettled) continue;
      problems_.add(relation.database->name, relation.table->qualified_name(),
                    damage.in_block(blocks[i].value));
    }
  }
  return visited;
}

ImageBytes PageVisits::image_of(PageView page) {
  // The record's headers, its share of those of WAL pages, and of the filler that ends a batch.
  constexpr double kOverhead = 200;
  Image image({}, 0, page);
  const auto plain = static_cast<double>(kPageSize - image.hole_length);
  if (compression_ != Compression::none) {
    compressor_.clear();
    compressor_.compress(image, compression_);
  }
  const bool has_shrunk = image.compression != Compression::none;
  return {plain + kOverhead,
          (has_shrunk ? static_cast<double>(image.compressed.size()) : plain) + kOverhead};
}

}  // namespace pgpvac::estimate
