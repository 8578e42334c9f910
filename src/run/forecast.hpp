// What a dry run expects of the real one. Both functions enter their results in the ledger.
#pragma once

#include "run/context.hpp"
#include "run/disk_needs.hpp"

namespace pgpvac {

// The needs and the free space.
void forecast(const RunContext& context, std::span<const DiskNeed> needs);
// Also the time that the real run takes, with a note if it will stop for lack of space, or if its
// storage is too slow for much of a gain.
void forecast(const RunContext& context, const datadir::DataDirectory& directory,
              commit::Footprint counted, std::uint64_t wal_bytes, const commit::Policy& policy);

}  // namespace pgpvac
