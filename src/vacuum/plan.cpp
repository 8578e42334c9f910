#include "vacuum/plan.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "base/error.hpp"
#include "commit/truncate.hpp"
#include "datadir/file_listing.hpp"
#include "datadir/relation_fork.hpp"

namespace pgpvac::vacuum {
namespace {

using catalog::Relation;
using mvcc::LockMode;

constexpr std::size_t kManyTables = 100;

class Planner {
 public:
  Planner(const Subject& subject, const Options& options, std::size_t tables)
      : subject_(subject),
        options_(options),
        lists_folders_(tables >= kManyTables),
        control_(subject.directory.control()),
        cluster_(subject.configuration, subject.directory.version(), subject.transactions,
                 control_.checkpoint().oldest_multi.or_first()) {
    plan_.tables.reserve(tables);
    plan_.costs = cluster_.costs;
    plan_.costs.limit = options.cost_limit.value_or(cluster_.costs.limit);
  }

  void add(catalog::TableRef ref) {
    TableJob& job = plan_.tables.emplace_back(
        TableJob{files_of(*ref.table), ref.database, plan_.tables.size()});
    plan_.only_toast &= ref.table->kind == catalog::Kind::toast;
    try {
      require_unlocked(job);
      measure(job);
      settle(job);
    } catch (const Damage& damage) {
      subject_.problems.add(ref.database->name, ref.table->qualified_name(), damage);
      job.skipped = true;
      return;
    }
    for (const Oid index : ref.table->indexes) add_index(job, ref.database->at(index));
  }

  Plan take() { return std::move(plan_); }

 private:
  const mvcc::PreparedTransaction* holder(const Relation& relation, LockMode mode) const {
    return subject_.transactions.lock_holder(relation.locator.database, relation.oid, mode);
  }

  // Such a lock may hide an index that the transaction made, or new files for the table. VACUUM
  // reaches a TOAST table through its owner, and so waits for the owner's lock too.
  void require_unlocked(const TableJob& job) const {
    const mvcc::PreparedTransaction* blocker =
        holder(*job.relation, LockMode::share_update_exclusive);
    if (const Relation* owner = job.database->find(job.relation->owner);
        owner != nullptr && blocker == nullptr) {
      blocker = holder(*owner, LockMode::share_update_exclusive);
    }
    for (const Oid index : job.relation->indexes) {
      if (blocker == nullptr) blocker = holder(job.database->at(index), LockMode::share);
    }
    if (blocker == nullptr) return;
    throw Damage(ProblemCode::table_locked,
                 fmt::format("skipped, because prepared transaction \"{}\" holds a lock on it",
                             blocker->name));
  }

  RelationFiles files_of(const Relation& relation) const {
    return {&relation, subject_.directory.fork_path(relation.locator, Fork::main)};
  }

  void require_access(const std::string& path) const {
    if (::access(path.c_str(), options_.dry_run ? R_OK : R_OK | W_OK) != 0)
      throw system_error(options_.dry_run ? "read" : "write", path, errno);
  }

  bool has_map(const RelationFiles& files, Fork fork) const {
    const std::string path = datadir::fork_path(files.path, fork);
    if (!listing_.may_hold(path)) return false;
    try {
      require_access(path);
    } catch (const Error& error) {
      if (error.error_number() != ENOENT) throw;
      return false;
    }
    return true;
  }

  void measure(RelationFiles& files) {
    const RelFileLocator place = files.relation->locator;
    if (lists_folders_ && listed_.emplace(place.tablespace, place.database).second)
      listing_.add_folder(parent_path(files.path));
    const datadir::ForkSize size = datadir::measure_fork(files.path, &listing_);
    if (!size.exists) throw Damage(ProblemCode::file_missing, files.path + " is missing");
    if (size.damage) throw Damage(*size.damage);
    files.end = size.end;
    if (size.end.value == 0) return;
    if (permitted_.emplace(place.tablespace, place.database).second)
      require_access(parent_path(files.path));
    // With many tables, the folder's permission and the file's mode have to do.
    const bool trusted = lists_folders_ && size.plainly_writable;
    for (std::uint32_t segment = 0; !trusted && segment <= (size.end.value - 1) / kBlocksPerSegment;
         ++segment)
      require_access(datadir::segment_path(files.path, segment));
    files.may_have_free_space_map = has_map(files, Fork::free_space_map);
    files.may_have_visibility_map =
        files.relation->has_rows() && has_map(files, Fork::visibility_map);
  }

