#include "run/examination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "format/wal_layout.hpp"
#include "run/admission.hpp"
#include "run/opening.hpp"

namespace pgpvac {

using datadir::DataDirectory;

DataDirectory open_for_examination(RunContext& context) {
  DataDirectory directory = DataDirectory::open_what_remains(context.root);
  context.ledger.version = &directory.version();
  if (is_in_low_space(directory)) throw low_space_refusal(directory);
  return directory;
}

startup::Diagnosis diagnose(const RunContext& context, const DataDirectory& directory,
                            startup::Depth depth) {
  return startup::diagnose(directory, context.options.config_file, depth, context.runtime);
}

bool overturns_survey(const RunContext& context, const cluster::Cluster& cluster,
                      const check::Survey& survey, startup::Diagnosis& diagnosis) {
  const check::Result& found = survey.result;
  if (diagnosis.has_read_pages || cluster.unreplayed_from || found.stopped) return false;
  if (found.lasting.empty() && found.mendable.empty() &&
      !startup::has_oids_ahead(cluster.databases, cluster.control().checkpoint().next_oid)) {
    return false;
  }
  diagnosis = diagnose(context, cluster.directory, startup::Depth::every_page);
  return diagnosis.control.has_value();
}

std::unique_ptr<cluster::Cluster> survey_leniently(RunContext& context,
                                                   const DataDirectory& directory,
                                                   startup::Diagnosis& diagnosis) {
  if (std::ranges::count(diagnosis.flaws, startup::Bars::reading, &startup::Flaw::bars) > 0) {
    context.note("The tables were not checked. Run again once this is put right.");
    return nullptr;
  }
  const auto open = [&] {
    const bool corrects = diagnosis.control && diagnosis.control->helps_reading;
    // The diagnosis has reported the state files that cannot be read.
    return open_leniently(
        context, corrects ? DataDirectory(directory.root(), diagnosis.control->file) : directory,
        [](const Damage&) {});
  };
  const std::size_t earlier_notes = context.ledger.notes.size();
  std::unique_ptr<cluster::Cluster> cluster = open();
  if (overturns_survey(context, *cluster, search_for_damage(context, *cluster), diagnosis)) {
    context.ledger.notes.resize(earlier_notes);
    cluster = open();
    search_for_damage(context, *cluster);
  }
  if (const std::optional<Lsn> redo = cluster->unreplayed_from) {
    context.note(fmt::format(
        "This is a crashed copy, a backup or a standby. Unreplayed WAL, from {} on, may explain "
        "some findings, and pages changed since then were checked only by themselves. Recover a "
        "copy for a full check.",
        to_string(*redo)));
  }
  return cluster;
}

void report_first(const RunContext& context, std::span<const workers::Finding> findings) {
  if (findings.empty()) return;
  std::optional<check::Result>& result = context.ledger.check;
  if (!result) result.emplace();
  result->lasting.insert(result->lasting.begin(), findings.begin(), findings.end());
}

void note_what_is_unchecked(const RunContext& context) {
  const std::optional<check::Result>& result = context.ledger.check;
  if (!result || result->stopped || !result->lasting.empty() || !result->mendable.empty()) return;
  context.note(context.options.heap_all_indexed && context.options.mode == Mode::check
                   ? "Not checked: index keys and their order (amcheck does that), constraints, "
                     "and most settings."
                   : "Not checked: index key order (amcheck does that), rows that an index lacks "
                     "(--check --heapallindexed "
                     "finds those), constraints, and most settings.");
}

}  // namespace pgpvac
