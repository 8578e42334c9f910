// What the catalogs tell, read without trusting the counters in pg_control.
#pragma once

#include <map>
#include <set>

#include "catalog/catalog.hpp"

namespace pgpvac::startup {

struct DatabaseFolder {
  Oid tablespace;
  Oid database;      // zero for the shared catalogs
  std::string path;  // relative to the data directory
};

// The oldest horizons in pg_database, and whose they are.
struct OldestHorizons {
  mvcc::Horizons horizons;
  Oid xid_database;
  Oid multi_database;
};

struct KnownRelations {
  struct File {
    std::string name;                   // database.schema.name, of its table
    bool starts_rows_with_oid = false;  // one that came from the counter
  };

  std::vector<catalog::Database> databases;
  std::map<std::string, File> files;  // by the path of the main fork
  std::set<std::string> folders;      // those of which `files` has all relations

  // A crash leaves files of unfinished commands behind. Those can be ahead of the WAL and the
  // counters without any damage, as the server writes them first.
  bool is_orphan(const std::string& main_path) const {
    return !files.contains(main_path) && folders.contains(parent_path(main_path));
  }
};

// Where a shared catalog is. Without the mapper, the file that initdb made is the best guess.
RelFileLocator locate_shared(const catalog::Source& source, Oid catalog);

// It passes over damage in silence, as the survey reports that.
class CatalogReader {
 public:
  explicit CatalogReader(const datadir::DataDirectory& directory);

  // Nothing if pg_database cannot be read.
  const std::optional<OldestHorizons>& oldest() const { return oldest_; }
  // Those that exist.
  std::vector<DatabaseFolder> database_folders();
  KnownRelations read_relations();

  catalog::Source source() {
    return {directory_, transactions_, [](const Damage&) {}};
  }

 private:
  std::vector<catalog::Database> databases_;
  std::optional<OldestHorizons> oldest_;
  datadir::DataDirectory directory_;
  mvcc::Transactions transactions_;
};

}  // namespace pgpvac::startup
