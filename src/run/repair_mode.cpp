// A repair has two stages, under one lock and one undo file. The first cures what keeps the server
// from starting. The second mends relations, with WAL, and so needs a cluster that is shut down
// cleanly.
#include "base/limits.hpp"
#include "modes/repair/footprint.hpp"
#include "modes/repair/repair.hpp"
#include "run/admission.hpp"
#include "run/examination.hpp"
#include "run/forecast.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"
#include "run/orphans.hpp"
#include "run/permissions.hpp"
#include "run/protection.hpp"
#include "run/salvage.hpp"
#include "run/space.hpp"
#include "run/wal_notes.hpp"
#include "run/write_access.hpp"

namespace pgpvac {
namespace {

using datadir::DataDirectory;

class RepairRun {
 public:
  explicit RepairRun(RunContext& context)
      : context_(context),
        directory_(open_after_interruption()),
        diagnosis_(diagnose(context, directory_)) {}

  void run() {
    try {
      if (!mend_relations_alone()) mend_start_up_first();
    } catch (...) {
      report_start_up();
      throw;
    }
    report_start_up();
    if (context_.settings.writes && !context_.ledger.has_written)
      context_.note("Nothing was changed, so there is no undo file.");
    note_what_is_unchecked(context_);
  }

 private:
  DataDirectory open_after_interruption() const {
    DataDirectory directory = open_for_examination(context_);
    const std::optional<RunStamp> stamp = directory.control().stamp();
    if (!stamp || stamp->phase == RunPhase::finished) return directory;
    if (stamp->phase == RunPhase::with_wal && !commit::WalFolder(directory).has_checkpoint())
      return directory;
    return admit(context_,
                 datadir::Configuration::load(context_.root, context_.options.config_file));
  }

  startup::Treatment treatment() const { return {diagnosis_, context_.options.discard_damaged}; }

  void report_start_up() {
    context_.note(diagnosis_.notes);
    // A dry run has only the first diagnosis, and says what would become of its flaws.
    const startup::Treatment planned = treatment();
    report_first(context_,
                 startup::findings_of(diagnosis_, context_.options.dry_run ? &planned : nullptr));
    report_first(context_, cured_);
  }

  // Returns false, having changed nothing, if the start-up needs attention first.
  bool mend_relations_alone() {
    if (treatment().has_work() || treatment().bars_left() != startup::Bars::nothing) return false;
    const auto cluster = open_strictly(context_);
    // This may refuse, which should not wait for the search.
    const commit::Policy policy = choose_policy(context_, *cluster);
    const std::size_t earlier_notes = context_.ledger.notes.size();
    const check::Survey survey = search_for_damage(context_, *cluster);
    if (overturns_survey(context_, *cluster, survey, diagnosis_)) {
      context_.ledger.notes.resize(earlier_notes);
      context_.ledger.check.reset();
      return false;
    }
    mend_relations(*cluster, survey, policy, diagnosis_.flaws.empty());
    return true;
  }

  void mend_start_up_first() {
    const bool has_work = treatment().has_work();
    // The catalogs of a cluster that has lost WAL, or its counters, prove no file useless.
    const bool trusts_catalogs = !diagnosis_.control;
    const bool doubts_checksums = diagnosis_.control && diagnosis_.control->doubts_checksums;
    if (has_work) cure_start_up();
    const DataDirectory directory = DataDirectory::open_what_remains(context_.root);
    const bool has_cured = has_work && context_.settings.writes;
    if (has_cured) diagnosis_ = diagnose(context_, directory);

    const bool is_barred = std::ranges::any_of(diagnosis_.flaws, [](const startup::Flaw& flaw) {
      return flaw.bars != startup::Bars::nothing;
    });
    if (!has_cured || is_barred || doubts_checksums || !is_clean_primary(directory)) {
      survey_leniently(context_, directory, diagnosis_);
      if (context_.ledger.check && !context_.ledger.check->mendable.empty())
        context_.note(
            "The tables were only checked. Put the rest right, let the server recover if it has "
            "crashed, and run --repair again.");
      return;
    }
    const auto cluster = open_again(
        context_, datadir::Configuration::load(context_.root, context_.options.config_file));
    const check::Survey survey = search_for_damage(context_, *cluster);
    // Even under --no-wal: nobody has been asked whether followers can do without it.
    mend_relations(*cluster, survey, policy_with_wal(context_, *cluster),
                   trusts_catalogs && diagnosis_.flaws.empty());
  }

