// Loading and storing a relation's maps. One worker does each, so a map page has one writer.
#pragma once

#include "modes/vacuum/table_access.hpp"
#include "modes/vacuum/tally.hpp"

namespace pgpvac::vacuum {

// A damaged map page reads as empty, as it does for the server, and is written anew. A file has
// the length that the plan found. If an earlier round has added pages, they are just written again.
class MapFile {
 public:
  // `tally` counts the pages that are written.
  MapFile(const TableAccess& table, const RelationJob& relation, Fork fork, TableTally& tally);

  bool exists() const { return exists_; }
  BlockNumber end() const { return file_.end(); }
  // All zero if it is past the end or damaged.
  PageView read(BlockNumber block);
  // The map is about to offer this block of the relation as wholly free, and none after it.
  void offers_up_to(BlockNumber block) { last_offered_ = block; }
  // Writes it unless the file already says the same.
  void update(BlockNumber block, const Page& page);

 private:
  void log_if_new(BlockNumber block);

  const TableAccess& table_;
  const RelationJob& relation_;
  Fork fork_;
  TableTally& tally_;
  bool exists_;
  storage::PageReader file_;
  std::optional<BlockNumber> last_offered_;
  Page page_;
};

// Each span has one element for each block of the relation. When storing, those from `new_end` on
// are about to be truncated, and must be zero.
void load_visibility(MapFile& map, std::span<std::uint8_t> bits);
void store_visibility(MapFile& map, std::span<const std::uint8_t> bits, BlockNumber new_end);
void load_free_space(MapFile& map, std::span<std::uint8_t> categories);
void store_free_space(MapFile& map, std::span<const std::uint8_t> categories, BlockNumber new_end);

}  // namespace pgpvac::vacuum
