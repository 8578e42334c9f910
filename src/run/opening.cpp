#include "run/opening.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catalog/selection.hpp"

namespace pgpvac {

mvcc::Transactions read_transactions(const datadir::DataDirectory& directory,
                                     const datadir::Configuration& configuration) {
  const std::int64_t deferred_xids =
      directory.version().has_defer_cleanup_age()
          ? configuration.integer("vacuum_defer_cleanup_age", 0, 1'000'000).value_or(0)
          : 0;
  return mvcc::Transactions(directory, static_cast<std::uint32_t>(deferred_xids));
}

std::vector<catalog::Database> read_catalogs(RunContext& context, const catalog::Source& source) {
  source.transactions.while_searching(
      [&requests = context.requests] { requests.throw_if_stopping(); });
  std::vector<catalog::Database> databases = catalog::read_selected_databases(
      source, context.options.selection,
      [&](const catalog::Database& database, const Damage& damage) {
        context.problems.add(
            database.name, "",
            {ProblemCode::catalog, fmt::format("the database is skipped: {}", damage.what()),
             damage.offset(), damage.block()});
      });
  note_selection(context, databases);
  return databases;
}

void note_selection(RunContext& context, const std::vector<catalog::Database>& databases) {
  std::vector<std::string>& notes = context.report.notes;
  for (std::string& note : catalog::notes_on_selection(databases, context.options.selection)) {
    // A repair reads the catalogs several times.
    if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
  }
}

ClusterAges unchanged_ages(const datadir::DataDirectory& directory) {
  const Checkpoint checkpoint = directory.control().checkpoint();
  const std::uint32_t xid = checkpoint.oldest_xid.age_at(checkpoint.next_xid.xid());
  const std::uint32_t multi = checkpoint.oldest_multi.age_at(checkpoint.next_multi.or_first());
  return {xid, xid, multi, multi};
}

}  // namespace pgpvac
