// What the user asks of a vacuum. An unset value comes from the table's options or the cluster's
// configuration; see settings.hpp.
#pragma once

#include <optional>

#include "pgpvac/options.hpp"

namespace pgpvac::vacuum {

struct Request {
  bool freeze = false;
  bool skip_pages = true;
  bool truncate = true;
  std::optional<IndexCleanup> index_cleanup;
  std::optional<double> eager_freeze_failure_rate;
  bool obeys_parallel_workers = true;  // the user has not chosen the number of workers
  bool wal = true;
};

}  // namespace pgpvac::vacuum
