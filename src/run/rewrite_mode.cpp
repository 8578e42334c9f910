// --full. A run has up to three stages, each a session of its own under one lock and one undo file:
//
//   1. If no XID is left for a swap, a plain vacuum of all selected tables.
//   2. The rewrite.
//   3. A plain vacuum of the tables that were not rewritten, which also advances the horizons.
//
// Each stage opens the cluster anew, so it sees the last one's transactions as any others.
#include <algorithm>
#include <set>

#include "cluster/catalogs.hpp"
#include "commit/new_files.hpp"
#include "commit/transaction.hpp"
#include "modes/rewrite/rewrite.hpp"
#include "modes/vacuum/blockers.hpp"
#include "run/forecast.hpp"
#include "run/handover.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"
#include "run/permissions.hpp"
#include "run/protection.hpp"
#include "run/salvage.hpp"
#include "run/unfinished_rewrite.hpp"
#include "run/vacuum_stage.hpp"
#include "run/wal_notes.hpp"

namespace pgpvac {
namespace {

using catalog::TableRef;
using cluster::Cluster;
using Tables = std::vector<TableRef>;

// Of the selected tables, those that the schedule leaves to a plain vacuum.
Tables left_to_vacuum(const Tables& selected, const rewrite::Schedule& schedule) {
  std::set<const catalog::Relation*> left;
  for (const rewrite::TableJob& job : schedule.jobs()) {
    if (job.status == rewrite::TableJob::Status::left_to_vacuum)
      left.insert({job.table, job.database->find(job.table->toast)});
  }
  Tables tables;
  std::ranges::copy_if(selected, std::back_inserter(tables),
                       [&](TableRef ref) { return left.contains(ref.table); });
  return tables;
}

class FullRun {
 public:
  explicit FullRun(RunContext& context)
      : context_(context),
        options_(context.options),
        first_(open_after_any_rewrite(context)),
        cluster_(first_.get()),
        tables_(select_unfinished_tables(context, *cluster_)),
        policy_(choose_policy(context, *cluster_)) {}

  // A stop or a refusal between two stages leaves the earlier ones done.
  void run() {
    try {
      run_stages();
    } catch (...) {
      if (access_ && context_.ledger.has_written) hand_over(context_, *cluster_, *access_);
      throw;
    }
    hand_over(context_, *cluster_, access());
    finish();
  }

 private:
  void run_stages() {
    const bool lacks_xids = !commit::may_take_xids(cluster_->control().checkpoint());
    const bool freezes_first = lacks_xids && !options_.only_indexes;
    if (freezes_first) freeze_first();

    rewrite::Means means(*cluster_, rewrite_request(context_, *cluster_, tables_), context_.runtime,
                         context_.problems);
    rewrite::Schedule schedule(means, tables_);
    const bool has_xids = commit::may_take_xids(cluster_->control().checkpoint()) ||
                          (freezes_first && options_.dry_run);
    if (!has_xids) {
      schedule.give_up(
          "no XID is left for the swap before wraparound. A run with --freeze and no selection "
          "frees some");
    }
    rewrite_tables(means, schedule);

    const bool vacuums = !options_.only_indexes && has_xids;
    const Tables rest = vacuums ? left_to_vacuum(tables_, schedule) : Tables{};
    if (vacuums && (!rest.empty() || freezes_first || !context_.ledger.finished_first.empty() ||
                    frees_horizons(means, schedule))) {
      vacuum_rest(rest);
    }
  }

  // Nothing is left to refuse when this is first called.
  WriteAccess& access() {
    if (access_) return *access_;
    access_.emplace(context_, cluster_->directory);
    if (!options_.salvage_directory.empty()) salvage(context_, *cluster_, tables_);
    return *access_;
  }

  // The earlier clusters stay, as the schedule and the lock refer to them.
  Tables open_anew(const Tables& tables) {
    Cluster& anew = *later_.emplace_back(open_again(context_, *cluster_));
    read_catalogs(anew, context_.settings.scope.selection, unheard_);
    cluster_ = &anew;
    // The selection could now mean other tables, as it may name file numbers and ages.
    Tables same;
    for (const auto& [database, table] : tables) {
      const auto now =
          std::ranges::find(cluster_->databases, database->oid, &catalog::Database::oid);
      if (now == cluster_->databases.end()) continue;
      if (const catalog::Relation* found = now->find(table->oid)) same.push_back({&*now, found});
    }
    return same;
  }

  void freeze_first() {
    context_.note(
        "No XID is left for a swap before wraparound, so the selected tables are frozen first.");
    if (options_.dry_run) return;
    VacuumStage stage(context_, *cluster_, tables_, policy_, context_.problems);
    stage.require_room(IfItMayNotFit::refuse);
    wal_bytes_ += stage.run(access());
    tables_ = open_anew(tables_);
  }

