#include "catalog/lookup_databases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/nearest_names.hpp"
#include "catalog/encoding.hpp"
#include "catalog/names.hpp"
#include "catalog/pattern.hpp"

namespace pgpvac::catalog {
namespace {

class DatabaseFinder {
 public:
  struct Found {
    std::vector<Oid> oids;
    bool by_pattern = false;
  };

  explicit DatabaseFinder(const std::vector<Database>& databases) : databases_(databases) {
    for (const Database& database : databases) encodings_.insert(database.encoding);
  }

  // The text is first taken literally, with no quotes or case folding, as PostgreSQL's programs
  // take -d. Only if no database has that name is it a pattern.
  Found find(const std::string& typed) const {
    for (const Database& database : databases_) {
      if (!database.half_dropped && database.name == typed) return {{database.oid}};
    }
    std::vector<Oid> oids = with_name([&](const std::string& name) { return name == typed; });
    const std::optional<Pattern> pattern = Pattern::parse_whole(typed);
    if (!oids.empty() || !pattern || !may_be_pattern(typed)) return {oids};
    return {with_name([&](const std::string& name) { return pattern->matches(name); }), true};
  }

  std::string advice_on_unknown(const std::string& typed) const {
    if (may_be_pattern(typed)) return advice_on_pattern(typed, list());
    NearestNames nearest(typed);
    for (const Database& database : databases_) {
      if (!database.half_dropped) nearest.consider(database.name, for_shell(database.name));
    }
    return nearest.suggestion(list());
  }

  std::string list() const {
    std::string all;
    for (const Database& database : databases_) {
      if (!database.half_dropped) all += (all.empty() ? "" : ", ") + for_shell(database.name);
    }
    return fmt::format("The cluster has {}.", all);
  }

 private:
  static bool may_be_pattern(const std::string& typed) {
    return typed.find_first_of("*?\"") != std::string::npos;
  }

  // A database's name is in the encoding of whichever database CREATE DATABASE was run in. Nothing
  // records which one that was, so each encoding in the cluster gives one reading of the name.
  template <typename Predicate>
  std::vector<Oid> with_name(Predicate fits) const {
    std::vector<Oid> oids;
    for (const Database& database : databases_) {
      const auto fits_in = [&](std::int32_t encoding) {
        return fits(Encoding(encoding).to_utf8(database.name));
      };
      if (!database.half_dropped &&
          (fits(database.name) || std::ranges::any_of(encodings_, fits_in)))
        oids.push_back(database.oid);
    }
    return oids;
  }

  const std::vector<Database>& databases_;
  std::set<std::int32_t> encodings_;
};

}  // namespace

DatabaseChoice choose_databases(const std::vector<Database>& databases,
                                const Selection& selection) {
  const DatabaseFinder finder(databases);
  DatabaseChoice choice;
  for (const Database& database : databases) {
    if (selection.databases.empty() && !database.half_dropped) choice.selected.insert(database.oid);
  }
  for (const std::string& typed : selection.databases) {
    const auto [oids, by_pattern] = finder.find(typed);
    if (oids.empty()) {
      throw Error(by_pattern ? fmt::format("no database matches {}", typed)
                             : fmt::format("there is no database \"{}\"", typed),
                  "", finder.advice_on_unknown(typed));
    }
    if (oids.size() > 1 && !by_pattern) {
      throw Error(
          fmt::format("database \"{}\" is ambiguous: it exists in several encodings", typed), "",
          "Choose one by its bytes. " + finder.list());
    }
    choice.selected.insert(oids.begin(), oids.end());
    if (!by_pattern) choice.named.insert(oids.front());
  }
  for (const std::string& typed : selection.excluded_databases) {
    for (const Oid oid : finder.find(typed).oids) {
      choice.selected.erase(oid);
      choice.named.erase(oid);
    }
  }
  if (choice.selected.empty() && !selection.excluded_databases.empty()) {
    throw Error("--exclude-database leaves no database to work on", "",
                "Exclude fewer, or select more. " + finder.list());
  }
  return choice;
}

std::vector<std::string> notes_on_excluded_databases(const std::vector<Database>& databases,
                                                     const Selection& selection) {
  const DatabaseFinder finder(databases);
  std::vector<std::string> notes;
  for (const std::string& typed : selection.excluded_databases) {
    if (!finder.find(typed).oids.empty()) continue;
    notes.push_back(
        fmt::format("--exclude-database {} left nothing out, as no database matches it. {}", typed,
                    finder.advice_on_unknown(typed)));
  }
  return notes;
}

}  // namespace pgpvac::catalog
