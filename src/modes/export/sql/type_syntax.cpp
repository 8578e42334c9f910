#include "modes/export/sql/type_syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/nearest_names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "catalog/object_names.hpp"
#include "format/built_in_types.hpp"
#include "modes/export/sql/modifier_syntax.hpp"

namespace pgpvac::row_export {
namespace {

using catalog::Type;

// The spellings that SQL's grammar has, with the names in pg_type. Each comes before those that it
// starts with.
constexpr auto kSpellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"smallint", "int2"},
    {"smallserial", "int2"},
    {"serial2", "int2"},
    {"integer", "int4"},
    {"int", "int4"},
    {"serial", "int4"},
    {"serial4", "int4"},
    {"bigint", "int8"},
    {"bigserial", "int8"},
    {"serial8", "int8"},
    {"real", "float4"},
    {"double precision", "float8"},
    {"float", "float"},
    {"decimal", "numeric"},
    {"dec", "numeric"},
    {"boolean", "bool"},
    {"national character varying", "varchar"},
    {"national char varying", "varchar"},
    {"character varying", "varchar"},
    {"char varying", "varchar"},
    {"nchar varying", "varchar"},
    {"national character", "bpchar"},
    {"national char", "bpchar"},
    {"character", "bpchar"},
    {"char", "bpchar"},
    {"nchar", "bpchar"},
    {"bit varying", "varbit"},
    {"bit", "bit"},
});

// What other databases call some types. They are only suggested, since such a name may be meant as
// a type of the user's own.
constexpr auto kForeignSpellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"double", "double precision"},
    {"datetime", "timestamp"},
    {"string", "text"},
    {"clob", "text"},
    {"longtext", "text"},
    {"blob", "bytea"},
    {"tinyint", "smallint"},
    {"long", "bigint"},
    {"number", "numeric"},
    {"varchar2", "varchar"},
    {"nvarchar", "varchar"},
});

// Returns whether it was one of SQL's own spellings.
bool parse_bare_name(Tokens& tokens, TypeName& type) {
  for (const auto& [spelling, name] : kSpellings) {
    if (tokens.peek(1).text == "." || !tokens.take(spelling)) continue;
    type.schema = "pg_catalog";
    type.name = name;
    return true;
  }
  do {
    if (!tokens.peek().is_name()) {
      throw tokens.error_at(tokens.peek(), "a column has no type",
                            "Give each column a name and a type, as in \"id int, name text\".");
    }
    type.schema = std::exchange(type.name, tokens.next().text);
  } while (tokens.take("."));
  return false;
}

std::string parse_interval_fields(Tokens& tokens) {
  std::string fields;
  for (std::string word; word = tokens.peek().text, tokens.take_any({"year", "month", "day", "hour",
                                                                     "minute", "second", "to"});) {
    fields += (fields.empty() ? "" : " ") + word;
  }
  return fields;
}

std::vector<std::string> parse_arguments(Tokens& tokens) {
  std::vector<std::string> arguments;
  const Token& opener = tokens.peek();
  if (!tokens.take("(")) return arguments;
  do {
    const std::string sign = tokens.take("-") ? "-" : "";
    arguments.push_back(sign + ascii_lower(tokens.next().text));
  } while (tokens.take(","));
  if (!tokens.take(")")) {
    throw tokens.error_at(opener, "a type's modifier is malformed",
                          "Write it as in varchar(20) or numeric(8, 2).");
  }
  return arguments;
}

// float(p) counts bits, and chooses between the two floating-point types.
void choose_float(TypeName& type) {
  constexpr std::int64_t kSingleBits = 24;
  constexpr std::int64_t kDoubleBits = 53;
  const std::int64_t bits =
      type.arguments.size() == 1 ? parse_integer(type.arguments[0]).value_or(0) : 0;
  type.name = bits >= 1 && bits <= kSingleBits ? "float4" : "float8";
  if (bits >= 1 && bits <= kDoubleBits) type.arguments.clear();
}

class TypeFinder {
 public:
  TypeFinder(const TypeName& wanted, const catalog::TypeCatalog& types, const Tokens& tokens)
      : wanted_(wanted), types_(types), tokens_(tokens) {}

  FoundType find() const {
    const Oid oid = find_by_name();
    const Type& type = *types_.find(oid);
    const Type* element = type.form == Type::Form::array ? types_.find(type.inner) : nullptr;
    const std::string_view format = element != nullptr ? element->format : type.format;
    // A type that is not covered may take any modifier, which matters to nobody here.
    const bool is_opaque = type.form == Type::Form::base && format.empty();
    const auto modifier = is_opaque
                              ? catalog::kNoModifier
                              : parse_modifier(format, wanted_.arguments, wanted_.interval_fields);
    if (!modifier) {
      throw error(fmt::format("the type {} does not take this modifier", wanted_.name),
                  "Leave the modifier out, which does not change how the values are read.");
    }
    return {wanted_.is_array && element == nullptr ? find_array_of(oid) : oid, *modifier};
  }

