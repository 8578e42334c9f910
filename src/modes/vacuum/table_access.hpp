// One worker's way to read, change and report on the files of one table and its indexes.
#pragma once

#include "commit/fork_store.hpp"
#include "commit/shadows.hpp"
#include "modes/vacuum/plan.hpp"

namespace pgpvac::vacuum {

class TableAccess {
 public:
  TableAccess(const cluster::Cluster& cluster, const TableJob& job, commit::Batcher& batcher,
              workers::Pacer& pacer, workers::ProblemLog& problems, commit::Shadows* shadows)
      : cluster_(cluster),
        job_(job),
        batcher_(batcher),
        pacer_(pacer),
        problems_(problems),
        shadows_(shadows) {}

  const cluster::Cluster& cluster() const { return cluster_; }
  const TableJob& job() const { return job_; }
  workers::Pacer& pacer() const { return pacer_; }
  commit::Batcher& batcher() const { return batcher_; }
  // False in a dry run, where a page that was committed cannot be read back.
  bool writes() const { return batcher_.keeps_pages(); }

  storage::PageReader open(const RelationJob& relation) const {
    return {relation.path, relation.end, cluster_.checksums()};
  }
  // Valid until another index is asked for. So a small index is opened once for all its steps.
  storage::PageReader& index_file(const IndexJob& index);
  void close_index_file() { index_file_.reset(); }
  index::Context index_context(const IndexJob& index) const;

  commit::Target target(const RelationJob& relation, Fork fork = Fork::main) const {
    return {relation.relation->locator, fork, job_.logged()};
  }
  commit::ForkStore store(const RelationJob& relation, storage::PageReader& file) const {
    return {file, batcher_, target(relation), pacer_};
  }
  // Null unless the table is unlogged, and its segments may be written anew.
  commit::Shadows* shadows() const { return shadows_; }
  // Shadows::pass_over(), or else just the work.
  template <typename WouldChange, typename Work>
  bool pass_over(const commit::Shadows::PassedFork& fork, BlockRange& range,
                 commit::ForkStore& store, WouldChange would_change, Work work) const {
    return shadows_ != nullptr ? shadows_->pass_over(fork, range, store, would_change, work)
                               : work(range);
  }
  // Logs a record that cancels the standby queries that could still see what was there up to
  // `horizon`.
  void log_conflict(Xid horizon) const;

  // For damage that stays, in `count` places, and for damage that this vacuum mends.
  void report(const RelationJob& relation, const Damage& damage, std::uint64_t count = 1) const;
  void report_mended(const RelationJob& relation, const Damage& damage) const;

 private:
  const cluster::Cluster& cluster_;
  const TableJob& job_;
  commit::Batcher& batcher_;
  workers::Pacer& pacer_;
  workers::ProblemLog& problems_;
  commit::Shadows* shadows_;
  std::optional<storage::PageReader> index_file_;
};

}  // namespace pgpvac::vacuum
