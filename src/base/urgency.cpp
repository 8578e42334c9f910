#include "base/urgency.hpp"

#include <algorithm>
#include <compare>

namespace pgpvac {
namespace {

// The fields are in the order of their weight.
struct Urgency {
  std::uint32_t dangerous_age = 0;
  std::uint64_t dead_bytes = 0;
  std::uint64_t dead_rows = 0;
  std::uint64_t unfrozen_rows = 0;
  std::uint64_t pages = 0;

  void add(const TableReport& table) {
    const std::uint32_t age = std::max(table.xid_age_before, table.mxid_age_before);
    if (table.pages > 0 && age >= kFailsafeAge) dangerous_age = std::max(dangerous_age, age);
    dead_bytes += std::max({table.bytes_freed, table.bytes_reclaimable, table.bytes_returned});
    dead_rows += table.tuples_removed;
    unfrozen_rows += table.tuples_frozen;
    pages += table.pages;
  }
  friend std::strong_ordering operator<=>(const Urgency&, const Urgency&) = default;
};

// A TOAST table's name need not have its owner's OID, so only its place tells whose it is.
bool follows_its_owner(std::span<const TableReport> tables, std::size_t place) {
  const auto is_toast = [&](std::size_t i) { return tables[i].schema.starts_with("pg_toast"); };
  return place > 0 && is_toast(place) && !is_toast(place - 1) &&
         tables[place].database == tables[place - 1].database;
}

}  // namespace

std::vector<const TableReport*> worst_first(std::span<const TableReport> tables) {
  struct Ranked {
    Urgency urgency;
    const TableReport* table;
  };
  std::vector<Ranked> ranked;
  ranked.reserve(tables.size());
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const bool has_owner = follows_its_owner(tables, i);
    Urgency urgency = has_owner ? ranked.back().urgency : Urgency{};
    urgency.add(tables[i]);
    if (has_owner) ranked.back().urgency = urgency;
    ranked.push_back({urgency, &tables[i]});
  }
  std::ranges::stable_sort(ranked,
                           [](const Ranked& a, const Ranked& b) { return a.urgency > b.urgency; });
  std::vector<const TableReport*> order;
  order.reserve(ranked.size());
  for (const Ranked& each : ranked) order.push_back(each.table);
  return order;
}

}  // namespace pgpvac
