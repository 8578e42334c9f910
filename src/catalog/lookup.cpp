#include "catalog/lookup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/nearest_names.hpp"
#include "base/text.hpp"
#include "catalog/encoding.hpp"
#include "catalog/names.hpp"
#include "catalog/pattern.hpp"

namespace pgpvac::catalog {
namespace {

template <typename Predicate>
std::vector<TableRef> find_all(const std::vector<Database>& databases, Predicate matches) {
  std::vector<TableRef> found;
  for (const Database& database : databases) {
    for (const auto& [oid, relation] : database.relations) {
      if (matches(relation)) found.push_back({&database, &relation});
    }
  }
  return found;
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// Not an index, a view or a leftover temporary table.
bool is_table(TableRef ref) {
  return (ref.table->has_rows() || ref.table->kind == Kind::partitioned_table) &&
         ref.table->persistence != Persistence::temporary;
}

bool is_pattern(const std::string& typed, std::size_t most_parts) {
  return Pattern::parse_qualified(typed, most_parts).has_value();
}

// Names are held in UTF-8, so a pattern in other bytes is taken to be in the database's encoding.
std::vector<Pattern> pattern_for(const Database& database, const std::string& typed) {
  const bool is_utf8 = utf8_prefix_length(typed) == typed.size();
  return Pattern::parse_qualified(is_utf8 ? typed : Encoding(database.encoding).to_utf8(typed), 2)
      .value_or(std::vector<Pattern>{});
}

// A TOAST table comes and goes with its owner. Its own name is made of an OID, which a pattern such
// as *2026* would match by chance, so that name counts only for a pattern that asks for it.
std::vector<TableRef> tables_of_pattern(const std::vector<Database>& databases,
                                        const std::string& typed) {
  std::vector<TableRef> found;
  for (const Database& database : databases) {
    const std::vector<Pattern> parts = pattern_for(database, typed);
    if (parts.empty()) continue;
    const bool wants_toast = parts.front().begins_with("pg_toast");
    for (const auto& [oid, relation] : database.relations) {
      if (relation.kind == Kind::toast && relation.owner.valid() && !wants_toast) continue;
      if (is_table({&database, &relation}) && parts.back().matches(relation.name) &&
          (parts.size() == 1 || parts.front().matches(relation.schema))) {
        found.push_back({&database, &relation});
      }
    }
  }
  return found;
}

Schemas schemas_named(const std::vector<Database>& databases, const std::string& name) {
  Schemas found;
  for (const Database& database : databases) {
    for (const std::string& meaning : Encoding(database.encoding).meanings_of(name)) {
      if (contains(database.schemas, meaning)) found.emplace(&database, meaning);
    }
  }
  return found;
}

Schemas schemas_of_pattern(const std::vector<Database>& databases, const std::string& typed) {
  Schemas found;
  for (const Database& database : databases) {
    for (const Pattern& pattern : pattern_for(database, typed)) {
      for (const std::string& schema : database.schemas) {
        if (pattern.matches(schema)) found.emplace(&database, schema);
      }
    }
  }
  return found;
}

std::string as_argument(std::string_view schema, std::string_view name) {
  return for_shell(as_typed(schema) + "." + as_typed(name));
}

std::string as_flags(const std::string& database, std::string_view schema, std::string_view name) {
  return fmt::format("-d {} -t {}", for_shell(database), as_argument(schema, name));
}

std::string as_flags(TableRef ref) {
  return as_flags(ref.database->name, ref.table->schema, ref.table->name);
}

void require_vacuumable(TableRef ref) {
  const Relation& relation = *ref.table;
  const std::string place = fmt::format("{}.{}", ref.database->name, relation.qualified_name());
  if (const Relation* table =
          relation.kind == Kind::index ? ref.database->find(relation.owner) : nullptr) {
    throw Error("this is an index, which is cleaned together with its table", place,
                fmt::format("Use {}.", as_flags({ref.database, table})));
  }
  if (relation.kind == Kind::partitioned_table) return;
  if (!relation.has_rows()) {
    throw Error("this is not a table or a materialized view, so it has no rows to vacuum", place,
                "Name a table.");
  }
  if (relation.persistence == Persistence::temporary) {
    throw Error("this is a temporary table that a crash left behind", place,
                "Start the server and drop it.");
  }
  if (!relation.is_heap()) {
    throw Error(fmt::format("this table uses the access method {}, not heap", relation.method_name),
                place, "Use VACUUM in the server.");
  }
}

std::vector<TableRef> unambiguous(std::vector<TableRef> found, const std::string& what,
                                  bool in_each_database) {
  const auto rivals = [&](TableRef a, TableRef b) {
    const bool same_shared = a.table->shared() && a.table->oid == b.table->oid;
    return !same_shared && (!in_each_database || a.database == b.database);
  };
  if (std::adjacent_find(found.begin(), found.end(), rivals) != found.end()) {
    constexpr std::size_t kMostListed = 10;
    std::string choices;
    for (std::size_t i = 0; i < std::min(found.size(), kMostListed); ++i) {
      choices += (i == 0 ? "" : "; ") + as_flags(found[i]);
    }
    throw Error(
        fmt::format("{} is ambiguous: {} relations match", what, found.size()), "",
        fmt::format("Choose one: {}{}.", choices, found.size() > kMostListed ? "; ..." : ""));
  }
  for (const TableRef ref : found) require_vacuumable(ref);
  return found;
}

}  // namespace

std::vector<TableRef> relations_numbered(const std::vector<Database>& databases, Oid number) {
  auto found =
      find_all(databases, [&](const Relation& relation) { return relation.oid == number; });
  if (!found.empty() || !number.valid()) return found;
  return find_all(databases,
                  [&](const Relation& relation) { return relation.locator.file_number == number; });
}

std::vector<TableRef> relations_named(const std::vector<Database>& databases,
                                      const std::string& typed) {
  const std::optional<std::vector<std::string>> parts = try_qualified_name(typed, 2);
  if (!parts) return {};
  std::vector<TableRef> found;
  for (const Database& database : databases) {
    const Encoding encoding(database.encoding);
    const std::vector<std::string> schemas = encoding.meanings_of(parts->front());
    const std::vector<std::string> names = encoding.meanings_of(parts->back());
    for (const auto& [oid, relation] : database.relations) {
      if (contains(names, relation.name) &&
          (parts->size() == 1 || contains(schemas, relation.schema))) {
        found.push_back({&database, &relation});
      }
    }
  }
  return found;
}

std::vector<TableRef> find_by_number(const std::vector<Database>& databases, Oid number,
                                     bool in_each_database) {
  std::vector<TableRef> found = relations_numbered(databases, number);
  if (found.empty()) {
    throw Error(fmt::format("no table has the OID or the file number {}", number.value), "",
                "Name the table with -t instead; --dry-run --json lists every table with its OID.");
  }
  return unambiguous(std::move(found), fmt::format("--rel {}", number.value), in_each_database);
}

std::vector<TableRef> find_by_name(const std::vector<Database>& databases, const std::string& typed,
                                   bool in_each_database) {
  // Reports print DATABASE.SCHEMA.NAME, so users may paste that.
  if (const auto parts = try_qualified_name(typed, 3); parts && parts->size() == 3) {
    const std::string flags = is_pattern(typed, 3)
                                  ? "-d for the database's name or pattern"
                                  : as_flags((*parts)[0], (*parts)[1], (*parts)[2]);
    throw Error("a table's name does not include its database", typed,
                fmt::format("Use {}.", flags));
  }
  const bool has_wildcard = is_pattern(typed, 2);
  if (!has_wildcard) parse_qualified_name(typed, 2);  // for its Error

  std::vector<TableRef> found = relations_named(databases, typed);
  // If a table matches, then other relations of the same name do not make the name ambiguous.
  if (has_wildcard || std::ranges::any_of(found, is_table))
    std::erase_if(found, std::not_fn(is_table));
  if (!found.empty())
    return unambiguous(std::move(found), fmt::format("table {}", typed), in_each_database);

  found = tables_of_pattern(databases, typed);
  if (!found.empty()) return found;
  throw Error(fmt::format("{} {}", has_wildcard ? "no table matches" : "there is no table", typed),
              "", suggest_table(databases, typed));
}

std::vector<TableRef> tables_matching(const std::vector<Database>& databases,
                                      const std::string& typed) {
  if (!is_pattern(typed, 2)) parse_qualified_name(typed, 2);  // for its Error
  std::vector<TableRef> found = relations_named(databases, typed);
  std::erase_if(found, std::not_fn(is_table));
  return found.empty() ? tables_of_pattern(databases, typed) : found;
}

std::string suggest_table(const std::vector<Database>& databases, const std::string& typed) {
  constexpr std::string_view kCheck = "Check the name and -d; --dry-run -v lists every table.";
  if (is_pattern(typed, 2)) return advice_on_pattern(typed, kCheck);
  if (typed.ends_with(')') && typed.find('|') == std::string::npos)
    return "Leave the columns out. vacuumdb takes them for ANALYZE, which needs the server.";
  NearestNames nearest(parse_qualified_name(typed, 2).back());
  for (const TableRef ref : find_all(databases, [](const Relation&) { return true; })) {
    if (is_table(ref))
      nearest.consider(ref.table->name, as_argument(ref.table->schema, ref.table->name));
  }
  return nearest.suggestion(advice_on_pattern(ascii_lower(typed), kCheck));
}

Schemas schemas_matching(const std::vector<Database>& databases,
                         const std::vector<std::string>& typed) {
  Schemas all;
  for (const std::string& text : typed) {
    const auto name =
        is_pattern(text, 1) ? try_qualified_name(text, 1) : parse_qualified_name(text, 1);
    Schemas named = name ? schemas_named(databases, name->front()) : Schemas{};
    all.merge(named.empty() ? schemas_of_pattern(databases, text) : std::move(named));
  }
  return all;
}

std::string suggest_schema(const std::vector<Database>& databases, const std::string& typed) {
  constexpr std::string_view kCheck = "Check the name and -d.";
  if (is_pattern(typed, 1)) return advice_on_pattern(typed, kCheck);
  NearestNames nearest(parse_qualified_name(typed, 1).front());
  for (const Database& database : databases) {
    for (const std::string& schema : database.schemas)
      nearest.consider(schema, for_shell(as_typed(schema)));
  }
  return nearest.suggestion(kCheck);
}

}  // namespace pgpvac::catalog
