#include "run/opening.hpp"

#include "run/admission.hpp"
#include "run/estimate.hpp"

namespace pgpvac {
namespace {

using cluster::Cluster;

// Any look at a transaction may start a search of the whole cluster's hints, which can take long.
std::unique_ptr<Cluster> made_stoppable(std::unique_ptr<Cluster> cluster,
                                        const workers::Requests& requests) {
  cluster->transactions.while_searching([&requests] { requests.throw_if_stopping(); });
  return cluster;
}

}  // namespace

std::unique_ptr<Cluster> open_strictly(RunContext& context) {
  if (context.options.estimate) return open_for_estimate(context);
  auto configuration = datadir::Configuration::load(context.root, context.options.config_file);
  datadir::DataDirectory directory = admit(context, configuration);
  return made_stoppable(std::make_unique<Cluster>(std::move(directory), std::move(configuration)),
                        context.runtime.requests);
}

std::unique_ptr<Cluster> open_again(const RunContext& context, const Cluster& earlier) {
  return open_again(context, earlier.configuration);
}

std::unique_ptr<Cluster> open_again(const RunContext& context,
                                    datadir::Configuration configuration) {
  return made_stoppable(
      std::make_unique<Cluster>(datadir::DataDirectory(context.root), std::move(configuration)),
      context.runtime.requests);
}

std::unique_ptr<Cluster> open_leniently(RunContext& context, datadir::DataDirectory directory,
                                        const catalog::DamageHandler& on_damage) {
  return made_stoppable(std::make_unique<Cluster>(std::move(directory), on_damage),
                        context.runtime.requests);
}

datadir::Configuration readable_configuration(const RunContext& context) {
  try {
    return datadir::Configuration::load(context.root, context.options.config_file);
  } catch (const Error&) {
    if (!context.options.config_file.empty()) throw;
    return {};
  }
}

void note_selection(const RunContext& context, const Cluster& cluster) {
  if (!cluster.databases.empty())
    context.note(catalog::notes_on_selection(cluster.databases, context.settings.scope.selection));
}

check::Survey search_for_damage(RunContext& context, Cluster& cluster) {
  const bool overruled = context.options.discard_damaged && context.options.force;
  const check::Blame blame = overruled ? check::Blame::rows : check::Blame::description;
  check::Survey survey = [&] {
    try {
      return check::survey(cluster, context.settings.scope, blame, context.runtime,
                           {.unindexed_rows = context.options.heap_all_indexed &&
                                              context.options.mode == Mode::check});
    } catch (...) {
      note_selection(context, cluster);  // a mistyped name may be what explains a refusal
      throw;
    }
  }();
  note_selection(context, cluster);
  context.note(survey.result.notes);
  context.ledger.check = survey.result;
  return survey;
}

}  // namespace pgpvac
