// Which tables a run covers.
#pragma once

#include <set>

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
// -d matches nothing, or if pg_database cannot be read.
std::vector<Database> read_selected_databases(
    const Source& source, const Selection& selection,
    const std::function<void(const Database&, const Damage&)>& on_unreadable);

// The selected heap tables that are not temporary, each once. The one with the oldest relfrozenxid
// comes first, and a TOAST table follows its owner. Throws an Error for a name or a number that
// matches nothing, or is ambiguous.
std::vector<TableRef> select_tables(const std::vector<Database>& databases, const Scope& scope,
                                    const mvcc::Transactions& transactions);

// A note for each exclusion that matches nothing. That is no error, since one command line may
// serve many clusters.
std::vector<std::string> notes_on_selection(const std::vector<Database>& databases,
                                            const Selection& selection);

using RelationSet = std::set<const Relation*>;
// The tables that -t or --rel gives by name or number, with their partitions and TOAST tables. A
// pattern names none: like a schema, it only says where to look.
RelationSet named_tables(const std::vector<Database>& databases, const Selection& selection);
// Those that --exclude-table leaves out, with their partitions and TOAST tables.
RelationSet excluded_tables(const std::vector<Database>& databases, const Selection& selection);

// Whether the user has system catalogs in mind, if the selection has some that are not named. That
// is so for a schema's name and for a pattern such as pg_*, but not for *.
bool asks_for_groups_of_catalogs(const Selection& selection);

// Whether neither -d nor --exclude-database is given.
bool selects_every_database(const Selection& selection);
// Whether nothing but those two narrows the selection.
bool selects_whole_databases(const Scope& scope);

}  // namespace pgpvac::catalog
