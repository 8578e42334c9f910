#include "modes/check/maps.hpp"

#include <fmt/core.h>

#include "format/maps.hpp"

namespace pgpvac::check {
namespace {

using namespace visibility_map;

void mend_as_empty(BlockNumber block, const MapVisitor& visit) {
  Page empty;
  empty.initialise(0);
  if (visit.on_mended_page) visit.on_mended_page(block, empty);
}

void for_each_sound_page(const cluster::Cluster& cluster, const Part& map, ProblemCode code,
                         const MapVisitor& visit,
                         const std::function<void(BlockNumber, PageView)>& check) {
  storage::PageReader file = map.open(cluster.checksums());
  Page page;
  for (BlockNumber block; block < map.end; ++block) {
    if (const std::optional<Damage> damage = file.try_read(block, page)) {
      visit.on_damage(
          {code, fmt::format("page {} of the map is unreadable: {}", block.value, damage->what())});
      mend_as_empty(block, visit);
      continue;
    }
    check(block, page.view());
  }
  if (!map.ends_mid_page) return;
  visit.on_damage({code, map.path + " ends in the middle of a page"});
  mend_as_empty(map.end, visit);
}

// Clears the wrong ones among the bits of the blocks from `first` on, and says if there were any.
bool correct(std::span<std::uint8_t> bits, std::size_t first, const HeapNotes& heap,
             const MapVisitor& visit) {
  bool changed = false;
  for (std::size_t i = 0; i < bits.size(); ++i) {
    const bool exists = first + i < heap.notes.size();
    const std::uint8_t beyond = heap.end_is_certain ? 0 : kBothBits;
    const std::uint8_t allowed = exists ? heap.notes[first + i] & kBothBits : beyond;
    if ((bits[i] & ~allowed) != 0) {
      const char* message = !exists        ? "the map marks a page that lies past the table's end"
                            : allowed == 0 ? "the map calls the page all-visible, but it is not"
                                           : "the map calls the page all-frozen, but it is not";
      visit.on_damage(
          {ProblemCode::visibility_map, message, {}, static_cast<std::uint32_t>(first + i)});
    }
    const bool edited = exists && (heap.notes[first + i] & block_note::kEdited) != 0;
    const std::uint8_t kept = edited ? 0 : bits[i] & allowed;
    changed |= kept != bits[i];
    bits[i] = kept;
  }
  return changed;
}

}  // namespace

void check_visibility_map(const cluster::Cluster& cluster, const Table& table,
                          const HeapNotes& heap, const MapVisitor& visit) {
  const Part& map = table.visibility;
  std::vector<std::uint8_t> bits;
  for_each_sound_page(
      cluster, map, ProblemCode::visibility_map, visit, [&](BlockNumber block, PageView page) {
        if (cluster.is_recent(page)) return;
        // Most of a small table's map is zero, and need not be decoded.
        const std::size_t used =
            as_text(page.bytes().subspan(kPageHeaderSize)).find_last_not_of('\0') + 1;
        bits.resize(used * 4);
        decode(page, bits);
        if (!correct(bits, std::size_t{block.value} * kBlocksPerPage, heap, visit) ||
            !visit.on_mended_page)
          return;
        Page mended;
        encode(bits, mended);
        mended.set_lsn(page.lsn());
        visit.on_mended_page(block, mended);
      });
}

void check_free_space_map(const cluster::Cluster& cluster, const Part& map,
                          const MapVisitor& visit) {
  for_each_sound_page(cluster, map, ProblemCode::free_space_map, visit,
                      [](BlockNumber, PageView) {});
}

}  // namespace pgpvac::check
