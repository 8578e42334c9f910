// Writes pages of pg_xact and the folders like it. They go straight to their files, as in the
// server, whose WAL holds no images of them either.
#pragma once

#include "commit/session.hpp"
#include "format/slru.hpp"

namespace pgpvac::commit {

// The pages from number `first` on, which must share a segment file. They are durable on return,
// as is the file's name. A dry run writes nothing.
void write_slru_pages(Session& session, const SlruLayout& log, std::uint64_t first,
                      std::span<const Page> pages);

}  // namespace pgpvac::commit
