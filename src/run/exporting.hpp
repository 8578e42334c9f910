// What --export and --salvage have in common.
#pragma once

#include "modes/export/export.hpp"
#include "run/context.hpp"

namespace pgpvac {

row_export::Request export_request(const RunContext& context, row_export::Rows wanted);

// Calls one of the functions of modes/export/export.hpp, and enters its result in the ledger.
void enter_export(RunContext& context, const std::function<row_export::Result()>& write);

// Opens a data directory in any state, and exports the selected tables.
void export_what_remains(RunContext& context, row_export::Rows wanted);

}  // namespace pgpvac
