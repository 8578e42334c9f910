// The functions here call each other for the parts of a type. That ends, because a type that is not
// broken has a bounded depth, and a table is marked as made before its columns are visited.
#include "modes/export/sql/definitions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "format/built_in_types.hpp"
#include "modes/export/decode/base_types.hpp"
#include "modes/export/sql/modifier_syntax.hpp"

namespace pgpvac::row_export {
namespace {

using catalog::Column;
using Form = catalog::Type::Form;

constexpr Oid kDefaultCollation{100};  // DEFAULT_COLLATION_OID, pg_collation_d.h
constexpr std::string_view kUndescribed = "the catalogs do not say what it is made of";

// The reg* types and aclitem name objects that the new database may lack. The letters of an ltree
// depend on its locale. Only the server can tell whether XML, or a jsonpath's pattern, is valid.
bool is_risky_format(std::string_view format) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"aclitem", "ltree", "lquery", "ltxtquery", "xml", "jsonpath"});
  return format.starts_with("reg") || std::ranges::count(kOthers, format) > 0;
}

std::string in_parentheses(const std::vector<std::string>& items) {
  std::string list = "(";
  for (const std::string& item : items) list += (list.size() > 1 ? ",\n    " : "\n    ") + item;
  return list + (items.empty() ? ")" : "\n)");
}

// The quoted names. No column may be named like a system column.
std::vector<std::string> column_names(const std::vector<Column>& columns,
                                      const catalog::Encoding& encoding) {
  UniqueNames unique(encoding);
  for (const char* name : {"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"})
    unique.claim(name, 0);
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns)
    names.push_back(sql_identifier(unique.claim(column.name, names.size() + 1)));
  return names;
}

}  // namespace

std::string Definitions::SqlType::spelled(std::int32_t modifier) const {
  return name + modifier_text(format, modifier) + (is_array ? "[]" : "");
}

Definitions::Table& Definitions::declare_table(Oid oid, std::string name,
                                               std::vector<Column> columns) {
  std::erase_if(columns, [](const Column& column) { return !has_values(column); });
  return tables_.emplace(oid, Table{std::move(name), std::move(columns)})->second;
}

Definitions::Table* Definitions::find_table(Oid oid) {
  const auto found = tables_.find(oid);
  return oid.valid() && found != tables_.end() ? &found->second : nullptr;
}

void Definitions::make_table(Table& table) {
  if (std::exchange(table.is_made, true)) return;
  const std::vector<std::string> names = column_names(table.columns, types_.encoding());
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const SqlType& type = sql_type(table.columns[i].type);
    lines.push_back(names[i] + ' ' +
                    (type.is_risky ? "text" : type.spelled(table.columns[i].modifier)));
  }
  draft_.add(fmt::format("\nCREATE TABLE {} {};\n", table.name, in_parentheses(lines)));

  for (std::size_t i = 0; i < names.size(); ++i) {
    const Column& column = table.columns[i];
    const SqlType& type = sql_type(column.type);
    const std::string spelled = type.spelled(column.modifier);
    const std::string alter =
        fmt::format("ALTER TABLE {} ALTER {} TYPE {}", table.name, names[i], spelled);
    if (type.is_risky) {
      // The cast from text to regclass is a function of its own, which does not read an OID. From
      // bpchar, every cast goes through the type's input function.
      draft_.attempt(fmt::format("{} USING {}::bpchar::{}", alter, names[i], spelled),
                     fmt::format("column {} of {} stays text", names[i], table.name),
                     Draft::Section::conversions);
    } else if (const auto collation =
                   type.format == "name" ? std::nullopt : collation_name(column.collation)) {
      draft_.attempt(
          fmt::format("{} COLLATE {}", alter, *collation),
          fmt::format("column {} of {} has the default collation", names[i], table.name));
    }
  }
}

