// What the tests of all access methods ask of an index in memory.
#pragma once

#include <algorithm>
#include <random>
#include <set>

#include "support/catch.hpp"
#include "support/samples/memory_store.hpp"

namespace pgpvac::index {

// The blocks about which verify_structure() complains.
inline std::vector<std::uint32_t> unsound_blocks(const AccessMethod& method, MemoryStore& store) {
  std::vector<std::uint32_t> blocks;
  method.verifier->verify_structure(store.context(), store, [&](const Damage& damage) {
    UNSCOPED_INFO(damage.what());
    blocks.push_back(damage.block().value_or(kNoBlock.value));
  });
  return blocks;
}

struct Vacuumed : Swept {
  std::uint32_t unlinked = 0;
};

inline Vacuumed vacuum(const AccessMethod& method, MemoryStore& store,
                       const std::vector<Tid>& dead_tids) {
  const Context context = store.context();
  method.verifier->verify_identity(context, store);
  Vacuumed result{sweep_all(method, context, store, dead_tids)};
  const DeadTids dead(dead_tids);
  tidset::Reader reader = dead.reader();
  const Totals linked = method.vacuumer->sweep_linked_pages(context, store, reader);
  result.totals.removed += linked.removed;
  result.totals.remaining += linked.remaining;
  result.unlinked = method.vacuumer->restructure(context, store, result.states, result.totals);
  return result;
}

// How many pages restructure() unlinks when it is told, falsely, that a page is empty.
inline std::uint32_t unlinked_when_misled(const AccessMethod& method, MemoryStore store,
                                          std::size_t block) {
  std::vector<PageState> states(store.pages.size(), PageState::in_use);
  states[block] = PageState::removable;
  return method.vacuumer->restructure(store.context(), store, states, {});
}

inline std::size_t byte_in_use(PageView page, std::mt19937& random) {
  const std::size_t front = page.lower() + std::size_t{32};
  const std::size_t at = random() % (front + kPageSize - page.upper());
  return std::min(kPageSize - 1, at < front ? at : at - front + page.upper());
}

// Whatever the bytes, a vacuum ends in Damage, or with exactly the live entries left.
inline void survives_mutations(const AccessMethod& method, const MemoryStore& sample,
                               const std::vector<Tid>& dead) {
  std::mt19937 random(1);
  int refused = 0;
  constexpr int kRounds = 600;
  for (int round = 0; round < kRounds; ++round) {
    CAPTURE(round);
    MemoryStore store;
    store.pages = sample.pages;
    Page& page = store.pages[random() % store.pages.size()];
    const std::size_t at = byte_in_use(page.view(), random);
    page.bytes[at] ^= static_cast<std::byte>(round % 2 == 0 ? 1U << random() % 8 : random());
    REQUIRE(std::ranges::count(unsound_blocks(method, store), kNoBlock.value) == 0);
    std::multiset<Tid> expected;
    try {
      for (const Page& each : store.pages) verify_page(each.view(), {}, false);
      for (const Tid tid : all_entries(method, store.context(), store)) expected.insert(tid);
      vacuum(method, store, dead);
    } catch (const Damage&) {
      ++refused;
      continue;
    }
    for (const Tid tid : dead) expected.erase(tid);
    const std::vector<Tid> left = all_entries(method, store.context(), store);
    REQUIRE((std::multiset(left.begin(), left.end()) == expected));
  }
  CHECK((refused > 0 && refused < kRounds));
}

}  // namespace pgpvac::index
