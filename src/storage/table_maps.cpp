#include "storage/table_maps.hpp"

#include "datadir/data_directory.hpp"
#include "format/maps.hpp"
#include "storage/fork_size.hpp"

namespace pgpvac::storage {

TableMaps::Map::Map(const std::string& path, bool checksums)
    : reader_(path, measure_fork(path).end, checksums) {}

PageView TableMaps::Map::page(BlockNumber block) {
  if (block == loaded_) return page_.view();
  if (block >= end() || reader_.try_read(block, page_)) page_ = {};
  loaded_ = block;
  return page_.view();
}

TableMaps::TableMaps(const std::string& main_path, bool checksums)
    : visibility_(datadir::fork_path(main_path, Fork::visibility_map), checksums),
      free_space_(datadir::fork_path(main_path, Fork::free_space_map), checksums) {}

std::uint8_t TableMaps::visibility_bits(BlockNumber block) {
  using namespace visibility_map;
  return bits_at(visibility_.page({block.value / kBlocksPerPage}), block.value % kBlocksPerPage);
}

bool TableMaps::seems_used(BlockNumber block) {
  using namespace free_space_map;
  const std::uint8_t slot = slot_at(free_space_.page(block_of(0, block.value / kSlotsPerPage)),
                                    block.value % kSlotsPerPage);
  return slot != 0 && slot != kWholePage;
}

BlockNumber TableMaps::end_of_marked_blocks() {
  using namespace visibility_map;
  const std::uint32_t pages = std::min(visibility_.end().value, UINT32_MAX / kBlocksPerPage);
  for (std::uint32_t number = pages; number-- > 0;) {
    if (const std::uint32_t end = end_of_marks(visibility_.page({number})); end > 0)
      return {number * kBlocksPerPage + end};
  }
  return {};
}

}  // namespace pgpvac::storage
