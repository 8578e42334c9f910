#include "cluster/extension_indexes.hpp"

#include "catalog/columns.hpp"
#include "catalog/scan_remains.hpp"
#include "format/array.hpp"
#include "format/pg_catalog_classes.hpp"

namespace pgpvac::cluster {
namespace {

using namespace pg_catalog;

// `classes` is pg_index.indclass.
std::vector<Oid> each_class(std::optional<Bytes> classes) {
  std::vector<Oid> result;
  if (!classes) return result;
  const std::vector<std::byte> array = Varlena(*classes).inline_value();
  for (ArrayCursor elements(array, {sizeof(Oid), alignof(Oid)}); !elements.at_end();) {
    const std::optional<Bytes> element = elements.next();
    result.push_back(element ? load<Oid>(element->data()) : Oid{});
  }
  return result;
}

// A lookup that fails gives an invalid OID, and the next lookup then fails too.
class FunctionFinder {
 public:
  FunctionFinder(const catalog::Source& source, const catalog::Database& database) {
    catalog::scan_remains<kAm>(source, database, [&](const CatalogRow<kAm>& row) {
      handlers_[row.oid()] = row.get<Oid>("amhandler");
    });
    catalog::scan_remains<kIndex>(source, database, [&](const CatalogRow<kIndex>& row) {
      classes_[row.get<Oid>("indexrelid")] = each_class(row.variable("indclass"));
    });
    catalog::scan_remains<kOpclass>(source, database, [&](const CatalogRow<kOpclass>& row) {
      families_[row.oid()] = {row.get<Oid>("opcfamily"), row.get<Oid>("opcintype")};
    });
    catalog::scan_remains<kAmproc>(source, database, [&](const CatalogRow<kAmproc>& row) {
      const auto type = row.get<Oid>("amproclefttype");
      if (row.get<Oid>("amprocrighttype") == type)
        functions_[{row.get<Oid>("amprocfamily"), type}][row.get<std::int16_t>("amprocnum")] =
            row.get<Oid>("amproc");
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
    const std::vector<Oid>& classes = classes_[index.oid];
    return classes.empty() ? Handler{} : functions_of(classes[0])[1];
  }

  IndexDescription describe(const catalog::Relation& index,
                            const std::vector<catalog::Column>& columns) {
    IndexDescription description{.options = index.options};
    const std::vector<Oid>& classes = classes_[index.oid];
    if (columns.size() != index.column_count || classes.size() != columns.size())
      return description;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::map<int, Handler> functions = functions_of(classes[i]);
      if (functions.empty()) return {};
      description.columns.push_back(
          {columns[i].name, columns[i].layout, columns[i].by_value, std::move(functions)});
    }
    return description;
  }

 private:
  using FamilyAndType = std::pair<Oid, Oid>;

  std::map<int, Handler> functions_of(Oid operator_class) {
    std::map<int, Handler> result;
    for (const auto& [number, function] : functions_[families_[operator_class]])
      result[number] = in_libraries_[function];
    return result;
  }

  std::map<Oid, Oid> handlers_;              // by access method
  std::map<Oid, std::vector<Oid>> classes_;  // by index
  std::map<Oid, FamilyAndType> families_;    // by operator class
  std::map<FamilyAndType, std::map<int, Oid>> functions_;
  std::map<Oid, Handler> in_libraries_;  // by function
};

void describe_indexes(catalog::Source source, catalog::Database& database, FunctionFinder& finder) {
  source.on_damage = [](const Damage&) {};
  try {
    const catalog::Columns columns(source, database);
    for (auto& [oid, index] : database.relations) {
      if (!index.handler.library.empty())
        index.description = finder.describe(index, columns.of(oid));
    }
  } catch (const Damage&) {
    // An index that needs its description and has none is left alone, and the run says so.
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
  }
}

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
    if (finder) describe_indexes(source, database, *finder);
  }
}

}  // namespace pgpvac::cluster
