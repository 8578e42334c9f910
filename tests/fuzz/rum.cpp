// Whole RUM indexes, taken through a check, a rewrite and a vacuum. Their pages cannot be read
// without a description of the columns, and so they have a target of their own.
#include "support/samples/rum.hpp"

#include "index/edit_group.hpp"
#include "target.hpp"

namespace pgpvac::fuzz {
namespace {

using namespace index;
using Tids = std::vector<Tid>;

// The input is a mask that says which TIDs are dead, then the pages.
void try_index(bool orders_by_attached, Input& input) {
  const auto dead_mask = input.number<std::uint32_t>();
  rum::Sample sample(orders_by_attached, {});
  sample.store.pages.clear();
  constexpr std::size_t kMostPages = 40;
  while (!input.at_end() && sample.store.pages.size() < kMostPages)
    sample.store.pages.push_back(input.raw_page());
  for (const Page& page : sample.store.pages) verify_page(page.view(), {}, false);

  // The TID map and the set of dead TIDs both grow with the number of blocks.
  constexpr BlockNumber kTableEnd{2048};
  Tids dead;
  Tids live;
  std::set<Tid> staying;
  for (const Tid tid : sample.entries()) {
    const bool is_dead = (dead_mask >> (tid.block.value / 8 + tid.offset) % 31 & 1) != 0;
    (is_dead && tid.block < kTableEnd ? dead : live).push_back(tid);
    if (!is_dead && tid.block < kTableEnd) staying.insert(tid);
  }

  // As in the product, the links are verified only after the work, which must end whatever they
  // are.
  rum::Sample rewritten = sample;
  const bool is_rewritten = attempt([&] {
    const MovedRows rows(staying, 7);
    rewritten.store =
        rewrite_index(rum::method(), sample.context(), sample.store, {}, rows.map(), 2).store;
  });
  if (is_rewritten) must_accept([&] { rewritten.verify(); });

  const bool is_sound = attempt([&] { sample.verify(); });
  sample.store.after_record = [&] {
    if (is_sound) must_accept([&] { sample.verify(); });
  };
  sample.vacuum(dead);
  must_accept([&] { ensure(sample.entries() == live, "exactly the live entries are left"); });
  sample.verify();
}

Parser rum_parser(const char* name, bool orders_by_attached) {
  // A vacuum thins the leaves out, which keeps the seeds short.
  rum::Sample sample = rum::every_form(orders_by_attached);
  Tids thinned;
  for (std::uint32_t row = 12; row < 500; ++row) {
    if (row % 13 != 0) thinned.push_back(rum::row_at(row));
  }
  sample.vacuum(thinned);
  std::vector<Item> seeds;
  for (const std::uint32_t dead : {0x7FFFFFFFU, 0x5A5A5A6CU})
    seeds.push_back(pack(dead, spelled(sample.store.pages)));
  return {name, [orders_by_attached](Input& input) { try_index(orders_by_attached, input); },
          [seeds](const Version&) { return seeds; }};
}

}  // namespace

std::vector<Parser> parsers() {
  return {rum_parser("rum", false), rum_parser("rum_by_attached", true)};
}

}  // namespace pgpvac::fuzz
