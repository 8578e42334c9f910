#include "storage/page_reader.hpp"

#include <fmt/core.h>

#include "workers/pool.hpp"

namespace pgpvac::storage {

// Scans stay inside the fork, so only a link in an index can ask for a block past its end.
void PageReader::read_many(std::span<const BlockNumber> blocks, std::span<Page> into) {
  for (const BlockNumber block : blocks) {
    if (block < end()) continue;
    throw Damage(ProblemCode::index_structure,
                 fmt::format("a link leads to block {}, past the index's end", block.value));
  }
  files_.read(blocks, into);
  for (std::size_t i = 0; i < blocks.size(); ++i)
    verify_page(into[i].view(), blocks[i], checksums_);
}

void PageReader::read(BlockNumber block, Page& into) {
  read_many({&block, 1}, {&into, 1});
}

PageOrDamage PageReader::fetch(BlockNumber block, Page& into) {
  files_.read(block, into);
  return {into.view(), block, checksums_};
}

std::optional<Damage> PageReader::try_read(BlockNumber block, Page& into) {
  try {
    fetch(block, into).page();
    return std::nullopt;
  } catch (const Damage& damage) {
    return damage;
  }
}

// A failed read of a mapping kills the process with SIGBUS. The leader can report a worker's death,
// but nobody could report the leader's.
PageRun PageReader::scan(BlockRange wanted) {
  if (!workers::is_worker()) return files_.copy(wanted);
  workers::note_mapped_file(path());
  return files_.scan(wanted);
}

}  // namespace pgpvac::storage
