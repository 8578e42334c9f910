#include "modes/export/file_shape.hpp"

#include <algorithm>

#include "catalog/toast.hpp"
#include "storage/surviving_reader.hpp"

namespace pgpvac::row_export {
namespace {

// After the OID, be that in the header or the first column.
bool starts_with_name(const HeapTuple& tuple) {
  const std::size_t start = tuple.oid() ? 0 : sizeof(Oid);
  if (tuple.values().size() < start + kNameLength) return false;
  const Bytes name = tuple.values().subspan(start, kNameLength);
  const std::size_t length = terminated_text(name).size();
  return length > 0 && length < kNameLength && all_zero(name.subspan(length));
}

// A table of two integers and a text can look the same, so this is only a hint.
bool is_first_of_chunks(const HeapTuple& tuple) {
  constexpr std::size_t kChunkColumns = 3;
  try {
    const catalog::Chunk chunk = catalog::read_chunk(tuple);
    return tuple.column_count() == kChunkColumns && chunk.value >= catalog::kFirstUserOid &&
           chunk.number == 0;
  } catch (const Damage&) {
    return false;
  }
}

bool has_special_space(const storage::PageOrDamage& stored) {
  try {
    return stored.page().special() != kPageSize;
  } catch (const Damage&) {
    return false;
  }
}

}  // namespace

bool FileShape::could_be(const CatalogDefinition& catalog, const Version& version) const {
  const auto count = std::ranges::count_if(catalog.columns, [&](const CatalogColumn& column) {
    return column.majors.contains(version.major);
  });
  return has_names && columns == static_cast<std::size_t>(count);
}

FileShape shape_of(const storage::SurvivingFork& fork) {
  storage::SurvivingReader reader(fork);
  FileShape shape;
  unsigned index_pages = 0;
  constexpr std::uint32_t kMostBlocks = 1024;
  const BlockNumber end = fork.blocks.first + std::min(fork.blocks.size(), kMostBlocks);
  for (BlockNumber block = fork.blocks.first; block < end && !shape.has_rows; ++block) {
    const storage::SurvivingPage& read = reader.read(block);
    if (read.state == storage::SurvivingPage::State::damaged &&
        has_special_space(reader.as_stored())) {
      // One such page may be a table's, and damaged.
      if (++index_pages == std::min(2U, fork.blocks.size())) return {.is_index = true};
      continue;
    }
    shape.has_names = true;
    read.for_each_tuple([&](OffsetNumber, const HeapTuple& tuple) {
      shape.has_rows = true;
      shape.columns = std::max(shape.columns, tuple.column_count());
      shape.holds_chunks |= is_first_of_chunks(tuple);
      shape.has_names &= starts_with_name(tuple);
    });
  }
  // Where this has given up, later pages may have some.
  return shape.has_rows ? shape : FileShape{.has_rows = end < fork.blocks.end};
}

}  // namespace pgpvac::row_export
