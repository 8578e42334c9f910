// The first steps that several modes share.
#pragma once

#include "catalog/catalog.hpp"
#include "datadir/configuration.hpp"
#include "run/context.hpp"

namespace pgpvac {

// With the horizon that the configuration asks for.
mvcc::Transactions read_transactions(const datadir::DataDirectory& directory,
                                     const datadir::Configuration& configuration);

// Of the selected databases. One whose catalogs cannot be read is a problem, and has no relations.
std::vector<catalog::Database> read_catalogs(RunContext& context, const catalog::Source& source);

// Tells the user of the parts of the selection that have no effect. read_catalogs() does it too.
void note_selection(RunContext& context, const std::vector<catalog::Database>& databases);

// For a run that moves no horizon.
ClusterAges unchanged_ages(const datadir::DataDirectory& directory);

}  // namespace pgpvac
