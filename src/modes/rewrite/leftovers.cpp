#include "modes/rewrite/leftovers.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "catalog/rows.hpp"

namespace pgpvac::rewrite {
namespace {

// Numbers are compared across a database's tablespaces, which can only keep more.
class NamedFiles {
 public:
  NamedFiles(const catalog::Source& source, Oid tablespace, Oid database)
      : mapper_(catalog::read_mapper(source, tablespace, database)) {
    if (!database.valid()) return;  // all shared catalogs are mapped
    catalog::scan_tuples(source, {tablespace, database, mapper_.file_number(catalog::kPgClass)},
                         [&](Tid, const HeapTuple& row, const mvcc::Verdict& verdict) {
                           if (verdict.removable()) return;
                           numbers_.insert(catalog::read_class_row(row, source.directory.version())
                                               .relation.locator.file_number);
                         });
  }

  bool has(Oid number) const { return mapper_.has_file(number) || numbers_.contains(number); }

 private:
  RelationMapper mapper_;
  std::set<Oid> numbers_;
};

}  // namespace

std::vector<RelFileLocator> find_leftovers(const cluster::Cluster& cluster,
                                           std::span<const RelFileLocator> files) {
  const catalog::Source source = cluster.source();
  std::map<Oid, Oid> tablespaces{{Oid{}, kGlobalTablespace}};
  for (const catalog::Database& database : catalog::read_databases(source)) {
    if (!database.half_dropped) tablespaces[database.oid] = database.tablespace;
  }
  std::map<Oid, NamedFiles> named;
  std::vector<RelFileLocator> leftovers;
  for (const RelFileLocator file : files) {
    const auto tablespace = tablespaces.find(file.database);
    if (tablespace == tablespaces.end()) continue;
    const NamedFiles& known =
        named.try_emplace(file.database, source, tablespace->second, file.database).first->second;
    if (!known.has(file.file_number)) leftovers.push_back(file);
  }
  return leftovers;
}

}  // namespace pgpvac::rewrite
