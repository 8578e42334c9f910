#include "modes/vacuum/map_files.hpp"

#include <fmt/core.h>

#include <utility>

#include "format/maps.hpp"

namespace pgpvac::vacuum {
namespace {

constexpr Page kZeroPage{};

std::optional<BlockNumber> end_of_map(const RelationJob& relation, Fork fork) {
  return fork == Fork::visibility_map ? relation.visibility_map_end : relation.free_space_map_end;
}

// The part of `all` that the `index`th page covers.
template <typename Element>
std::span<Element> share_of_page(std::span<Element> all, std::uint32_t index,
                                 std::size_t per_page) {
  const std::span<Element> rest = all.subspan(index * per_page);
  return rest.first(std::min(rest.size(), per_page));
}

}  // namespace

MapFile::MapFile(const TableAccess& table, const RelationJob& relation, Fork fork,
                 TableTally& tally)
    : table_(table),
      relation_(relation),
      fork_(fork),
      tally_(tally),
      exists_(end_of_map(relation, fork).has_value()),
      file_(datadir::fork_path(relation.path, fork),
            end_of_map(relation, fork).value_or(BlockNumber{}), table.cluster().checksums()) {}

PageView MapFile::read(BlockNumber block) {
  return block >= end() || file_.try_read(block, page_) ? kZeroPage.view() : page_.view();
}

// The server extends a file without WAL, so a standby's copy may be shorter. Once promoted, an
// older server fails on a block that its map offers and its file lacks. Logging the last such page
// makes the standby extend its file.
void MapFile::log_if_new(BlockNumber block) {
  commit::Batcher& batcher = table_.batcher();
  const commit::Target main = table_.target(relation_);
  if (!table_.job().in_wal || batcher.unwritten(main, block) != nullptr) return;
  Page& draft = batcher.draft();
  table_.open(relation_).fetch(block, draft);
  if (!all_zero(draft.bytes)) return;
  batcher.commit_draft(main, block, full_page_images_record());
  ++tally_.map_pages_written;
}

void MapFile::update(BlockNumber block, const Page& page) {
  const bool is_visibility = fork_ == Fork::visibility_map;
  Lsn lsn;  // a run without WAL leaves the page's old one
  if (const auto damage = block < end() ? file_.try_read(block, page_) : std::nullopt) {
    table_.report_mended(
        relation_, {is_visibility ? ProblemCode::visibility_map : ProblemCode::free_space_map,
                    fmt::format("map page {} is built anew: {}", block.value, damage->what())});
  } else if (block < end()) {
    if (is_visibility ? visibility_map::same_bits(page_.view(), page.view())
                      : free_space_map::same_tree(page_.view(), page.view()))
      return;
    lsn = page_.view().lsn();
  }
  if (const auto offered = std::exchange(last_offered_, {})) log_if_new(*offered);
  Page& draft = table_.batcher().draft();
  draft = page;
  draft.set_lsn(lsn);
  table_.batcher().commit_draft(table_.target(relation_, fork_), block, full_page_images_record());
  ++tally_.map_pages_written;
}

void load_visibility(MapFile& map, std::span<std::uint8_t> bits) {
  using namespace visibility_map;
  for (std::uint32_t index = 0; index < divide_up(bits.size(), kBlocksPerPage); ++index) {
    decode(map.read({index}), share_of_page(bits, index, kBlocksPerPage));
  }
}

void store_visibility(MapFile& map, std::span<const std::uint8_t> bits, BlockNumber new_end) {
  using namespace visibility_map;
  const std::uint32_t kept = std::max(page_count(new_end), map.end().value);
  Page page;
  for (std::uint32_t index = 0; index < kept && index < divide_up(bits.size(), kBlocksPerPage);
       ++index) {
    encode(share_of_page(bits, index, kBlocksPerPage), page);
    map.update({index}, page);
  }
}

void load_free_space(MapFile& map, std::span<std::uint8_t> categories) {
  using namespace free_space_map;
  for (std::uint32_t index = 0; index < divide_up(categories.size(), kSlotsPerPage); ++index) {
    decode(map.read(block_of(0, index)), share_of_page(categories, index, kSlotsPerPage));
  }
}

void store_free_space(MapFile& map, std::span<const std::uint8_t> categories, BlockNumber new_end) {
  using namespace free_space_map;
  const std::uint32_t kept = std::max(new_end.value > 0 ? page_count(new_end) : 0, map.end().value);
  const auto last = std::find_if(categories.rbegin(), categories.rend(),
                                 [](std::uint8_t category) { return category != 0; });
  if (last != categories.rend() && *last == kWholePage)
    map.offers_up_to({static_cast<std::uint32_t>(categories.rend() - last - 1)});
  const auto fill = [&](BlockNumber first, std::span<std::uint8_t> slots) {
    std::ranges::copy(categories.subspan(first.value, slots.size()), slots.begin());
  };
  build(static_cast<std::uint32_t>(categories.size()), fill,
        [&](BlockNumber block, const Page& page) {
          if (block.value < kept) map.update(block, page);
        });
}

}  // namespace pgpvac::vacuum
