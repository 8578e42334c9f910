#include "run/reclaimable.hpp"

#include <fmt/core.h>

#include "modes/rewrite/reports.hpp"
#include "modes/rewrite/schedule.hpp"

namespace pgpvac {

void add_reclaimable_bytes(RunContext& context, cluster::Cluster& cluster,
                           const rewrite::Request& request,
                           std::span<const catalog::TableRef> tables,
                           std::span<TableReport> reports) {
  if (!cluster.directory.version().can_be_rewritten()) return;
  workers::ProblemLog unheard;
  rewrite::Means means(cluster, request, context.runtime, unheard);
  std::map<TableKey, std::uint64_t> saved;
  try {
    rewrite::Schedule schedule(means, tables);
    for (const rewrite::TableJob* job : schedule.waiting()) {
      for (std::size_t i = 0; i < job->parts.size(); ++i) {
        if (job->parts[i].is_heap())
          saved[{job->database->name, job->parts[i].relation->oid.value}] = bytes_saved(*job, i);
      }
    }
  } catch (const Error& error) {
    context.note(fmt::format("What --full would give back is not known: {}.", error.what()));
  }
  for (TableReport& report : reports) {
    if (const auto found = saved.find({report.database, report.oid}); found != saved.end())
      report.bytes_reclaimable = found->second;
  }
}

}  // namespace pgpvac
