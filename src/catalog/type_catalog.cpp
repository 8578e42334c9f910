#include "catalog/type_catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "catalog/extension_types.hpp"
#include "catalog/scan_remains.hpp"
#include "format/built_in_types.hpp"

namespace pgpvac::catalog {
namespace {

constexpr Oid kPublicSchema{2200};  // PG_PUBLIC_NAMESPACE, pg_namespace_d.h

// Each level of arrays, composites and ranges can double the length of a value's text.
constexpr int kDeepestType = 32;

template <typename Map>
auto* find_in(Map& map, Oid key) {
  const auto found = map.find(key);
  return found != map.end() ? &found->second : nullptr;
}

bool has_layout_of(const Type& type, const ExtensionType& known) {
  return type.layout.length == known.layout.length &&
         type.layout.alignment == known.layout.alignment;
}

// A library's name may have a folder before it, and a version after it: "$libdir/postgis-3".
bool is_input_of(const Handler& function, const ExtensionType& known) {
  const std::string file = function.library.substr(function.library.rfind('/') + 1);
  return function.symbol == known.input_symbol &&
         file.substr(0, file.find_first_of("-.")) == known.library;
}

}  // namespace

TypeCatalog::TypeCatalog(const Version& version, std::int32_t encoding)
    : version_(version), encoding_(encoding) {
  add_built_in_types();
  assume_extension_types();
}

TypeCatalog::TypeCatalog(const Source& source, const Database& database)
    : version_(source.directory.version()),
      encoding_(database.encoding),
      source_(source),
      database_(&database) {
  if (!source_->on_damage) source_->on_damage = [](const Damage&) {};
  const auto read_if_listed = [&](const auto& read) {
    try {
      read();
    } catch (const Damage& damage) {
      source_->on_damage(damage);
    }
  };
  read_if_listed([&] { columns_ = Columns(*source_, database, Columns::Of::all_relations); });
  read_if_listed([&] { types_ = read_types(*source_, database); });
  // The caller's handler may refer to things that do not live as long as this object.
  source_->on_damage = [](const Damage&) {};

  scan_remains<pg_catalog::kNamespace>(source, database,
                                       [&](const CatalogRow<pg_catalog::kNamespace>& row) {
                                         schemas_[row.oid()] = row.name("nspname");
                                       });
  recover_enums();
  read_ranges();
  read_extensions();
  add_built_in_types();
  recognise_extension_types();
  assume_extension_types();
  mark_broken_types();
}

const Type* TypeCatalog::find(Oid type) const {
  return find_in(types_, type);
}

std::vector<Column> TypeCatalog::columns_of(Oid relation) const {
  std::vector<Column> columns = columns_.of(relation);
  const Relation* described = database_ != nullptr ? database_->find(relation) : nullptr;
  if (described != nullptr && columns.size() < described->column_count) {
    throw Damage(ProblemCode::catalog, fmt::format("pg_attribute has {} of its {} columns",
                                                   columns.size(), described->column_count));
  }
  return columns;
}

std::string TypeCatalog::schema_name(Oid schema) const {
  if (const std::string* name = find_in(schemas_, schema)) return *name;
  if (schema == kCatalogSchema) return "pg_catalog";
  return schema == kPublicSchema ? "public" : std::to_string(schema.value);
}

const Extension* TypeCatalog::extension_of_type(Oid type) const {
  return find_in(type_extensions_, type);
}

const Extension* TypeCatalog::extension_of_relation(Oid relation) const {
  return find_in(relation_extensions_, relation);
}

// They replace pg_type's own rows, which may be damaged.
void TypeCatalog::add_built_in_types() {
  for (const BuiltInType& built_in : built_in_types()) {
    if (!built_in.majors.contains(version_.major)) continue;
    Type type{.name = std::string(built_in.name),
              .schema = kCatalogSchema,
              .layout = built_in.layout,
              .inner = built_in.inner,
              .delimiter = built_in.name == "box" ? ';' : ',',
              .format = built_in.name};
    if (built_in.inner.valid()) {
      type.form =
          built_in.name.ends_with("multirange") ? Type::Form::multirange : Type::Form::range;
    }
    types_[built_in.oid] = type;
    if (built_in.array.valid()) add_array(built_in.array, built_in.oid);
  }
}

void TypeCatalog::add_array(Oid oid, Oid element) {
  const Type& inner = types_.at(element);
  types_[oid] = {
      .name = '_' + inner.name,
      .schema = inner.schema,
      .form = Type::Form::array,
      .layout = {ColumnLayout::kVarlena, std::max<std::uint8_t>(inner.layout.alignment, 4)},
      .inner = element,
      .is_assumed = inner.is_assumed};
}

// An enum's labels are all that its values need, so it outlives its row in pg_type.
void TypeCatalog::recover_enums() {
  std::map<Oid, Type> lost;
  scan_remains<pg_catalog::kEnum>(
      *source_, *database_, [&](const CatalogRow<pg_catalog::kEnum>& row) {
        const auto oid = row.get<Oid>("enumtypid");
        if (types_.contains(oid)) return;
        Type& type = lost[oid];
        type.name = fmt::format("enum_{}", oid.value);
        type.schema = kPublicSchema;
        type.form = Type::Form::enumeration;
        type.layout = {sizeof(Oid), alignof(Oid)};
        type.add_label(row.oid(), row.get<float>("enumsortorder"), row.name("enumlabel"));
      });
  types_.merge(lost);
}

void TypeCatalog::read_ranges() {
  scan_remains<pg_catalog::kRange>(
      *source_, *database_, [&](const CatalogRow<pg_catalog::kRange>& row) {
        const auto oid = row.get<Oid>("rngtypid");
        Type* range = find_in(types_, oid);
        if (range == nullptr || range->form != Type::Form::range) return;
        range->inner = row.get<Oid>("rngsubtype");
        range->collation = row.get<Oid>("rngcollation");
        Type* multirange =
            find_in(types_, row.get_if_present<Oid>("rngmultitypid").value_or(Oid{}));
        if (multirange != nullptr && multirange->form == Type::Form::multirange)
          multirange->inner = oid;
      });
}

void TypeCatalog::read_extensions() {
  constexpr char kMember = 'e';  // DEPENDENCY_EXTENSION, dependency.h
  std::map<Oid, Extension> extensions;
  scan_remains<pg_catalog::kExtension>(
      *source_, *database_, [&](const CatalogRow<pg_catalog::kExtension>& row) {
        const auto oid = row.oid();
        if (oid >= kFirstUserOid)
          extensions[oid] = {oid, row.name("extname"), row.get<Oid>("extnamespace")};
      });
  if (extensions.empty()) return;
  scan_remains<pg_catalog::kDepend>(
      *source_, *database_, [&](const CatalogRow<pg_catalog::kDepend>& row) {
        const Extension* extension = find_in(extensions, row.get<Oid>("refobjid"));
        if (extension == nullptr || row.get<char>("deptype") != kMember) return;
        const auto catalog = row.get<Oid>("classid");
        if (catalog == pg_catalog::kType.oid) type_extensions_[row.get<Oid>("objid")] = *extension;
        if (catalog == kPgClass) relation_extensions_[row.get<Oid>("objid")] = *extension;
      });
}

// A name alone proves nothing, as anybody can call a type "vector". Either of two witnesses is
// enough, so that one damaged catalog loses no value: the extension that the type is a member of,
// or the code behind its input function.
void TypeCatalog::recognise_extension_types() {
  std::map<Oid, Handler> inputs;
  const auto is_unknown = [](const Type& type) {
    return type.form == Type::Form::base && type.format.empty();
  };
  for (const auto& [oid, type] : types_) {
    if (is_unknown(type)) inputs[type.input_function] = {};
  }
  if (inputs.empty()) return;
  scan_remains<pg_catalog::kProc>(*source_, *database_,
                                  [&](const CatalogRow<pg_catalog::kProc>& row) {
                                    if (Handler* input = find_in(inputs, row.oid())) {
                                      *input = {.library = inline_text(row.variable("probin")),
                                                .symbol = inline_text(row.variable("prosrc"))};
                                    }
                                  });
  for (auto& [oid, type] : types_) {
    if (!is_unknown(type)) continue;
    const Extension* extension = extension_of_type(oid);
    for (const ExtensionType& known : kExtensionTypes) {
      const bool is_named = type.name == known.name;
      const bool is_member = is_named && extension != nullptr && extension->name == known.extension;
      if (!has_layout_of(type, known) ||
          !(is_member || is_input_of(inputs[type.input_function], known)))
        continue;
      type.format = known.name;
      if (is_named)
        type_extensions_.try_emplace(oid, Extension{{}, std::string(known.extension), type.schema});
    }
  }
}

// So that --columns can name them when the catalogs do not.
void TypeCatalog::assume_extension_types() {
  std::set<std::string_view> present;
  for (const auto& [oid, type] : types_) {
    if (type.name == type.format) present.insert(type.format);
  }
  Oid last{UINT32_MAX};
  const auto unused_oid = [&] {
    while (types_.contains(last)) --last.value;
    return last;
  };
  for (const ExtensionType& known : kExtensionTypes) {
    if (present.contains(known.name)) continue;
    const Oid oid = unused_oid();
    types_[oid] = {.name = std::string(known.name),
                   .schema = kPublicSchema,
                   .layout = known.layout,
                   .delimiter = known.delimiter,
                   .format = known.name,
                   .is_assumed = true};
    type_extensions_[oid] = {{}, std::string(known.extension), kPublicSchema};
    add_array(unused_oid(), oid);
  }
}

// Each round clears the types whose parts were all cleared before it. A cycle is never cleared.
void TypeCatalog::mark_broken_types() {
  struct Pending {
    Type* type;
    std::vector<Oid> parts;
  };
  std::vector<Pending> pending;
  for (auto& [oid, type] : types_) {
    type.is_broken = true;
    std::vector<Oid> parts{type.inner};
    try {
      if (type.form == Type::Form::composite) {
        for (const Column& column : columns_of(type.relation)) parts.push_back(column.type);
      }
      pending.push_back({&type, std::move(parts)});
    } catch (const Damage&) {
      continue;  // It stays broken.
    }
  }
  const auto waits = [&](const Pending& one) {
    return std::ranges::any_of(one.parts, [&](Oid part) {
      const Type* type = find(part);
      return type != nullptr && type->is_broken;
    });
  };
  for (int round = 0; round < kDeepestType; ++round) {
    const auto cleared = std::partition(pending.begin(), pending.end(), waits);
    std::for_each(cleared, pending.end(), [](const Pending& one) { one.type->is_broken = false; });
    pending.erase(cleared, pending.end());
  }
}

}  // namespace pgpvac::catalog
