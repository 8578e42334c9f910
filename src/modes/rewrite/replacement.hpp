// The leader's steps around the workers' writing: making the new files, and then either swapping
// them in or dropping them.
#pragma once

#include "modes/rewrite/progress_file.hpp"
#include "modes/rewrite/rebuild.hpp"

namespace pgpvac::rewrite {

// Gives each replaced part of these jobs a target with empty files. The
// progress file, which is returned, names them before they exist.
ProgressFile create_new_files(const Means& means, commit::Session& session, Workspace& workspace,
                              std::span<TableJob* const> jobs);

// For jobs whose new files are complete. Syncs those, and swaps them in. The jobs are then
// rewritten.
void swap_new_files(Means& means, commit::Session& session, Workspace& workspace,
                    std::span<TableJob* const> jobs);

// Drops files that no catalog names, on standbys too.
void drop_unused_files(Means& means, commit::Session& session, std::vector<RelFileLocator> files);

}  // namespace pgpvac::rewrite
