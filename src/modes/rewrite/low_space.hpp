// --low-space: rewriting a table while its old blocks are given back.
//
// The table has been measured, so it is known to be sound and to fit. Its TID map goes into a file,
// and the server is fenced out. Its parts are then written one after the other, in rounds:
//
//   1. The workers write a window of new pages, and release the old ones that they have used up.
//   2. A checkpoint makes the new pages and their WAL durable.
//   3. The progress file says where the next task starts, and which blocks were released.
//   4. Those blocks become holes.
//
// So at any time every row is in a durable new page, or in an old one that the next task can still
// read. The tasks are deterministic, so a later run that repeats a round writes the same pages.
#pragma once

#include "modes/rewrite/progress_file.hpp"
#include "modes/rewrite/rebuild.hpp"

namespace pgpvac::rewrite {

// `rebuild` has mapped the rows of its one table, and is used up.
void rewrite_in_low_space(Means& means, commit::Session& session, Rebuild& rebuild,
                          std::uint32_t window_pages);

// An Error if a table is under way whose TID map is missing or damaged. It writes nothing.
void require_tid_map(const datadir::DataDirectory& directory, const ProgressFile& progress);

// Finishes the table of an interrupted run, and lifts the fence. The session has begun, and the
// catalogs of that table's database have been read. Returns the job, unless the table had already
// been swapped. An Error if the files do not agree with the progress file.
std::optional<TableJob> finish_in_low_space(Means& means, commit::Session& session,
                                            ProgressFile progress);

}  // namespace pgpvac::rewrite
