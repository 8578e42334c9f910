#include "catalog/stored_settings.hpp"

#include "catalog/scan_catalog.hpp"
#include "catalog/toast.hpp"

namespace pgpvac::catalog {
namespace {

using pg_catalog::kDbRoleSetting;

constexpr Oid kBootstrapSuperuser{10};  // BOOTSTRAP_SUPERUSERID, pg_authid_d.h

}  // namespace

StoredSettings::StoredSettings(const Source& source, const Database& any_database) {
  const Relation& table = any_database.at(kDbRoleSetting.oid);
  std::optional<ToastIndex> toast;
  const auto expand = [&](const Varlena& value) {
    if (value.form() != Varlena::Form::external) return value.inline_value();
    if (!toast) toast.emplace(source, any_database.at(table.toast), Chunks::live);
    return toast->fetch(value.toast_pointer());
  };
  scan_catalog<kDbRoleSetting>(source, any_database, [&](const CatalogRow<kDbRoleSetting>& row) {
    const auto database = row.get<Oid>("setdatabase");
    const auto role = row.get<Oid>("setrole");
    if (role.valid() && role != kBootstrapSuperuser) return;
    if (const auto setconfig = row.variable("setconfig"))
      rows_[{database, role}] = read_named_values(expand(Varlena(*setconfig)));
  });
}

NamedValues StoredSettings::in(Oid database) const {
  NamedValues values;
  for (const Oid role : {kBootstrapSuperuser, Oid{}}) {
    for (const Oid scope : {database, Oid{}}) {
      // insert() keeps an existing name's value, so the rows that are visited first win.
      if (const auto row = rows_.find({scope, role}); row != rows_.end())
        values.insert(row->second.begin(), row->second.end());
    }
  }
  return values;
}

}  // namespace pgpvac::catalog
