// What a check and a repair begin with: the diagnosis of the start-up, and the survey of the
// relations.
#pragma once

#include <memory>

#include "modes/check/survey.hpp"
#include "modes/startup/mend.hpp"
#include "run/context.hpp"

namespace pgpvac {

// An Error for a directory that a run with --low-space has left, as all would look damaged.
datadir::DataDirectory open_for_examination(RunContext& context);

startup::Diagnosis diagnose(const RunContext& context, const datadir::DataDirectory& directory,
                            startup::Depth depth = startup::Depth::as_needed);

// Damage in the relations may only mean that pg_control is older than they are. If the survey gives
// reason to, this diagnoses again from every page. Returns whether pg_control turns out to be
// wrong; the survey is then void.
bool overturns_survey(const RunContext& context, const cluster::Cluster& cluster,
                      const check::Survey& survey, startup::Diagnosis& diagnosis);

// Surveys the directory in whatever state it is, by the pg_control that it ought to have. Returns
// null if the flaws leave nothing to read.
std::unique_ptr<cluster::Cluster> survey_leniently(RunContext& context,
                                                   const datadir::DataDirectory& directory,
                                                   startup::Diagnosis& diagnosis);

// Puts findings about the start-up before those of the survey.
void report_first(const RunContext& context, std::span<const workers::Finding> findings);

// For a run that has found nothing.
void note_what_is_unchecked(const RunContext& context);

}  // namespace pgpvac
