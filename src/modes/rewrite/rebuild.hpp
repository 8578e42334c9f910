// Taking some tables through the phases that the workers do. Each call forks them anew.
//
// In every phase the workers first spread over the parts, the largest first, and then help with
// those that are left. So many small tables are done side by side, and a large one by all together.
//
// A table in which damage is found gets a problem and that status, and the others go on.
#pragma once

#include "commit/session.hpp"
#include "modes/rewrite/means.hpp"
#include "modes/rewrite/part_worker.hpp"

namespace pgpvac::rewrite {

class Rebuild {
 public:
  Rebuild(Means& means, std::span<TableJob* const> jobs);
  // For one table that has been measured, with the maps that Workspace::move_maps_out() gave.
  Rebuild(Means& means, TableJob& job, Mapping maps);

  Workspace& workspace() { return workspace_; }
  // Those that have come through all phases so far.
  std::vector<TableJob*> sound_jobs();

  // Both fill in the outcomes of the sound jobs. The first does all but the writing. For the
  // second, each part's target must be set.
  void measure() { build(nullptr); }
  void write(commit::Session& session) { build(&session); }

  // For --low-space: only the first phase.
  void map_rows();
  // For --low-space: writes about `pages` more pages of one part, whether or not the run is to
  // stop. Returns whether the part is complete. Damage is an Error here.
  bool write_some(commit::Session& session, PartWork& work, std::uint64_t pages);

 private:
  enum class Phase { map_rows, list_values, verify_values, write, verify_pages, verify_indexes };
  struct Worker;

  void run(std::initializer_list<Phase> phases, commit::Session* session);
  void begin_phase(Phase phase) const;
  bool takes_part(Phase phase, const PartWork& work) const;
  void work_on(Phase phase, const PartWork& work, const Worker& worker) const;
  void map_owners_of_toast(commit::Session* session);
  void build(commit::Session* session);

  Means& means_;
  std::vector<TableJob*> jobs_;
  Scratch scratch_;
  Workspace workspace_;
  std::vector<const PartWork*> largest_first_;
  // A TOAST table waits for its owner's list of dropped values.
  bool knows_dropped_values_ = false;
  std::vector<Mapping> dropped_values_;
};

}  // namespace pgpvac::rewrite
