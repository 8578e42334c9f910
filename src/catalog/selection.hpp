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

// Returns every database, and reads the relations of those that are selected. If a database's
// catalogs are damaged, it gets no relations and `on_unreadable` is called. Throws an Error if a
// named database does not exist, or if pg_database cannot be read.
std::vector<Database> read_selected_databases(
    const Source& source, const Selection& selection,
    const std::function<void(const Database&, const Damage&)>& on_unreadable);

// The selected heap tables that are not temporary, each once. The one with the oldest relfrozenxid
// comes first, and a TOAST table follows its owner. Throws an Error for a name or a number that
// matches nothing, or is ambiguous.
std::vector<TableRef> select_tables(const std::vector<Database>& databases, const Scope& scope,
                                    const mvcc::Transactions& transactions);

// A note for each excluded schema that does not exist. That is no error, since one command line may
// serve many clusters.
std::vector<std::string> notes_on_selection(const std::vector<Database>& databases,
                                            const Selection& selection);

// Whether nothing but -d narrows the selection.
bool selects_whole_databases(const Scope& scope);

}  // namespace pgpvac::catalog
