#include "catalog/stored_settings.hpp"

#include "catalog/toast.hpp"

namespace pgpvac::catalog {
namespace {

constexpr Oid kPgDbRoleSetting{2964};
constexpr Oid kBootstrapSuperuser{10};  // BOOTSTRAP_SUPERUSERID

}  // namespace

StoredSettings::StoredSettings(const Source& source, const Database& any_database) {
  const Relation& table = any_database.at(kPgDbRoleSetting);
  std::optional<ToastIndex> toast;
  const auto expand = [&](const Varlena& value) {
    if (value.form() != Varlena::Form::external) return value.inline_value();
    if (!toast) toast.emplace(source, any_database.at(table.toast), Chunks::live);
    return toast->fetch(value.toast_pointer());
  };
  scan_rows(source, table.locator, [&](const HeapTuple& row) {
    const auto database = FixedColumns(row).at<Oid>(0);
    const auto role = FixedColumns(row).at<Oid>(4);
    if (role.valid() && role != kBootstrapSuperuser) return;
    ValueCursor cursor(row);
    cursor.skip_fixed(2, 2 * sizeof(Oid));
    if (const auto setconfig = cursor.next({ColumnLayout::kVarlena, 4}))
      rows_[{database, role}] = read_named_values(expand(Varlena(*setconfig)));
  });
}

NamedValues StoredSettings::in(Oid database) const {
  NamedValues values;
  for (const Oid role : {kBootstrapSuperuser, Oid{}}) {
    for (const Oid scope : {database, Oid{}}) {
      // An insertion leaves a name that is there already as it is.
      if (const auto row = rows_.find({scope, role}); row != rows_.end())
        values.insert(row->second.begin(), row->second.end());
    }
  }
  return values;
}

}  // namespace pgpvac::catalog
