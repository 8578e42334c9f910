#include "run/settings.hpp"

#include "run/option_rules.hpp"

namespace pgpvac {

Settings resolve_settings(const Options& options) {
  require_valid(options);
  return {.scope = {options.selection, options.process_main, options.process_toast},
          .vacuum = {.freeze = options.freeze,
                     .skip_pages = !options.disable_page_skipping,
                     .truncate = options.truncate,
                     .index_cleanup = options.index_cleanup,
                     .eager_freeze_failure_rate = options.eager_freeze_failure_rate,
                     .obeys_parallel_workers = !options.jobs,
                     .wal = options.wal},
          .writes = !options.dry_run && options.mode != Mode::check};
}

}  // namespace pgpvac
