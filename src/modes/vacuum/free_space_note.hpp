// Telling the user when a vacuum leaves much free space inside the files.
#pragma once

#include <optional>
#include <string>

#include "modes/vacuum/catalog_update.hpp"
#include "modes/vacuum/tally.hpp"

namespace pgpvac::vacuum {

// Nothing if a rewrite would gain little.
std::optional<std::string> note_on_free_space(const Plan& plan, const Tallies& tallies,
                                              const NewStatistics& statistics,
                                              const Version& version);

}  // namespace pgpvac::vacuum
