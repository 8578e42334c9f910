// pg_logical/replorigin_checkpoint: how far a subscriber has applied the changes of each origin.
#pragma once

#include "base/bytes.hpp"

namespace pgpvac {

inline constexpr const char* kOriginsPath = "pg_logical/replorigin_checkpoint";

// How many origins the file holds. Throws Damage unless it is whole.
std::size_t count_replication_origins(Bytes file);

}  // namespace pgpvac
