#include "cluster/extension_indexes.hpp"

#include "catalog/scan_remains.hpp"
#include "format/array.hpp"
#include "format/pg_catalog_classes.hpp"

namespace pgpvac::cluster {
namespace {

using namespace pg_catalog;

// `classes` is pg_index.indclass.
Oid first_class(std::optional<Bytes> classes) {
  if (!classes) return {};
  const std::vector<std::byte> array = Varlena(*classes).inline_value();
  const std::optional<Bytes> first = ArrayCursor(array, {sizeof(Oid), alignof(Oid)}).next();
  return first ? load<Oid>(first->data()) : Oid{};
}

// A lookup that fails gives an invalid OID, and the next lookup then fails too.
class FunctionFinder {
 public:
  FunctionFinder(const catalog::Source& source, const catalog::Database& database) {
    catalog::scan_remains<kAm>(source, database, [&](const CatalogRow<kAm>& row) {
      handlers_[row.oid()] = row.get<Oid>("amhandler");
    });
    catalog::scan_remains<kIndex>(source, database, [&](const CatalogRow<kIndex>& row) {
      classes_[row.get<Oid>("indexrelid")] = first_class(row.variable("indclass"));
    });
    catalog::scan_remains<kOpclass>(source, database, [&](const CatalogRow<kOpclass>& row) {
      families_[row.oid()] = {row.get<Oid>("opcfamily"), row.get<Oid>("opcintype")};
    });
    catalog::scan_remains<kAmproc>(source, database, [&](const CatalogRow<kAmproc>& row) {
      const auto type = row.get<Oid>("amproclefttype");
      if (row.get<std::int16_t>("amprocnum") == 1 && row.get<Oid>("amprocrighttype") == type)
        first_functions_[{row.get<Oid>("amprocfamily"), type}] = row.get<Oid>("amproc");
    });
    catalog::scan_remains<kProc>(source, database, [&](const CatalogRow<kProc>& row) {
      const auto function = row.oid();
      if (function < catalog::kFirstUserOid) return;
      const std::string library = catalog::inline_text(row.variable("probin"));
      if (!library.empty())
        in_libraries_[function] = {library, catalog::inline_text(row.variable("prosrc"))};
    });
  }

  Handler handler_of(const catalog::Relation& index) {
    return in_libraries_[handlers_[index.method]];
  }
  Handler support_function_of(const catalog::Relation& index) {
    return in_libraries_[first_functions_[families_[classes_[index.oid]]]];
  }

 private:
  using FamilyAndType = std::pair<Oid, Oid>;

  std::map<Oid, Oid> handlers_;            // by access method
  std::map<Oid, Oid> classes_;             // by index
  std::map<Oid, FamilyAndType> families_;  // by operator class
  std::map<FamilyAndType, Oid> first_functions_;
  std::map<Oid, Handler> in_libraries_;  // by function
};

}  // namespace

void identify_extension_indexes(Cluster& cluster, const catalog::Source& source) {
  cluster.support_functions.clear();
  for (catalog::Database& database : cluster.databases) {
    std::optional<FunctionFinder> finder;
    for (auto& [oid, index] : database.relations) {
      if (index.kind != catalog::Kind::index || !index.handler.symbol.empty()) continue;
      if (!finder) finder.emplace(source, database);
      index.handler = finder->handler_of(index);
      cluster.support_functions[{database.oid, oid}] = finder->support_function_of(index);
    }
  }
}

}  // namespace pgpvac::cluster
