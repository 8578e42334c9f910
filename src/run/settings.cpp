#include "run/settings.hpp"

#include "run/option_rules.hpp"

namespace pgpvac {

Settings resolve_settings(const Options& options) {
  require_valid(options);
  const bool dry_run = options.dry_run || options.estimate;
  return {.scope = {options.selection, options.process_main, options.process_toast},
          .vacuum = {.freeze = options.freeze || options.full,
                     .skip_pages = !options.disable_page_skipping,
                     .truncate = options.truncate,
                     .index_cleanup = options.index_cleanup,
                     .eager_freeze_failure_rate = options.eager_freeze_failure_rate,
                     .obeys_parallel_workers = !options.jobs,
                     .wal = options.wal},
          .rewrite = {.only_indexes = options.only_indexes,
                      .low_space = options.low_space,
                      .min_bloat = options.min_bloat_percent / 100,
                      .selection = options.selection,
                      .dry_run = dry_run},
          .writes = !dry_run && options.mode != Mode::check && options.mode != Mode::export_rows &&
                    options.heap_file.empty()};
}

}  // namespace pgpvac
