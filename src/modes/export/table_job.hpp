// One table of an export: what the leader has found out before the workers start, and what they
// count in it.
#pragma once

#include "base/fixed_text.hpp"
#include "catalog/selection.hpp"
#include "modes/export/types.hpp"
#include "modes/export/unreplayed.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::row_export {

struct TableJob {
  catalog::TableRef ref;  // null for a lone file
  // As problems name them.
  std::string database;
  std::string relation;
  std::size_t rows_file = 0;  // its place in the Destination; the side file has the next
  storage::SurvivingFork heap;
  std::optional<storage::SurvivingFork> toast;
  Oid toast_oid;  // invalid if it is not known
  const Unreplayed::Changes* unreplayed = nullptr;

  // Only while its database is being exported.
  std::vector<Field> fields;
  std::optional<std::string> why_no_columns;

  std::vector<ColumnLayout> layouts() const {
    std::vector<ColumnLayout> all;
    all.reserve(fields.size());
    for (const Field& field : fields) {
      if (!field.column.is_in_header) all.push_back(field.column.layout);
    }
    return all;
  }
};

struct Tally {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;  // of the rows' file
  // Among the rows:
  std::uint64_t guessed = 0;
  std::uint64_t damaged = 0;
  std::uint64_t in_doubt = 0;  // either of those
  std::uint64_t given_up = 0;
  std::uint64_t recovered = 0;

  // Not among them:
  std::uint64_t prepared = 0;
  std::uint64_t tuples_lost = 0;
  std::uint64_t pages_lost = 0;
  std::uint64_t dead_pointers = 0;   // pruning leaves one for each deleted row until a vacuum
  std::uint64_t other_pointers = 0;  // redirects and unused ones, which have had a row too

  std::uint64_t pages_past_wal = 0;  // whose latest change lies beyond the end of the WAL
  std::uint64_t zero_pages = 0;      // that no map remembers
  std::uint64_t zero_pages_at_end = 0;
  bool has_used_page = false;

  // Adds the tally of the blocks that follow.
  void add(const Tally& next);
};

// The values that were kept raw. All of one column are reported as one problem, so that a column
// with very many does not push the others out of the report. Make it before forking.
class RawValueLog {
 public:
  struct Entry {
    std::size_t table;              // the job's rows_file
    FixedText<kNameLength> column;  // empty for the whole tuple
    Tid first;
    FixedText<300> first_reason;
    std::uint64_t count;
  };

  // Returns false if the log is full.
  bool add(const Entry& entry);
  // Only while no worker runs.
  std::span<const Entry> entries() const { return entries_.span().first(state_->size); }

 private:
  struct State {
    workers::Mutex mutex;
    std::size_t size;
  };

  workers::Shared<State> state_;
  workers::SharedArray<Entry> entries_{4096};
};

}  // namespace pgpvac::row_export
