#include "run/examination.hpp"
#include "run/modes.hpp"
#include "run/orphans.hpp"

namespace pgpvac {

void run_check(RunContext& context) {
  const datadir::DataDirectory directory = open_for_examination(context);
  startup::Diagnosis diagnosis = diagnose(context, directory);
  std::unique_ptr<cluster::Cluster> cluster;
  try {
    cluster = survey_leniently(context, directory, diagnosis);
  } catch (...) {
    report_first(context, startup::findings_of(diagnosis));  // they may explain the error
    throw;
  }
  context.note(diagnosis.notes);
  report_first(context, startup::findings_of(diagnosis));
  if (cluster && diagnosis.flaws.empty()) list_orphans(context, *cluster);
  note_what_is_unchecked(context);
}

}  // namespace pgpvac
