// Which tables a run covers.
#pragma once

#include "catalog/catalog.hpp"
#include "pgpvac/options.hpp"

namespace pgpvac::catalog {

// The part of a run's options that says which tables it covers.
struct Scope {
  Selection selection;
  bool process_main = true;
  bool process_toast = true;
};

struct TableRef {
  const Database* database = nullptr;
  const Relation* table = nullptr;
};

// Every database. Those that the selection leaves in have their relations, unless their catalogs
// are damaged, which `on_unreadable` is told. An Error if a named database does not exist, or if
// pg_database cannot be read.
std::vector<Database> read_selected_databases(
    const Source& source, const Selection& selection,
    const std::function<void(const Database&, const Damage&)>& on_unreadable);

// Heap tables that are not temporary, each once, the oldest first, and each TOAST table after its
// owner. An Error for a name or a number that selects nothing, or more than one thing.
std::vector<TableRef> select_tables(const std::vector<Database>& databases, const Scope& scope,
                                    const mvcc::Transactions& transactions);

// A note for each excluded schema that does not exist. That is no error, since one command line may
// serve many clusters.
std::vector<std::string> notes_on_selection(const std::vector<Database>& databases,
                                            const Selection& selection);

// Whether nothing but -d narrows the selection.
bool selects_whole_databases(const Scope& scope);

}  // namespace pgpvac::catalog
