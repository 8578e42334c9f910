#include "run/admission.hpp"
#include "run/modes.hpp"

namespace pgpvac {

// Admission does all that stands between a directory and a clean shutdown, and notes each step.
void run_recover(RunContext& context) {
  const auto configuration =
      datadir::Configuration::load(context.root, context.options.config_file);
  const datadir::DataDirectory directory = admit(context, configuration);
  if (is_in_low_space(directory)) throw low_space_refusal(directory);
  if (!context.ledger.has_written)
    context.note("There was nothing to recover: the server had been shut down cleanly.");
}

}  // namespace pgpvac
