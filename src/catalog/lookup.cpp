#include "catalog/lookup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/nearest_names.hpp"
#include "catalog/encoding.hpp"
#include "catalog/names.hpp"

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

// `parts` are a relation's name, or its schema's and its own.
std::vector<TableRef> relations_named(const std::vector<Database>& databases,
                                      const std::vector<std::string>& parts) {
  std::vector<TableRef> found;
  for (const Database& database : databases) {
    const Encoding encoding(database.encoding);
    const std::vector<std::string> schemas = encoding.meanings_of(parts.front());
    const std::vector<std::string> names = encoding.meanings_of(parts.back());
    for (const auto& [oid, relation] : database.relations) {
      if (contains(names, relation.name) &&
          (parts.size() == 1 || contains(schemas, relation.schema))) {
        found.push_back({&database, &relation});
      }
    }
  }
  return found;
}

// A database's name is in the encoding of whichever database CREATE DATABASE was run in. Nothing
// records which one that was, so each encoding in the cluster gives one reading of the name.
std::vector<std::string> readings_of(const std::string& name,
                                     const std::set<std::int32_t>& encodings) {
  std::vector<std::string> readings;
  readings.reserve(encodings.size());
  for (const std::int32_t encoding : encodings)
    readings.push_back(Encoding(encoding).to_utf8(name));
  return readings;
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

std::vector<TableRef> find_by_number(const std::vector<Database>& databases, Oid number,
                                     bool in_each_database) {
  auto found =
      find_all(databases, [&](const Relation& relation) { return relation.oid == number; });
  if (found.empty() && number.valid()) {
    found = find_all(databases, [&](const Relation& relation) {
      return relation.locator.file_number == number;
    });
  }
  if (found.empty()) {
    throw Error(fmt::format("no table has the OID or the file number {}", number.value), "",
                "Name the table with -t instead; --dry-run --json lists every table with its OID.");
  }
  return unambiguous(std::move(found), fmt::format("--rel {}", number.value), in_each_database);
}

std::vector<TableRef> find_by_name(const std::vector<Database>& databases, const std::string& typed,
                                   bool in_each_database) {
  const std::vector<std::string> parts = parse_qualified_name(typed, 3);
  if (parts.size() == 3) {  // reports print DATABASE.SCHEMA.NAME, so users may paste that
    throw Error("a table's name does not include its database", typed,
                fmt::format("Use {}.", as_flags(parts[0], parts[1], parts[2])));
  }
  auto found = relations_named(databases, parts);
  // If a table matches, then an index, a view or a leftover temporary table of the same name does
  // not make the name ambiguous.
  const auto is_table = [](TableRef ref) {
    return (ref.table->has_rows() || ref.table->kind == Kind::partitioned_table) &&
           ref.table->persistence != Persistence::temporary;
  };
  if (std::any_of(found.begin(), found.end(), is_table))
    std::erase_if(found, std::not_fn(is_table));
  if (!found.empty())
    return unambiguous(std::move(found), fmt::format("table {}", typed), in_each_database);

  NearestNames nearest(parts.back());
  for (const TableRef ref : find_all(databases, [](const Relation&) { return true; })) {
    if (is_table(ref))
      nearest.consider(ref.table->name, as_argument(ref.table->schema, ref.table->name));
  }
  throw Error(fmt::format("there is no table {}", typed), "",
              nearest.suggestion("Check the name and -d; --dry-run -v lists every table."));
}

const Database& find_database(const std::vector<Database>& databases, const std::string& typed) {
  std::set<std::int32_t> encodings;
  for (const Database& database : databases) encodings.insert(database.encoding);
  std::vector<const Database*> found;
  NearestNames nearest(typed);
  std::string all;
  for (const Database& database : databases) {
    if (database.half_dropped) continue;
    if (database.name == typed) return database;
    if (contains(readings_of(database.name, encodings), typed)) found.push_back(&database);
    nearest.consider(database.name, for_shell(database.name));
    all += (all.empty() ? "" : ", ") + for_shell(database.name);
  }
  if (found.empty()) {
    throw Error(fmt::format("there is no database \"{}\"", typed), "",
                nearest.suggestion(fmt::format("The cluster has {}.", all)));
  }
  if (found.size() > 1) {
    throw Error(fmt::format("database \"{}\" is ambiguous: it exists in several encodings", typed),
                "", fmt::format("Choose one by its bytes. The cluster has {}.", all));
  }
  return *found.front();
}

Schemas schemas_named(const std::vector<Database>& databases,
                      const std::vector<std::string>& typed) {
  Schemas found;
  for (const std::string& text : typed) {
    const std::string name = parse_qualified_name(text, 1).front();
    for (const Database& database : databases) {
      for (const std::string& meaning : Encoding(database.encoding).meanings_of(name)) {
        if (contains(database.schemas, meaning)) found.emplace(&database, meaning);
      }
    }
  }
  return found;
}

std::string suggest_schema(const std::vector<Database>& databases, const std::string& typed) {
  NearestNames nearest(parse_qualified_name(typed, 1).front());
  for (const Database& database : databases) {
    for (const std::string& schema : database.schemas)
      nearest.consider(schema, for_shell(as_typed(schema)));
  }
  return nearest.suggestion("Check the name and -d.");
}

}  // namespace pgpvac::catalog
