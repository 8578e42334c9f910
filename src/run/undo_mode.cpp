#include "commit/undo.hpp"
#include "run/admission.hpp"
#include "run/modes.hpp"
#include "run/write_access.hpp"

namespace pgpvac {

void run_undo(RunContext& context) {
  const datadir::DataDirectory directory(context.root);
  context.report.major = directory.version().major;
  commit::Undo undo(directory, context.options.undo_file);
  require_right_to_write(context, directory,
                         datadir::Configuration::load(context.root, context.options.config_file));
  if (context.options.dry_run) return;
  WriteAccess access(context, directory);
  context.has_written = true;
  undo.apply(access.disk());
}

}  // namespace pgpvac