const Definitions::SqlType& Definitions::sql_type(Oid oid) {
  if (const auto found = sql_types_.find(oid); found != sql_types_.end()) return found->second;
  const catalog::Type* type = types_.find(oid);
  SqlType defined = type == nullptr   ? stand_in(oid, "it has no row in pg_type")
                    : type->is_broken ? stand_in(oid, kUndescribed)
                                      : define(oid, *type);
  return sql_types_.emplace(oid, std::move(defined)).first->second;
}

Definitions::SqlType Definitions::define(Oid oid, const catalog::Type& type) {
  if (type.form == Form::base || type.form == Form::pseudo) return define_base(oid, type);
  if (type.form == Form::array) return define_array(type);
  if (std::optional<SqlType> made = made_by_others(oid, type)) return *made;
  if (type.form == Form::domain) return define_domain(oid, type);
  if (type.form == Form::enumeration) return define_enum(oid, type);
  if (type.form == Form::composite) return define_composite(oid, type);
  if (type.form == Form::range) return define_range(oid, type);
  // A multirange comes with its range.
  sql_type(type.inner);
  const auto made = sql_types_.find(oid);
  return made != sql_types_.end() ? made->second : stand_in(oid, kUndescribed);
}

Definitions::SqlType Definitions::define_base(Oid oid, const catalog::Type& type) {
  if (type.format.empty()) return stand_in(oid, "it is not covered, so its values are NULL");
  if (!stand_in_for(type.format).empty())
    return stand_in(oid, "the server cannot read its values", stand_in_for(type.format));
  const std::optional<SqlType> made = made_by_others(oid, type);
  return made ? *made : stand_in(oid, "it needs functions of its own");
}

// A type that every database has, or that an extension makes.
std::optional<Definitions::SqlType> Definitions::made_by_others(Oid oid,
                                                                const catalog::Type& type) {
  SqlType made{.format = type.format,
               .is_risky = type.format.empty() || is_risky_format(type.format)};
  const std::string schema = types_.schema_name(type.schema);
  if (const catalog::Extension* extension = types_.extension_of_type(oid)) {
    draft_.need_extension(*extension);
  } else if (oid >= catalog::kFirstUserOid) {
    return std::nullopt;
  } else if (!type.format.empty()) {
    // Without quotes, these two would mean char(1) and bit(1).
    made.name = type.name == "char" || type.name == "bit" ? sql_identifier(type.name) : type.name;
    return made;
  }
  if (!types_.encoding().is_valid(schema + '.' + type.name)) return std::nullopt;
  made.name = sql_identifier(schema) + '.' + sql_identifier(type.name);
  return made;
}

Definitions::SqlType Definitions::define_array(const catalog::Type& type) {
  SqlType array = sql_type(type.inner);
  const catalog::Type* element = types_.find(type.inner);
  // An array of a stand-in has commas between its elements. With another delimiter, the whole array
  // becomes one text.
  array.is_array = element != nullptr && (!array.is_stand_in || element->delimiter == ',');
  return array;
}

Definitions::SqlType Definitions::define_domain(Oid oid, const catalog::Type& type) {
  const SqlType& base = sql_type(type.inner);
  if (base.is_stand_in) return {.name = "text", .is_stand_in = true};
  SqlType domain{.name = claim_name(oid, type), .is_risky = base.is_risky};
  create(domain, fmt::format("CREATE DOMAIN {} AS {}", domain.name, base.spelled(type.modifier)));
  return domain;
}

Definitions::SqlType Definitions::define_enum(Oid oid, const catalog::Type& type) {
  std::vector<std::string> labels;
  std::set<std::string> seen;
  for (const catalog::Type::Label& label : type.labels) {
    if (label.text.size() >= kNameLength) return stand_in(oid, "one of its labels is damaged");
    if (types_.encoding().is_valid(label.text) && seen.insert(label.text).second)
      labels.push_back(sql_literal(label.text));
  }
  SqlType enumeration{.name = claim_name(oid, type)};
  create(enumeration,
         fmt::format("CREATE TYPE {} AS ENUM {}", enumeration.name, in_parentheses(labels)));
  return enumeration;
}

