#include "catalog/lookup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/nearest_names.hpp"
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
  if (parts.size() == 3) {  // as reports spell it
    throw Error("a table's name does not include its database", typed,
                fmt::format("Use {}.", as_flags(parts[0], parts[1], parts[2])));
  }
  auto found = find_all(databases, [&](const Relation& relation) {
    return relation.name == parts.back() && (parts.size() == 1 || relation.schema == parts.front());
  });
  // An index, a view or a leftover of the same name is no rival to a table.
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

std::vector<std::string> find_schemas(const std::vector<Database>& databases,
                                      const std::vector<std::string>& typed) {
  std::vector<std::string> names;
  for (const std::string& text : typed) {
    const std::string& name = names.emplace_back(parse_qualified_name(text, 1).front());
    NearestNames nearest(name);
    bool found = false;
    for (const Database& database : databases) {
      for (const std::string& schema : database.schemas) {
        found |= schema == name;
        nearest.consider(schema, for_shell(as_typed(schema)));
      }
    }
    if (!found)
      throw Error(fmt::format("there is no schema {}", text), "",
                  nearest.suggestion("Check the name and -d."));
  }
  return names;
}

}  // namespace pgpvac::catalog