  // Each database has a row for a shared catalog, and the oldest must be brought forward.
  mvcc::Cutoffs cutoffs_of(const TableJob& job, bool is_catalog) const {
    const Relation& table = *job.relation;
    const mvcc::Transactions& transactions = subject_.transactions;
    mvcc::Cutoffs cutoffs{transactions.oldest_xmin({table.locator.database, is_catalog}),
                          table.statistics.frozen_xid, table.statistics.min_multi};
    for (std::size_t i = 0; table.shared() && i < subject_.databases.size(); ++i) {
      if (const Relation* row = subject_.databases[i].find(table.oid)) {
        cutoffs.frozen_xid = older(cutoffs.frozen_xid, row->statistics.frozen_xid);
        cutoffs.min_multi = older(cutoffs.min_multi, row->statistics.min_multi);
      }
    }
    if (!transactions.is_possible({cutoffs.frozen_xid, cutoffs.min_multi})) {
      throw Damage(
          ProblemCode::relation_horizon,
          fmt::format("relfrozenxid is {} and relminmxid {}, but the next XID is {} and the next "
                      "multixact {}",
                      cutoffs.frozen_xid.value, cutoffs.min_multi.value,
                      transactions.next_xid().xid().value, transactions.next_multi().value));
    }
    return cutoffs;
  }

  void settle(TableJob& job) const {
    const bool is_catalog = catalog::is_catalog(*job.database, *job.relation);
    job.decodable = is_catalog && control_.wal_level() == WalLevel::logical;
    job.settings = settle_table({job.database, job.relation}, cutoffs_of(job, is_catalog), options_,
                                cluster_, subject_.transactions);
    job.settings.rules.shorten_line_pointer_array =
        subject_.directory.version().may_shorten_line_pointer_array();
    job.keeps_dead = !job.relation->indexes.empty() &&
                     (job.settings.failsafe || job.settings.index_cleanup == IndexCleanup::off);
    const bool lacks_xid = commit::cut_needs_xid(control_, options_.wal, job.logged()) &&
                           !commit::may_take_xids(control_.checkpoint());
    if (job.settings.failsafe || lacks_xid || holder(*job.relation, LockMode::any) != nullptr) {
      job.settings.truncate = false;
    }
  }

  void add_index(TableJob& job, const Relation& relation) {
    IndexJob& index = job.indexes.emplace_back(
        IndexJob{files_of(relation), nullptr, job.index_blocks, plan_.index_count++});
    try {
      measure(index);
      index.method = index::find_access_method(relation.method);
      if (index.method == nullptr && job.settings.index_cleanup != IndexCleanup::off) {
        throw Damage(
            ProblemCode::index_method_unsupported,
            fmt::format("its method, {}, is not built in, so {} keeps its dead line pointers",
                        relation.method_name, job.relation->qualified_name()));
      }
    } catch (const Damage& damage) {
      subject_.problems.add(job.database->name, relation.qualified_name(), damage);
    }
    job.keeps_dead |= index.method == nullptr;
    job.index_blocks += index.blocks_to_sweep();
  }

  const Subject& subject_;
  const Options& options_;
  bool lists_folders_;
  const ControlFile& control_;
  ClusterSettings cluster_;
  datadir::FileListing listing_;
  // Folders, by tablespace and database.
  std::set<std::pair<Oid, Oid>> listed_;
  std::set<std::pair<Oid, Oid>> permitted_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Subject& subject, std::span<const catalog::TableRef> tables,
               const Options& options) {
  Planner planner(subject, options, tables.size());
  for (const catalog::TableRef ref : tables) planner.add(ref);
  return planner.take();
}

}  // namespace pgpvac::vacuum
