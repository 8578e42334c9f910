#include "commit/batch_images.hpp"

namespace pgpvac::commit {

// The pages have neither their new LSN nor their checksum yet. An image needs neither, because
// replay sets both.
BatchImages::Lengths BatchImages::build(const Batch& batch, Compression compression) {
  images_.clear();
  compressor_.clear();
  Lengths lengths;
  for (const Batch::Record& record : batch.records) {
    for (std::size_t i = record.first_page; i < record.first_page + record.page_count; ++i) {
      const Batch::Place& place = batch.places[i];
      Image& image =
          images_.emplace_back(BlockAddress{place.target.relation, place.target.fork, place.block},
                               place.id, batch.pages[i].view());
      compressor_.compress(image, compression);
    }
    lengths.last_record =
        align_up(record_length(record.spec, images().last(record.page_count)), kMaxAlign);
    lengths.total += lengths.last_record;
  }
  return lengths;
}

}  // namespace pgpvac::commit
