// Vacuuming, rewriting and verifying a bloom index. The server vacuums one in blvacuum.c.
//
// A scan reads every page, and no page refers to another, so each is edited by itself. One that
// loses all its tuples is marked as deleted, and may be reused at once. Afterwards one worker lists
// the pages with room in the metapage.
#include "index/bloom/bloom.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "index/bloom/page.hpp"
#include "index/edit_group.hpp"
#include "index/page_copier.hpp"
#include "index/tid_batch.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::bloom {
namespace {

using PageTids = std::array<Tid, Tuples::kMost>;

// Tuples::copy() would drop a tuple with the offset zero, and so hide the damage.
Tid checked_tid(const Tuples& tuples, std::size_t index) {
  const Tid tid = tuples.tid(index);
  if (tid.offset == 0) throw Damage(ProblemCode::index_page, "a tuple has no heap TID");
  return tid;
}

PageState state_of(PageView page, const Tuples& tuples) {
  if (tuples.is_free()) return PageState::reusable;
  const std::size_t room = page.upper() - page.lower();
  return room >= std::max<std::size_t>(tuples.tuple_size(), 1) ? PageState::has_room
                                                               : PageState::in_use;
}

void list_pages_with_room(PageStore& pages, std::span<const PageState> states) {
  Page page;
  Meta meta = read_meta(pages, page);
  const std::vector<BlockNumber> before(meta.not_full.begin(), meta.not_full.end());
  std::uint16_t count = 0;
  for (BlockNumber block; block.value < states.size() && count < meta.not_full.size(); ++block) {
    if (states[block.value] == PageState::has_room) meta.not_full[count++] = block;
  }
  if (meta.first_not_full == 0 && meta.end_of_not_full == count &&
      std::ranges::equal(before, meta.not_full))
    return;
  meta.first_not_full = 0;
  meta.end_of_not_full = count;
  store(page.data() + kPageHeaderSize, meta);
  pages.commit(full_page_images_record(), std::array{PageEdit{kMetaBlock, &page}});
}

class BloomVacuumer final : public Vacuumer {
 public:
  Sweep sweep(const Context& /*context*/, BlockNumber block, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    const Tuples tuples(block, page);
    if (block == kMetaBlock) return {};
    TidBatch batch;
    for (std::size_t i = 0; i < tuples.count(); ++i) batch.add(checked_tid(tuples, i));
    const std::uint32_t removed = batch.look_up(dead);
    const std::uint32_t remaining = batch.size() - removed;
    if (removed == 0) return {state_of(page, tuples), 0, remaining};

    PageTids tids;
    for (std::size_t i = 0; i < tuples.count(); ++i)
      tids[i] = batch.is_dead(i) ? Tid{} : batch.tids()[i];
    tuples.copy(tids, edited);
    // A plain image is safe on a standby. A scan there takes a page's matches at once, and checks
    // each of them in the heap.
    return {remaining == 0 ? PageState::removable : PageState::has_room, removed, remaining,
            full_page_images_record()};
  }

  std::uint32_t restructure(const Context& /*context*/, PageStore& pages,
                            std::span<PageState> states, const Totals& /*totals*/) const override {
    list_pages_with_room(pages, states);
    const auto emptied = std::ranges::count(states, PageState::removable);
    std::ranges::replace(states, PageState::removable, PageState::reusable);
    return static_cast<std::uint32_t>(emptied);
  }
};

class BloomVerifier final : public Verifier {
 public:
  // A sweep sees a single page, and takes the size of its tuples from their count. With a wrong
  // count it would cut them up. So every page is held against the metapage here, before any edit.
  void verify_identity(const Context& context, PageSource& pages) const override {
    Page page;
    const std::size_t expected = read_meta(pages, page).tuple_size();
    for (BlockNumber block; block < context.end; ++block) {
      std::size_t size = 0;
      // Any other damage is reported by whoever needs the page.
      attempt([&] {
        pages.read(block, page);
        size = Tuples(block, page.view()).tuple_size();
      });
      if (size == 0 || size == expected) continue;
      throw Damage(ProblemCode::index_page,
                   fmt::format("the page has tuples of {} bytes, where the metapage says {}", size,
                               expected),
                   {}, block.value);
    }
  }

  void list_entries(const Context& /*context*/, BlockNumber block, PageView page,
                    std::vector<Entry>& entries) const override {
    const Tuples tuples(block, page);
    for (std::size_t i = 0; i < tuples.count(); ++i) entries.push_back({checked_tid(tuples, i)});
  }

  // The only links are the metapage's, to the pages with room.
  void verify_structure(const Context& context, PageSource& pages,
                        const DamageSink& report) const override {
    try {
      Page page;
      const Meta meta = read_meta(pages, page);
      if (meta.end_of_not_full > meta.not_full.size())
        throw bad_link(kMetaBlock, "the list of pages with room is longer than the metapage");
      for (std::size_t i = meta.first_not_full; i < meta.end_of_not_full; ++i) {
        const BlockNumber block = meta.not_full[i];
        if (block == kMetaBlock || block >= context.end) {
          throw bad_link(
              kMetaBlock,
              fmt::format("insertions are sent to block {}, which holds no tuples", block.value));
        }
      }
    } catch (const Damage& damage) {
      report(damage.in_block(kMetaBlock.value));
    }
  }
};

void copy_bloom_page(BlockNumber block, PageView page, TidTranslator& tids, Page& into) {
  const Tuples tuples(block, page);
  PageTids old;
  for (std::size_t i = 0; i < tuples.count(); ++i) old[i] = checked_tid(tuples, i);
  PageTids found;
  tids.translate(std::span(old).first(tuples.count()), found.data());
  tuples.copy(found, into);
}

// The new index has no free space map yet, so insertions find its room only through the metapage.
// They pass over a listed page that is full, and take one that is deleted.
void copy_bloom_metapage(PageView page, std::uint64_t /*entries*/, BlockNumber end, Page& into) {
  copy_data_page(page, sizeof(Meta), into);
  auto meta = load<Meta>(into.data() + kPageHeaderSize);
  meta.first_not_full = meta.end_of_not_full = 0;
  for (BlockNumber block{1}; block < end && meta.end_of_not_full < meta.not_full.size(); ++block)
    meta.not_full[meta.end_of_not_full++] = block;
  store(into.data() + kPageHeaderSize, meta);
}

constexpr Traits kTraits{.uses_free_space_map = true,
                         .counts_rows = true,
                         .always_restructures = true,
                         .indexes_every_row = true};
constexpr BloomVerifier kVerifier;
constexpr BloomVacuumer kVacuumer;
constexpr PageCopier kRewriter({.copy_page = copy_bloom_page,
                                .copy_metapage_last = copy_bloom_metapage});
constexpr AccessMethod kMethod{.library = "bloom",
                               .symbol = "blhandler",
                               .traits = kTraits,
                               .verifier = &kVerifier,
                               .vacuumer = &kVacuumer,
                               .rewriter = &kRewriter};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::bloom
