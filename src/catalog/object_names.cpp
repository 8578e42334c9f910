#include "catalog/object_names.hpp"

#include <algorithm>

#include "catalog/scan_remains.hpp"
#include "format/array.hpp"

namespace pgpvac::catalog {
namespace {

std::string in_double_quotes(std::string_view name) {
  std::string text = "\"";
  for (const char character : name) text.append(character == '"' ? 2 : 1, character);
  return text + '"';
}

class NameReader {
 public:
  explicit NameReader(const TypeCatalog& types) : types_(types) {}

  ObjectNames read(std::string_view type) && {
    using namespace pg_catalog;
    if (type == "regtype") {
      for (const auto& [oid, described] : types_.types()) {
        if (!described.is_assumed) names_[oid] = *type_name(oid);
      }
    } else if (type == "regrole") {
      for (const auto& [oid, name] : read_role_names(types_)) names_[oid] = quoted_if_needed(name);
    } else if (type == "regnamespace") {
      scan<kNamespace>(
          [](const CatalogRow<kNamespace>& row) { return quoted_if_needed(row.name("nspname")); });
    } else if (type == "regclass") {
      scan<kClass>([&](const CatalogRow<kClass>& row) {
        return qualified(row.get<Oid>("relnamespace"), row.name("relname"));
      });
    } else if (type == "regconfig") {
      scan<kTsConfig>([&](const CatalogRow<kTsConfig>& row) {
        return qualified(row.get<Oid>("cfgnamespace"), row.name("cfgname"));
      });
    } else if (type == "regdictionary") {
      scan<kTsDict>([&](const CatalogRow<kTsDict>& row) {
        return qualified(row.get<Oid>("dictnamespace"), row.name("dictname"));
      });
    } else if (type == "regcollation") {
      scan<kCollation>([&](const CatalogRow<kCollation>& row) {
        return qualified(row.get<Oid>("collnamespace"), row.name("collname"));
      });
    } else if (type == "regproc" || type == "regprocedure") {
      scan<kProc>([&](const CatalogRow<kProc>& row) {
        const std::string name = qualified(row.get<Oid>("pronamespace"), row.name("proname"));
        return type == "regproc" ? name : name + arguments(oids_in(row.variable("proargtypes")));
      });
    } else if (type == "regoper" || type == "regoperator") {
      scan<kOperator>([&](const CatalogRow<kOperator>& row) {
        const std::string name =
            quoted_if_needed(types_.schema_name(row.get<Oid>("oprnamespace"))) + '.' +
            row.name("oprname");
        return type == "regoper"
                   ? name
                   : name + arguments({row.get<Oid>("oprleft"), row.get<Oid>("oprright")});
      });
    }
    // The server refuses a name that several objects have, such as an overloaded function's.
    std::map<std::string, int> uses;
    for (const auto& [oid, name] : names_) ++uses[name];
    std::erase_if(names_, [&](const auto& entry) {
      return uses[entry.second] > 1 || !types_.encoding().is_valid(entry.second);
    });
    return std::move(names_);
  }

 private:
  template <const CatalogDefinition& kCatalog, typename NameOf>
  void scan(NameOf name_of) {
    if (types_.database() == nullptr) return;
    scan_remains<kCatalog>(*types_.source(), *types_.database(),
                           [&](const CatalogRow<kCatalog>& row) {
                             std::string name = name_of(row);
                             names_[row.oid()] = std::move(name);
                           });
  }

  std::string qualified(Oid schema, std::string_view name) const {
    return quoted_if_needed(types_.schema_name(schema)) + '.' + quoted_if_needed(name);
  }

  // The SQL parser reads a type's name, so a schema that may be a keyword needs quotes.
  std::optional<std::string> type_name(Oid oid) const {
    const Type* type = types_.find(oid);
    if (type == nullptr) return std::nullopt;
    const std::string schema = types_.schema_name(type->schema);
    const bool no_keyword = schema == "pg_catalog" || schema == "public";
    return (no_keyword ? schema : in_double_quotes(schema)) + '.' + quoted_if_needed(type->name);
  }

  // A prefix operator has no left argument. Throws Damage if a type is lost.
  std::string arguments(const std::vector<Oid>& types) const {
    std::string list;
    for (const Oid type : types) {
      const std::optional<std::string> name = type.valid() ? type_name(type) : "NONE";
      if (!name) throw Damage(ProblemCode::catalog, "an argument's type has no row in pg_type");
      list += (list.empty() ? "" : ",") + *name;
    }
    return '(' + list + ')';
  }

  static std::vector<Oid> oids_in(std::optional<Bytes> vector) {
    const std::vector<std::byte> array = Varlena(vector.value_or(Bytes{})).inline_value();
    std::vector<Oid> oids;
    for (ArrayCursor elements(array, {sizeof(Oid), alignof(Oid)}); !elements.at_end();) {
      if (const std::optional<Bytes> oid = elements.next()) oids.push_back(load<Oid>(oid->data()));
    }
    return oids;
  }

  const TypeCatalog& types_;
  ObjectNames names_;
};

}  // namespace

ObjectNames read_object_names(const TypeCatalog& types, std::string_view type) {
  return NameReader(types).read(type);
}

ObjectNames read_role_names(const TypeCatalog& types) {
  ObjectNames names;
  if (types.database() == nullptr) return names;
  scan_remains<pg_catalog::kAuthid>(*types.source(), *types.database(),
                                    [&](const CatalogRow<pg_catalog::kAuthid>& row) {
                                      const std::string name = row.name("rolname");
                                      if (types.encoding().is_valid(name)) names[row.oid()] = name;
                                    });
  return names;
}

std::string quoted_if_needed(std::string_view name) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyz_0123456789";
  const bool plain = !name.empty() && name.find_first_not_of(kPlain) == std::string_view::npos &&
                     name.front() > '9';
  return plain ? std::string(name) : in_double_quotes(name);
}

}  // namespace pgpvac::catalog
