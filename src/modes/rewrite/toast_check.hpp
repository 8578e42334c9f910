// Making sure that every TOAST value of a visible row stays. The server reads a chunk whatever its
// header says, so a row may depend on chunks that look dead. Leaving those out would lose it.
//
// That takes no memory as a rule. The mapping of the table adds up a digest of each chunk that its
// visible rows point to, and that of the TOAST table one of each visible chunk. Only if the two
// sums differ is each value looked up, because a chunk that no row points to is harmless.
#pragma once

#include "catalog/toast.hpp"
#include "modes/rewrite/old_files.hpp"

namespace pgpvac::rewrite {

std::uint64_t digest_of(Oid toast_table, const catalog::Chunk& chunk);
// The sum of the digests of the value's chunks.
std::uint64_t digest_of(const ToastPointer& pointer, std::uint32_t chunk_bytes);

// For a table whose sums differ. Throws Damage unless its visible rows' values are complete.
void require_complete_values(const cluster::Cluster& cluster, const PartWork& table, OldFork& old);

}  // namespace pgpvac::rewrite