  void cure_start_up() {
    const startup::Treatment planned = treatment();
    const datadir::Configuration configuration = readable_configuration(context_);
    require_right_to_write(context_, directory_, configuration);
    if (!context_.options.undo_file.empty())
      commit::vet_new_undo_file(directory_, context_.options.undo_file);
    if (context_.settings.writes) {
      const startup::NewControl* control = planned.new_control();
      access().before_sessions(
          (control != nullptr ? control->file : directory_.control()).system_identifier(),
          [&](commit::Disk& disk, RunStamp stamp) { planned.apply(directory_, disk, stamp); });
      if (control != nullptr && control->checkpoint == startup::NewControl::Checkpoint::to_append)
        append_checkpoint(control->file.checkpoint(), configuration);
      cured_ = startup::findings_of(diagnosis_, &planned);
      std::erase_if(cured_, [](const workers::Finding& finding) { return !finding.repaired; });
    }
    for (const startup::Flaw& flaw : diagnosis_.flaws) {
      if (planned.cures(flaw) && !flaw.aftermath.empty())
        context_.note((context_.options.dry_run ? "After a real run: " : "") + flaw.aftermath);
    }
    if (context_.settings.writes) diagnosis_ = {};
  }

  void append_checkpoint(const Checkpoint& checkpoint,
                         const datadir::Configuration& configuration) {
    const DataDirectory directory(context_.root);
    const mvcc::Transactions transactions(directory, 0, [](const Damage&) {});
    const commit::Policy policy{
        .sync = context_.options.sync,
        .retention = read_retention(directory, configuration, transactions)};
    access().in_session(directory, policy,
                        [&](commit::Session& session, const std::function<void()>& begin) {
                          begin();
                          session.next_checkpoint() = checkpoint;
                        });
  }

  void mend_relations(const cluster::Cluster& cluster, const check::Survey& survey,
                      commit::Policy policy, bool may_judge_files) {
    const DataDirectory& directory = cluster.directory;
    const check::Orphans orphans =
        may_judge_files ? list_orphans(context_, cluster) : check::Orphans{};
    if (!may_judge_files && context_.options.remove_orphans)
      context_.note(
          "Orphaned files were not looked for, because the start-up had flaws. Start the server "
          "and look at the data first.");
    const repair::Request request{context_.settings.scope, context_.options.discard_damaged};
    const bool has_damage = repair::has_work(survey.result, request);
    if (!has_damage && orphans.empty()) return;
    // A repair says by itself what becomes of mendable damage, so it runs even if that is nothing.
    repair::Result& result = context_.ledger.repair.emplace(repair::Result{survey.result.tables});

    policy.has_unlogged = !std::ranges::all_of(
        survey.plan.tables, [](const check::Table& table) { return table.heap.logged(); });
    const auto most = [&](commit::Bound) {
      commit::Footprint footprint = repair::most_footprint(cluster, survey.plan);
      add_removal(orphans, footprint);
      return footprint;
    };
    require_permissions(context_, directory, most(commit::Bound::rough));
    // A repair seldom writes more than a few pages, so the most that it may write is no reason to
    // refuse it.
    fit_into_space(context_, directory, most, IfItMayNotFit::stop_in_time, policy);
    require_file_sizes(context_, directory, most, policy);

    WriteAccess& locked = access();
    if (!context_.options.salvage_directory.empty())
      salvage_before_repair(context_, cluster, survey);
    const std::uint64_t wal_bytes = locked.in_session(
        directory, policy, [&](commit::Session& session, const std::function<void()>& begin) {
          context_.runtime.allowance.fit_tree_memory(kWorkingMemoryBytes);
          begin();
          repair::repair(cluster, survey, request, context_.runtime, session, context_.problems,
                         result);
          if (!result.stopped && !orphans.empty()) remove_orphans(context_, orphans, session);
        });
    context_.note(notes_on_wal(cluster, policy, wal_bytes));
    if (!context_.options.dry_run) return;
    commit::Footprint counted = repair::counted_footprint(cluster, survey.plan, result);
    add_removal(orphans, counted);
    forecast(context_, directory, counted, wal_bytes, policy);
  }

  WriteAccess& access() {
    if (!access_) access_.emplace(context_, directory_);
    return *access_;
  }

  RunContext& context_;
  const DataDirectory directory_;  // as the run has found it
  startup::Diagnosis diagnosis_;   // the latest
  std::vector<workers::Finding> cured_;
  std::optional<WriteAccess> access_;
};

}  // namespace

void run_repair(RunContext& context) {
  RepairRun(context).run();
}

}  // namespace pgpvac