  void require_holes(rewrite::Schedule& schedule) const {
    std::set<std::string> folders;
    for (const rewrite::Step& step : schedule.steps()) {
      for (const rewrite::Part& part : step.jobs.front()->parts) {
        if (step.gives_blocks_back && part.is_replaced) folders.insert(parent_path(part.path));
      }
    }
    for (const std::string& folder : folders) {
      if (options_.dry_run || commit::can_punch_holes(folder)) continue;
      context_.refuse({"the filesystem cannot punch holes, so --low-space cannot give blocks back",
                       folder, "Leave --low-space out, and make room for a second copy."});
    }
  }

  // Returns the free space that the rewrite does not need.
  std::uint64_t require_room(rewrite::Schedule& schedule) {
    const datadir::DataDirectory& directory = cluster_->directory;
    const auto most = [&](commit::Bound bound) {
      return schedule.footprint(bound, rewrite_policy_.logs_new_files);
    };
    require_permissions(context_, directory, most(commit::Bound::rough));
    const std::uint64_t spare = fit_into_space(
        context_, directory, most, IfItMayNotFit::refuse_even_if_forced, rewrite_policy_);
    require_file_sizes(context_, directory, most, rewrite_policy_);
    return spare;
  }

  void rewrite_tables(rewrite::Means& means, rewrite::Schedule& schedule) {
    // Nobody replays the WAL of a cluster with wal_level=minimal, except the cluster itself.
    rewrite_policy_ = policy_;
    rewrite_policy_.wal = true;
    rewrite_policy_.logs_new_files =
        options_.wal && cluster_->control().wal_level() != WalLevel::minimal;
    rewrite_policy_.stops_followers = !options_.wal;

    std::uint64_t spare = require_room(schedule);
    require_holes(schedule);
    const Tables rest = options_.only_indexes ? Tables{} : left_to_vacuum(tables_, schedule);
    // The space that the rewrite frees comes on top, so this stage may still stop for lack of it.
    VacuumStage(context_, *cluster_, rest, policy_, unheard_)
        .require_room(IfItMayNotFit::stop_in_time);
    access();
    if (!options_.salvage_directory.empty()) spare = require_room(schedule);

    Ledger& ledger = context_.ledger;
    ledger.ages = first_->ages(cluster_->control().checkpoint());
    if (options_.dry_run) {
      counted_ = schedule.footprint(commit::Bound::rough, rewrite_policy_.logs_new_files);
      ledger.seconds_opening = context_.seconds();
    } else {
      try {
        wal_bytes_ +=
            access().in_session(cluster_->directory, rewrite_policy_,
                                [&](commit::Session& session, const std::function<void()>& begin) {
                                  rewrite::rewrite(means, schedule, session, begin, spare);
                                  ledger.rewrite = result_of(means, schedule);
                                });
      } catch (const Error&) {
        ledger.rewrite = result_of(means, schedule);  // the tables that were swapped stay so
        throw;
      }
      return;
    }
    ledger.rewrite = result_of(means, schedule);
  }

  void vacuum_rest(Tables tables) {
    if (!options_.dry_run && wal_bytes_ > 0) tables = open_anew(tables);
    VacuumStage stage(context_, *cluster_, tables, policy_, context_.problems);
    stage.require_room(IfItMayNotFit::stop_in_time);
    wal_bytes_ += stage.run(access());
  }

  void finish() {
    Ledger& ledger = context_.ledger;
    std::vector<Xid> holding =
        ledger.rewrite ? ledger.rewrite->holding_horizons : std::vector<Xid>{};
    if (ledger.vacuum) {
      std::ranges::copy(ledger.vacuum->holding_horizons, std::back_inserter(holding));
      std::ranges::copy(ledger.vacuum->written.relations, std::back_inserter(counted_.relations));
    }
    ledger.blockers = vacuum::find_blockers(*cluster_, holding);
    if (options_.dry_run) ledger.wal_bytes = wal_bytes_ += counted_.new_bytes(true);
    context_.note(notes_on_wal(*first_, rewrite_policy_, wal_bytes_));
    if (options_.dry_run)
      forecast(context_, cluster_->directory, std::move(counted_), wal_bytes_, rewrite_policy_);
  }

  RunContext& context_;
  const Options& options_;
  workers::ProblemLog unheard_;  // for what another stage reports too
  std::unique_ptr<Cluster> first_;
  std::vector<std::unique_ptr<Cluster>> later_;
  Cluster* cluster_;  // the latest
  Tables tables_;
  const commit::Policy policy_;
  commit::Policy rewrite_policy_;
  std::optional<WriteAccess> access_;
  std::uint64_t wal_bytes_ = 0;
  commit::Footprint counted_;  // in a dry run
};

}  // namespace

void run_full(RunContext& context) {
  FullRun(context).run();
}

}  // namespace pgpvac
