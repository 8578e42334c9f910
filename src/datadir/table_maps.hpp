// Looking single blocks up in a table's visibility map and free space map.
#pragma once

#include "datadir/relation_fork.hpp"

namespace pgpvac::datadir {

// A map page that is missing or damaged reads as zeros, as it does for the server.
class TableMaps {
 public:
  TableMaps(const std::string& main_path, bool checksums);

  std::uint8_t visibility_bits(BlockNumber block);
  std::uint8_t free_space_category(BlockNumber block);
  // Whether either map shows that the block was once in use.
  bool remember_rows_in(BlockNumber block);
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
    ForkReader reader_;
    bool checksums_;
    BlockNumber loaded_ = kNoBlock;
    Page page_;
  };

  Map visibility_;
  Map free_space_;
};

}  // namespace pgpvac::datadir
