#include "modes/check/orphan_heirs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "catalog/columns.hpp"
#include "catalog/encoding.hpp"
#include "catalog/names.hpp"
#include "modes/check/advice_commands.hpp"

namespace pgpvac::check {
namespace {

using catalog::Relation;

// A rewrite gives each row all of the table's columns, and its file a higher number than the old.
const StrayHeap* newest_fit(std::span<const StrayHeap> strays, const Relation& table) {
  const StrayHeap* newest = nullptr;
  for (const StrayHeap& stray : strays) {
    if (stray.columns == table.column_count && stray.number > table.locator.file_number &&
        (newest == nullptr || stray.number > newest->number))
      newest = &stray;
  }
  return newest;
}

// For --columns. A rewrite has set dropped columns to NULL, so any type does for them.
std::string column_list(const cluster::Cluster& cluster, const catalog::Database& database,
                        const Relation& table) {
  constexpr unsigned kMostDomains = 32;
  const catalog::Encoding encoding(database.encoding);
  const std::map<Oid, catalog::Type> types =
      catalog::read_types(cluster.lenient_source(), database);
  std::string list;
  for (const catalog::Column& column :
       catalog::Columns(cluster.lenient_source(), database).of(table.oid)) {
    auto type = types.find(column.type);
    for (unsigned depth = 0; depth < kMostDomains && type != types.end() &&
                             type->second.form == catalog::Type::Form::domain;
         ++depth)
      type = types.find(type->second.inner);
    std::string name = "int4";
    if (type != types.end()) {
      // Without its catalog, an enum's value is the OID of its label.
      const bool is_array = type->second.form == catalog::Type::Form::array;
      const auto element = is_array ? types.find(type->second.inner) : type;
      name = element == types.end() || element->second.form == catalog::Type::Form::enumeration
                 ? "oid"
                 : sql_identifier(encoding.to_utf8(element->second.name));
      if (is_array) name += "[]";
    }
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ",
                        sql_identifier(encoding.to_utf8(column.name)), name);
  }
  return list;
}

workers::Finding loss_of(const cluster::Cluster& cluster, const catalog::Database& database,
                         const Relation& table, const StrayHeap& heir,
                         std::span<const StrayHeap> strays) {
  std::string files = "--file " + catalog::for_shell(heir.path);
  const Relation* toast = database.find(table.toast);
  if (const StrayHeap* values = toast != nullptr ? newest_fit(strays, *toast) : nullptr;
      values != nullptr && values->number > heir.number)
    files += " --toast-file " + catalog::for_shell(values->path);
  return {
      .code = ProblemCode::pages_lost,
      .database = database.name,
      .relation = table.qualified_name(),
      .message = fmt::format(
          "its file has been emptied; the rows are likely in {}, which no relation has", heir.path),
      .advice = fmt::format(
          "A rewrite of the table seems to have been lost with the WAL. Keep that file, get its "
          "rows out, and load them into the table. To get them out, run: pgpvac-offline {} "
          "--columns {} --export {}",
          files, catalog::for_shell(column_list(cluster, database, table)),
          Commands(cluster).new_path(fmt::format("{}.export", table.oid.value)))};
}

}  // namespace

// An empty file under a table with pages on record is no damage by itself: restored statistics
// cause that too. Recovery empties unlogged tables, so those prove nothing at all.
EmptiedRelations find_emptied_relations(const cluster::Cluster& cluster,
                                        const catalog::Database& database,
                                        std::span<const StrayHeap> strays) {
  const auto is_empty = [&](const Relation& relation) {
    return file_size(cluster.directory.fork_path(relation.locator, Fork::main)).value_or(0) == 0;
  };
  EmptiedRelations found;
  for (const auto& [oid, relation] : database.relations) {
    const bool always_has_pages =
        relation.kind == catalog::Kind::index || relation.kind == catalog::Kind::sequence;
    if (relation.persistence != catalog::Persistence::permanent ||
        !(relation.has_rows() || always_has_pages) || !is_empty(relation))
      continue;
    // Most TOAST tables and many catalogs are empty, and a table that was never analysed has no
    // pages on record. So only a user's table is held against the files.
    const bool is_users = oid >= catalog::kFirstUserOid && relation.kind != catalog::Kind::toast;
    const StrayHeap* heir =
        is_users && relation.has_rows() ? newest_fit(strays, relation) : nullptr;
    const bool had_pages = always_has_pages || relation.statistics.pages > 0 ||
                           std::ranges::any_of(relation.indexes, [&](Oid index) {
                             return is_empty(database.at(index));
                           });
    if (!had_pages && heir == nullptr) continue;
    if (had_pages && heir != nullptr)
      found.losses.push_back(loss_of(cluster, database, relation, *heir, strays));
    if (found.doubt) continue;
    found.doubt = fmt::format(
        "the file of {} is empty, and one of them may be its real one, if a rewrite was lost with "
        "the WAL. --file with --export shows what they hold",
        relation.qualified_name());
  }
  return found;
}

}  // namespace pgpvac::check
