// How an index encodes its items, which only the catalogs say. RUM keeps *additional information*
// with each TID. Its type is that of an attached column, or else the choice of the config function
// of the column's operator class. initRumState() in rumutil.c decides the same for the server.
#pragma once

#include <array>
#include <string>

#include "index/access_method.hpp"

namespace pgpvac::index::rum {

struct ItemFormat {
  // Under order_by_attach a list need not rise by TID, so it holds whole TIDs, not differences.
  // That goes for all columns of the index (useAlternativeOrder).
  bool has_whole_tids = false;
  // The length is zero if the column has no additional information. RUM does not align a value that
  // is passed by value, so the alignment of such a type is 1 here.
  ColumnLayout info;
};

class Layout {
 public:
  // Throws Damage if obstacle_in() has something to say.
  explicit Layout(const Context& context);

  std::span<const ItemFormat> columns() const { return std::span(columns_).first(count_); }

 private:
  static constexpr std::size_t kMaxColumns = 32;  // INDEX_MAX_KEYS, pg_config_manual.h

  friend std::string obstacle_in(const IndexDescription& index);
  Layout() = default;
  // Returns why the layout is not known, or nothing.
  std::string_view take_from(const IndexDescription& index);

  std::array<ItemFormat, kMaxColumns> columns_;
  std::size_t count_ = 0;
};

// As AccessMethod::obstacle_in.
std::string obstacle_in(const IndexDescription& index);

}  // namespace pgpvac::index::rum
