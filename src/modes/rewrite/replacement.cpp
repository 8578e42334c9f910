#include "modes/rewrite/replacement.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "catalog_writer/swap.hpp"
#include "commit/new_files.hpp"
#include "commit/transaction.hpp"
#include "modes/rewrite/reports.hpp"
#include "storage/fork_size.hpp"

namespace pgpvac::rewrite {
namespace {

// A standby holds a transaction's locks until it replays the commit. A table's parts always share
// one transaction, and small tables do up to this many.
constexpr std::size_t kMostPartsInSwap = 48;

// The init fork is what an unlogged relation starts from after a crash, so it is the same for the
// new files. It is logged, as a standby has nothing else of the relation.
void copy_init_fork(const Means& means, commit::Session& session, commit::Batcher& batcher,
                    const PartWork& work) {
  const workers::Pacer pacer(means.runtime.requests);
  storage::PageReader old(datadir::fork_path(work.part->path, Fork::init), {work.part->init_pages},
                          means.cluster.checksums());
  commit::NewForkWriter copy(batcher, session.policy(), {work.target, Fork::init}, pacer);
  for (BlockNumber block; block < old.end(); ++block) {
    old.read(block, copy.draft());
    copy.commit_draft(block);
  }
}

// The last check before the old files go. A fault here is the storage's, or this tool's.
void require_complete(const Means& means, const PartWork& work, const Outcome& outcome) {
  const std::string path = means.cluster.directory.fork_path(work.target, Fork::main);
  const storage::ForkSize size = storage::measure_fork(path);
  if (size.exists && !size.damage && size.end.value == outcome.pages) return;
  throw Error(fmt::format("the new file of {} has {} pages instead of {}",
                          work.part->relation->qualified_name(), size.end.value, outcome.pages),
              path, "Check the storage. If that is sound, please report this as a bug.");
}

void add_to_swap(Means& means, catalog_writer::Swap& swap, std::span<const PartWork> parts) {
  const TableJob& job = *parts.front().job;
  swap.decodable = job.decodable;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    swap.conflict_horizon = newer(swap.conflict_horizon, job.outcomes[i].conflict_horizon);
    if (!job.parts[i].is_replaced) continue;
    require_complete(means, parts[i], job.outcomes[i]);
    means.dropped_files.insert(job.parts[i].locator);
    swap.files.push_back({job.parts[i].relation, parts[i].target.file_number,
                          new_statistics(means.cluster, job, i)});
  }
}

// A swap has one conflict record. If that names a catalog, it also invalidates the logical slots of
// standbys, which a user table's horizon must not do.
bool may_share_swap(const TableJob& a, const TableJob& b) {
  return a.database == b.database && a.decodable == b.decodable && !a.table->is_mapped &&
         !b.table->is_mapped;
}

}  // namespace

ProgressFile create_new_files(const Means& means, commit::Session& session, Workspace& workspace,
                              std::span<TableJob* const> jobs) {
  ProgressFile progress{means.cluster.control().system_identifier()};
  commit::FileNumbers numbers(session);
  std::vector<commit::Target> forks;
  std::vector<const PartWork*> unlogged;
  for (const TableJob* job : jobs) {
    for (PartWork& work : workspace.parts_of(*job)) {
      if (!work.part->is_replaced) continue;
      do {
        work.target = numbers.beside(work.part->locator);
      } while (means.dropped_files.contains(work.target));
      progress.files.insert(progress.files.end(), {work.part->locator, work.target});
      const bool logged = work.part->is_logged();
      forks.push_back({work.target, Fork::main, logged});
      if (work.part->is_heap() && work.part->end.value > 0) {
        forks.push_back({work.target, Fork::free_space_map, logged});
        forks.push_back({work.target, Fork::visibility_map, logged});
      }
      if (logged) continue;
      forks.push_back({work.target, Fork::init, true});
      unlogged.push_back(&work);
    }
  }
  progress.save(session);
  commit::create_files(session, numbers, forks);
  commit::Batcher batcher(session, session.policy().workers);
  for (const PartWork* work : unlogged) copy_init_fork(means, session, batcher, *work);
  batcher.flush();
  return progress;
}

void swap_new_files(Means& means, commit::Session& session, Workspace& workspace,
                    std::span<TableJob* const> jobs) {
  means.counters->begin_phase(means.counters->table, "swapping", 0);
  session.sync_files();
  while (!jobs.empty()) {
    catalog_writer::Swap swap;
    std::size_t count = 0;
    do {
      add_to_swap(means, swap, workspace.parts_of(*jobs[count++]));
    } while (count < jobs.size() && may_share_swap(*jobs.front(), *jobs[count]) &&
             swap.files.size() + jobs[count]->parts.size() <= kMostPartsInSwap);
    const catalog::Database& database = *jobs.front()->database;
    try {
      catalog_writer::swap_files(means.cluster.source(), session, means.runtime.requests,
                                 means.cluster.databases, database, swap);
    } catch (const Damage& damage) {
      throw Error(fmt::format("pg_class cannot be updated: {}", damage.what()), database.name,
                  "Check the storage, and run --check.");
    }
    for (TableJob* job : jobs.first(count)) job->status = TableJob::Status::rewritten;
    jobs = jobs.subspan(count);
  }
}

// Standbys learn of a drop only from the end of a transaction.
void drop_unused_files(Means& means, commit::Session& session, std::vector<RelFileLocator> files) {
  if (files.empty()) return;
  means.dropped_files.insert(files.begin(), files.end());
  if (!commit::may_take_xids(session.next_checkpoint()))
    return session.storage_manager().drop(files);
  commit::Batcher batcher(session, session.policy().workers);
  commit::abort_transaction(session, batcher, std::move(files));
  means.cluster.transactions.catch_up(session.next_checkpoint().next_xid);
}

}  // namespace pgpvac::rewrite
