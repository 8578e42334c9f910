// A RUM index in memory, with the catalogs' description of it.
#pragma once

#include <algorithm>

#include "index/rum/new_trees.hpp"
#include "index/rum/page.hpp"
#include "index/rum/rum.hpp"
#include "support/samples/rewriting.hpp"

namespace pgpvac::index::rum {

inline IndexDescription::Column column_with(const std::string& name, const std::string& config,
                                            ColumnLayout layout = {4, 4}, bool by_value = true) {
  IndexDescription::Column column{name, layout, by_value};
  if (!config.empty()) column.support_functions[6] = {"$libdir/rum", config};
  return column;
}

// The information of its columns is a varlena, an int4, none, and an attached value.
inline IndexDescription four_columns(bool orders_by_attached) {
  return {{column_with("words", "rum_tsvector_config"), column_with("tags", "rum_anyarray_config"),
           orders_by_attached ? column_with("at", "rum_timestamp_config", {8, 8})
                              : column_with("at", "", {16, 8}, false),
           column_with("carrier", "")},
          {{"attach", "at"},
           {"to", "carrier"},
           {"order_by_attach", orders_by_attached ? "on" : "off"}}};
}

// Row `number`, from 0. Rows lie so far apart that both parts of a TID take one byte or two.
inline Tid row_at(std::uint32_t number) {
  return {{number / 4 + number / 40 * 130}, static_cast<OffsetNumber>(1 + number % 4 * 50)};
}

inline std::vector<Tid> rows_between(std::uint32_t first, std::uint32_t end) {
  std::vector<Tid> rows;
  for (std::uint32_t number = first; number < end; ++number) rows.push_back(row_at(number));
  return rows;
}

struct Key {
  std::uint16_t column;
  std::uint32_t rows;              // it has the rows from 0 up to this one
  std::size_t varlena_size = 200;  // every third is short instead
  bool is_null = false;
};

// Every seventh row's is NULL.
inline Item info_of(std::uint32_t row, const Key& key, ColumnLayout layout) {
  if (row % 7 == 6) return {};
  const auto filling = static_cast<std::byte>(row % 100 + 1);
  if (layout.length >= 0) return Item(static_cast<std::size_t>(layout.length), filling);
  if (row % 3 == 0) return pack(std::uint8_t{2 << 1 | 1}, filling);
  Item value(key.varlena_size, filling);
  put(value, 0, static_cast<std::uint32_t>(key.varlena_size << 2));
  return value;
}

struct Sample {
  IndexDescription description;
  MemoryStore store;

  Sample(bool orders_by_attached, const std::vector<Key>& keys)
      : description(four_columns(orders_by_attached)) {
    const Layout layout(context());
    const auto trees = std::make_unique<OpenTrees>();
    std::uint32_t blocks_taken = 0;
    gin::PageOutput output(blocks_taken);
    TreeBuilder builder(layout, *trees, output);
    for (const Key& key : keys) {
      // The header, the null bitmap, the column's number, the key, and perhaps its category.
      Item bare = pack(on_disk({{24}, 0}), std::uint16_t{}, std::uint64_t{key.is_null ? 1U : 3U},
                       key.column, std::uint16_t{}, key.rows);
      if (key.is_null) put(bare, 31, std::uint8_t{3});
      put(bare, kTidSize, static_cast<std::uint16_t>(IndexTuple::kHasNulls | bare.size()));
      const Page page = page_of(Special{}, {bare});
      const EntryTuple tuple(layout, page.view(), 1);
      for (std::uint32_t row = 0; row < key.rows; ++row)
        builder.add_item({row_at(row), info_of(row, key, tuple.format().info)}, tuple.format());
      builder.finish_key(tuple);
    }
    builder.finish_index();
    CollectedPages pages;
    output.write(pages);
    store.pages = pages.take();
  }

  Context context() const {
    Context context = store.context();
    context.description = &description;
    return context;
  }

  // Sorted.
  std::vector<Tid> entries() const {
    std::vector<Tid> tids = all_entries(method(), context(), store);
    std::ranges::sort(tids);
    return tids;
  }

  void verify() {
    method().verifier->verify_identity(context(), store);
    method().verifier->verify_structure(context(), store,
                                        [](const Damage& damage) { throw Damage(damage); });
  }

  // All steps of a vacuum. Returns how many pages it unlinked.
  std::uint32_t vacuum(const std::vector<Tid>& dead_tids) {
    Swept swept = sweep_all(method(), context(), store, dead_tids);
    const DeadTids dead(dead_tids);
    tidset::Reader reader = dead.reader();
    const Vacuumer& vacuumer = *method().vacuumer;
    const std::uint32_t unlinked =
        vacuumer.remove_dead_pages(context(), store, reader, swept.states);
    return unlinked + vacuumer.restructure(context(), store, swept.states, swept.totals);
  }
};

// Each column has a key with a list, and all but the third also one with a posting tree.
inline Sample every_form(bool orders_by_attached) {
  return {orders_by_attached,
          {{1, 9},
           {1, 260},
           {1, 5, 200, true},
           {2, 30},
           {2, 500},
           {3, 40},
           {4, 12},
           {4, 500, 0, true}}};
}

}  // namespace pgpvac::index::rum
