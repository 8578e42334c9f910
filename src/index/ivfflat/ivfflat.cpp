// Vacuuming, rewriting and verifying an ivfflat index. pgvector vacuums one in ivfvacuum.c.
//
// Each entry page loses its dead tuples by itself. As in pgvector, no page ever leaves its chain
// and no centre moves, so no step needs the operator class. Afterwards one worker points each
// list's insertions to the room that was made (chains.cpp).
#include "index/ivfflat/ivfflat.hpp"

#include "index/edit_group.hpp"
#include "index/ivfflat/chains.hpp"
#include "index/ivfflat/page.hpp"
#include "index/page_copier.hpp"
#include "index/plain_items.hpp"

namespace pgpvac::index::ivfflat {
namespace {

// The vectors of one index have the same size, unless they are compressed.
bool has_room_for_entry(PageView page) {
  const std::size_t room = page.upper() - page.lower();
  return page.last_offset() == 0 ||
         room >= sizeof(LinePointer) + page.line_pointer(1).aligned_length();
}

class IvfflatVacuumer final : public Vacuumer {
 public:
  Sweep sweep(const Context& /*context*/, BlockNumber block, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    if (role_of(block, page) != Role::entries) return {};
    // A plain image is safe on a standby. A scan there keeps no place on a page, and checks each
    // row in the heap with an MVCC snapshot.
    Sweep sweep = sweep_index_tuples(page, dead, edited);
    if (has_room_for_entry(sweep.record ? edited.view() : page)) sweep.state = PageState::has_room;
    return sweep;
  }

  std::uint32_t restructure(const Context& context, PageStore& pages, std::span<PageState> states,
                            const Totals& /*totals*/) const override {
    attempt([&] { point_insertions_to_room(context, pages, states); });
    return 0;
  }
};

class IvfflatVerifier final : public Verifier {
 public:
  void verify_identity(const Context& context, PageSource& pages) const override {
    read_meta(context, pages);
  }

  void list_entries(const Context& /*context*/, BlockNumber block, PageView page,
                    std::vector<Entry>& entries) const override {
    if (role_of(block, page) == Role::entries) list_index_tuples(page, entries);
  }

  void verify_structure(const Context& context, PageSource& pages,
                        const DamageSink& report) const override {
    verify_chains(context, pages, report);
  }
};

void copy_ivfflat_page(BlockNumber block, PageView page, TidTranslator& tids, Page& into) {
  switch (role_of(block, page)) {
    case Role::meta:
      return copy_data_page(page, sizeof(Meta), into);
    case Role::entries:
      return translate_index_tuples(page, tids, into);
    case Role::lists:
      // Any page may have room now. The first insertion into a list finds the first that has.
      into.copy_from(page);
      zero_hole(into);
      for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
        const BlockNumber start = list_at(page, offset).start;
        store_list(into, offset, {.start = start, .insert = start});
      }
      return;
    case Role::unused:
      into.initialise(sizeof(Special));
      store_special(into, Special{});
      return;
  }
}

constexpr Traits kTraits{
    .counts_rows = true,
    .always_restructures = true,
    .indexes_every_row = false,  // a NULL has no entry, nor has a zero vector under cosine distance
};
constexpr IvfflatVerifier kVerifier;
constexpr IvfflatVacuumer kVacuumer;
constexpr PageCopier kRewriter({.copy_page = copy_ivfflat_page});
constexpr AccessMethod kMethod{.library = "vector",
                               .symbol = "ivfflathandler",
                               .traits = kTraits,
                               .verifier = &kVerifier,
                               .vacuumer = &kVacuumer,
                               .rewriter = &kRewriter};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::ivfflat
