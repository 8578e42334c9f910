#include "vacuum/map_files.hpp"

#include <fmt/core.h>

#include <utility>

#include "format/maps.hpp"

namespace pgpvac::vacuum {
namespace {

// The part of `all` that the `index`th page covers.
template <typename Element>
std::span<Element> share_of_page(std::span<Element> all, std::uint32_t index,
                                 std::size_t per_page) {
  const std::span<Element> rest = all.subspan(index * per_page);
  return rest.first(std::min(rest.size(), per_page));
}

}  // namespace

MapFile::MapFile(const Assignment& work, const catalog::Relation& relation, Fork fork)
    : work_(work),
      relation_(relation),
      fork_(fork),
      path_(work.directory().fork_path(relation.locator, fork)),
      size_(datadir::measure_fork(path_, &work.run.plan.files)),
      reader_(path_, size_.end) {}

std::optional<Damage> MapFile::load(BlockNumber block) {
  std::optional<Damage> found;
  if (block < size_.end) {
    reader_.read(block, page_);
    try {
      verify_page(page_.view(), block, work_.checksums());
      return std::nullopt;
    } catch (const Damage& damage) {
      found = damage;
    }
  }
  page_ = {};
  return found;
}

PageView MapFile::read(BlockNumber block) {
  load(block);
  return page_.view();
}

// The server extends a file without WAL, so a standby's may be shorter. Once promoted, an older
// server fails on a block that its map offers and its file lacks.
void MapFile::log_if_new(BlockNumber block) {
  const commit::Target main = work_.target(relation_);
  if (!main.logged || !work_.run.options.wal || work_.writer.unwritten(main, block) != nullptr)
    return;
  Page& draft = work_.writer.draft();
  datadir::ForkReader(work_.directory().fork_path(relation_.locator, Fork::main), block + 1)
      .read(block, draft);
  if (!all_zero(draft.bytes)) return;
  work_.writer.commit_draft(main, block, plain_images_form());
  ++work_.tally().map_pages_written;
}

void MapFile::update(BlockNumber block, const Page& page) {
  const bool is_visibility = fork_ == Fork::visibility_map;
  if (const std::optional<Damage> damage = load(block)) {
    work_.report(relation_,
                 {is_visibility ? ProblemCode::visibility_map : ProblemCode::free_space_map,
                  fmt::format("map page {} is built anew: {}", block.value, damage->what())},
                 !work_.run.options.dry_run);
  } else if (block < size_.end &&
             (is_visibility ? visibility_map::same_bits(page_.view(), page.view())
                            : free_space_map::same_tree(page_.view(), page.view()))) {
    return;
  }
  if (const auto offered = std::exchange(last_offered_, {})) log_if_new(*offered);
  Page& draft = work_.writer.draft();
  draft = page;
  draft.set_lsn(page_.view().lsn());  // what stays without WAL
  work_.writer.commit_draft(work_.target(relation_, fork_), block, plain_images_form());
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