 private:
  Error error(const std::string& cause, const std::string& next_step) const {
    return tokens_.error_at(wanted_.start, cause, next_step);
  }

  std::string schema_of(const Type& type) const {
    return types_.encoding().to_utf8(types_.schema_name(type.schema));
  }

  std::string qualified_name(const Type& type) const {
    return catalog::quoted_if_needed(schema_of(type)) + '.' +
           catalog::quoted_if_needed(types_.encoding().to_utf8(type.name));
  }

  // We do not know the search_path. The built-in types come first, as they do in the server, and
  // the assumed ones last, in whatever schema is named.
  Oid find_by_name() const {
    const std::vector<std::string> meanings = types_.encoding().meanings_of(wanted_.name);
    std::vector<Oid> found;
    Oid assumed;
    for (const auto& [oid, type] : types_.types()) {
      if (type.form == Type::Form::pseudo ||
          std::ranges::count(meanings, types_.encoding().to_utf8(type.name)) == 0)
        continue;
      if (type.is_assumed) {
        assumed = oid;
      } else if (wanted_.schema.empty() || wanted_.schema == schema_of(type)) {
        if (type.schema == kCatalogSchema) return oid;
        found.push_back(oid);
      }
    }
    if (found.size() > 1) {
      throw error(
          fmt::format("several schemas have a type {}", wanted_.name),
          fmt::format("Name the schema, as in {} or {}.", qualified_name(*types_.find(found[0])),
                      qualified_name(*types_.find(found[1]))));
    }
    if (found.empty() && !assumed.valid()) throw unknown_type();
    return found.empty() ? assumed : found.front();
  }

  Error unknown_type() const {
    const std::string cause =
        fmt::format("the type {}{} is not known",
                    wanted_.schema.empty() ? "" : wanted_.schema + '.', wanted_.name);
    for (const auto& [foreign, ours] : kForeignSpellings) {
      if (foreign == wanted_.name) return error(cause, fmt::format("Did you mean {}?", ours));
    }
    NearestNames nearest(wanted_.name);
    for (const auto& [spelling, name] : kSpellings) {
      if (spelling != name) nearest.consider(spelling, std::string(spelling));
    }
    for (const auto& [oid, type] : types_.types()) {
      const bool is_ours = type.schema == kCatalogSchema || type.is_assumed;
      const bool is_row_of_catalog =
          type.form == Type::Form::composite && oid < catalog::kFirstUserOid;
      if (type.form == Type::Form::array || type.form == Type::Form::pseudo || is_row_of_catalog)
        continue;
      nearest.consider(types_.encoding().to_utf8(type.name),
                       is_ours ? type.name : qualified_name(type));
    }
    const std::string suggestion = nearest.suggestion("");
    return error(cause, suggestion + (suggestion.empty() ? "" : " ") +
                            "If the catalogs do not have it, write its base type for a domain, and "
                            "oid for an enum.");
  }

  Oid find_array_of(Oid element) const {
    for (const auto& [oid, type] : types_.types()) {
      if (type.form == Type::Form::array && type.inner == element) return oid;
    }
    throw error(fmt::format("no array of the type {} is known", wanted_.name),
                "Write bytea in its place, to get the stored bytes.");
  }

  const TypeName& wanted_;
  const catalog::TypeCatalog& types_;
  const Tokens& tokens_;
};

}  // namespace

TypeName parse_type_name(Tokens& tokens) {
  TypeName type{tokens.peek()};
  const bool is_keyword = parse_bare_name(tokens, type);
  if (type.name == "interval") type.interval_fields = parse_interval_fields(tokens);
  type.arguments = parse_arguments(tokens);
  if (type.name == "time" || type.name == "timestamp") {
    if (tokens.take("with time zone")) type.name += "tz";
    tokens.take("without time zone");
  }
  if (is_keyword && type.name == "float") choose_float(type);
  if (is_keyword && type.arguments.empty() && (type.name == "bpchar" || type.name == "bit"))
    type.arguments = {"1"};
  // The server ignores the number and the sizes of an array's dimensions.
  type.is_array = tokens.take("array");
  while (tokens.sees("[") && tokens.skip_group()) type.is_array = true;
  return type;
}

FoundType find_type(const TypeName& name, const catalog::TypeCatalog& types, const Tokens& tokens) {
  return TypeFinder(name, types, tokens).find();
}

}  // namespace pgpvac::row_export