// The row type of a table that the script makes is that table, if it has the same columns there.
Definitions::SqlType Definitions::define_composite(Oid oid, const catalog::Type& type) {
  std::vector<Column> columns = types_.columns_of(type.relation);
  std::erase_if(columns, [](const Column& column) { return column.dropped; });
  Table* table = find_table(type.relation);
  const auto shape = [](const Column& column) { return std::pair(column.type, column.modifier); };
  if (table != nullptr && !std::ranges::equal(columns, table->columns, {}, shape, shape)) {
    return stand_in(oid, "its table is made with other columns");
  }

  SqlType composite;
  const std::vector<std::string> names = column_names(columns, types_.encoding());
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const SqlType& attribute = sql_type(columns[i].type);
    composite.is_risky |= attribute.is_risky;
    lines.push_back(names[i] + ' ' + attribute.spelled(columns[i].modifier));
  }
  composite.name = table != nullptr ? table->name : claim_name(oid, type);
  if (table != nullptr) {
    make_table(*table);
  } else {
    create(composite, fmt::format("CREATE TYPE {} AS {}", composite.name, in_parentheses(lines)));
  }
  return composite;
}

// Its operator class is not made, and its decoder does not know the order of its subtype. So the
// new database may find a range's bounds the wrong way round.
Definitions::SqlType Definitions::define_range(Oid oid, const catalog::Type& type) {
  if (types_.find(type.inner) == nullptr) return stand_in(oid, kUndescribed);
  const SqlType& subtype = sql_type(type.inner);
  if (subtype.is_stand_in) return stand_in(oid, "its subtype cannot be made");
  SqlType range{.name = claim_name(oid, type), .is_risky = true};
  std::string options = "SUBTYPE = " + subtype.spelled(catalog::kNoModifier);
  if (const auto collation = collation_name(type.collation))
    options += ", COLLATION = " + *collation;
  for (const auto& [other_oid, other] : types_.types()) {
    if (other.form != Form::multirange || other.inner != oid) continue;
    const SqlType& multirange =
        sql_types_[other_oid] = {.name = claim_name(other_oid, other), .is_risky = true};
    options += ", MULTIRANGE_TYPE_NAME = " + multirange.name;
    break;
  }
  create(range, fmt::format("CREATE TYPE {} AS RANGE ({})", range.name, options));
  return range;
}

Definitions::SqlType Definitions::stand_in(Oid oid, std::string_view why, std::string_view name) {
  const catalog::Type* type = types_.find(oid);
  const bool has_name = type != nullptr && types_.encoding().is_valid(type->name);
  draft_.note(fmt::format(
      "The script has {} in place of the type {}: {}.", name,
      has_name ? sql_identifier(type->name) : fmt::format("with OID {}", oid.value), why));
  return {.name = std::string(name), .is_stand_in = true};
}

std::string Definitions::claim_name(Oid oid, const catalog::Type& type) {
  return draft_.claim_name(types_.schema_name(type.schema), type.name, oid);
}

// No table is made with a risky type, so the rows do not depend on it.
void Definitions::create(const SqlType& type, const std::string& statement) {
  if (!type.is_risky) return draft_.add('\n' + statement + ";\n");
  std::string one_line;
  bool is_indent = false;
  for (const char character : statement) {
    if (is_indent && character == ' ') continue;
    is_indent = character == '\n';
    one_line += is_indent ? ' ' : character;
  }
  draft_.add("\n");
  draft_.attempt(one_line, fmt::format("the type {} is not made", type.name));
}

// Nothing for the default.
std::optional<std::string> Definitions::collation_name(Oid collation) {
  if (!collation.valid() || collation == kDefaultCollation) return std::nullopt;
  if (!collations_) collations_ = catalog::read_object_names(types_, "regcollation");
  const auto found = collations_->find(collation);
  return found != collations_->end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace pgpvac::row_export
