// What the catalogs say about a table, held against each other before any row is judged by it. One
// wrong bit there would make every row of a sound table look damaged.
#pragma once

#include "catalog/columns.hpp"
#include "cluster/cluster.hpp"

namespace pgpvac::check {

struct Column {
  ColumnLayout layout;
  bool dropped = false;
};

// For one database.
class Descriptions {
 public:
  Descriptions(const cluster::Cluster& cluster, const catalog::Database& database);

  // A catalog that changed after the last checkpoint may be ahead of the tables that it describes.
  bool has_horizons() const { return has_horizons_; }
  // Why no table's columns are known, if damage is the reason.
  const std::optional<Damage>& damage() const { return damage_; }
  // Nothing if they are not known. Damage if the catalogs disagree on them.
  std::optional<std::vector<Column>> columns_of(const catalog::Relation& table) const;

 private:
  void require_fits_type(const catalog::Column& column) const;
  void require_own_toast_table(const catalog::Relation& table) const;

  const catalog::Database& database_;
  bool has_horizons_ = false;
  std::optional<Damage> damage_;
  std::optional<catalog::Columns> columns_;
  std::map<Oid, catalog::Type> types_;
};

}  // namespace pgpvac::check
