#include "modes/vacuum/map_files.hpp"

#include <fmt/core.h>

#include <utility>

#include "format/maps.hpp"

namespace pgpvac::vacuum {
namespace {

constexpr Page kZeroPage{};

// The part of `all` that the `index`th page covers.
template <typename Element>
std::span<Element> share_of_page(std::span<Element> all, std::uint32_t index,
                                 std::size_t per_page) {
  const std::span<Element> rest = all.subspan(index * per_page);
  return rest.first(std::min(rest.size(), per_page));
}

}  // namespace

MapFile::MapFile(const Assignment& work, const RelationFiles& files, Fork fork)
    : work_(work),
      files_(files),
      fork_(fork),
      end_(fork == Fork::visibility_map ? files.visibility_map_end : files.free_space_map_end) {
  if (end_) reader_.emplace(datadir::fork_path(files.path, fork), *end_, &work.shortcut);
}

std::optional<Damage> MapFile::load(BlockNumber block) {
  reader_.value().read(block, page_);
  try {
    verify_page(page_.view(), block, work_.checksums());
    return std::nullopt;
  } catch (const Damage& damage) {
    return damage;
  }
}

PageView MapFile::read(BlockNumber block) {
  return block >= end() || load(block) ? kZeroPage.view() : page_.view();
}

// The server extends a file without WAL, so a standby's may be shorter. Once promoted, an older
// server fails on a block that its map offers and its file lacks.
void MapFile::log_if_new(BlockNumber block) {
  const commit::Target main = work_.target(*files_.relation);
  if (!main.logged || !work_.run.options.wal || work_.writer.unwritten(main, block) != nullptr)
    return;
  Page& draft = work_.writer.draft();
  storage::ForkReader(files_.path, block + 1).read(block, draft);
  if (!all_zero(draft.bytes)) return;
  work_.writer.commit_draft(main, block, full_page_images_record());
  ++work_.tally().map_pages_written;
}

void MapFile::update(BlockNumber block, const Page& page) {
  const bool is_visibility = fork_ == Fork::visibility_map;
  Lsn lsn;  // what stays without WAL
  if (const auto damage = block < end() ? load(block) : std::nullopt) {
    work_.report(*files_.relation,
                 {is_visibility ? ProblemCode::visibility_map : ProblemCode::free_space_map,
                  fmt::format("map page {} is built anew: {}", block.value, damage->what())},
                 !work_.run.options.dry_run);
  } else if (block < end()) {
    if (is_visibility ? visibility_map::same_bits(page_.view(), page.view())
                      : free_space_map::same_tree(page_.view(), page.view()))
      return;
    lsn = page_.view().lsn();
  }
  if (const auto offered = std::exchange(last_offered_, {})) log_if_new(*offered);
  Page& draft = work_.writer.draft();
  draft = page;
  draft.set_lsn(lsn);
  work_.writer.commit_draft(work_.target(*files_.relation, fork_), block,
                            full_page_images_record());
  ++work_.tally().map_pages_written;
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
  // Upper levels first, as that is the order of the file.
  std::array<std::vector<std::uint8_t>, kLevels> roots;
  const auto slots_of = [&](unsigned level) {
    return level == 0 ? categories : roots.at(level - 1);
  };
  for (unsigned level = 0; level < kLevels; ++level) {
    for (std::uint32_t index = 0; index < divide_up(slots_of(level).size(), kSlotsPerPage);
         ++index) {
      const std::span<const std::uint8_t> slots =
          share_of_page(slots_of(level), index, kSlotsPerPage);
      roots.at(level).push_back(*std::max_element(slots.begin(), slots.end()));
    }
  }
  Page page;
  for (unsigned level = kLevels; level-- > 0;) {
    for (std::uint32_t index = 0;
         index < roots.at(level).size() && block_of(level, index).value < kept; ++index) {
      encode(share_of_page(slots_of(level), index, kSlotsPerPage), page);
      map.update(block_of(level, index), page);
    }
  }
}

}  // namespace pgpvac::vacuum
