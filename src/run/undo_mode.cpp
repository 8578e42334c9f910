#include "base/limits.hpp"
#include "commit/undo.hpp"
#include "run/admission.hpp"
#include "run/forecast.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"
#include "run/permissions.hpp"
#include "run/space.hpp"
#include "run/write_access.hpp"

namespace pgpvac {

void run_undo(RunContext& context) {
  // The run that is undone may have been a repair, which found these two files missing.
  const auto directory = datadir::DataDirectory::open_what_remains(context.root);
  context.ledger.version = &directory.version();
  commit::Undo undo(directory, context.options.undo_file);
  require_right_to_write(context, directory, readable_configuration(context));
  // An undo that fails halfway leaves the server fenced out.
  require_permissions(context, directory, undo);
  const std::vector<DiskNeed> needs = disk_needs(directory, undo);
  require_space(context, needs);
  require_file_sizes(context, directory, undo);
  affordable_memory(kMinMemoryBytes);
  if (context.options.dry_run) return forecast(context, needs);

  WriteAccess access(context, directory);
  context.ledger.has_written = true;
  undo.apply(access.disk());
}

}  // namespace pgpvac
