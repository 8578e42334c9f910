// Looking single blocks up in a table's visibility map and free space map.
#pragma once

#include "storage/page_reader.hpp"

namespace pgpvac::storage {

// A map page that is missing or damaged reads as zeros, as it does for the server.
class TableMaps {
 public:
  TableMaps(const std::string& main_path, bool checksums);

  std::uint8_t visibility_bits(BlockNumber block);
  // Whether the visibility map marks the block, which it does only once that is in use.
  bool is_marked(BlockNumber block) { return visibility_bits(block) != 0; }
  // Whether the free space map has the block as partly filled. That is a hint only: the map can
  // reach the disk before a crash takes the block's first rows.
  bool seems_used(BlockNumber block);
  // Where the last block that the visibility map marks ends.
  BlockNumber end_of_marked_blocks();

 private:
  class Map {
   public:
    Map(const std::string& path, bool checksums);
    BlockNumber end() const { return reader_.end(); }
    // Valid until the next call.
    PageView page(BlockNumber block);

   private:
    PageReader reader_;
    BlockNumber loaded_ = kNoBlock;
    Page page_;
  };

  Map visibility_;
  Map free_space_;
};

}  // namespace pgpvac::storage
