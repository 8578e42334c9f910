// What this process's limits (ulimit -n, -v, -d and -f) leave to it.
#pragma once

#include <cstdint>

namespace pgpvac {

// How many more files can be open at once. It counts no further than `enough`.
unsigned spare_descriptors(unsigned enough);
// Raises the soft limit on open files by `more`, or as far as the hard limit allows. Returns
// whether it rose at all.
bool raise_descriptor_limit(unsigned more);

// No byte of a file can be written from this offset on, even where the file is longer already.
inline constexpr std::uint64_t kNoFileSizeLimit = UINT64_MAX;
std::uint64_t file_size_limit();

// What a process that changes pages allocates as it goes: batches that wait for their WAL, windows
// on files, and the caches of the commit log. They come to about 85 MB at most.
inline constexpr std::uint64_t kWorkingMemoryBytes = std::uint64_t{96} << 20;

// A size for the dead-TID tree's shared memory: `wanted`, halved until `spare` more bytes can be
// had beside it. An Error if even the smallest tree leaves too little.
std::uint64_t affordable_memory(std::uint64_t wanted, std::uint64_t spare = kWorkingMemoryBytes);

}  // namespace pgpvac
