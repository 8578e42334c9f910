// One table's rewrite: its parts as they are before, and what becomes of them.
#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "heap/page_plan.hpp"
#include "heap/table_columns.hpp"
#include "index/access_method.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac::rewrite {

// What a part's new files hold. It is part of a stored format; see progress_file.hpp.
struct Outcome {
  std::uint32_t pages = 0;  // of the main fork
  std::uint32_t map_pages = 0;
  std::uint32_t all_frozen = 0;  // pages
  // The most by which old and new pages together grow, if old ones are given back on the way.
  std::uint32_t peak_pages = 0;

  // For an index, these two count its entries.
  std::uint64_t live = 0;
  std::uint64_t removed = 0;

  std::uint64_t rows = 0;  // that stay; a HOT chain counts once
  std::uint64_t frozen = 0;
  std::uint64_t not_removable = 0;
  heap::Unfrozen unfrozen;
  Xid conflict_horizon;  // the newest XID whose tuples are removed or frozen
  std::uint32_t padding = 0;
  std::uint64_t dropped_values = 0;  // TOAST values that only dropped columns point to
};
static_assert(sizeof(Outcome) == 80);

// The table, its TOAST table, or an index of either.
struct Part {
  const catalog::Relation* relation = nullptr;
  std::size_t heap = 0;  // the part that holds its rows, which for a heap is itself
  // Under --only-indexes a heap is only read.
  bool is_replaced = true;

  // The old files.
  RelFileLocator locator;
  std::string path;
  BlockNumber end;
  std::uint32_t map_pages = 0;
  std::uint32_t init_pages = 0;

  // For a heap.
  heap::Rules rules;
  // Nothing holds the horizon back, so no tuple that stays leads to one whose place comes later.
  bool keeps_no_old_versions = false;
  unsigned fillfactor = 100;
  heap::TableColumns columns{std::span<const heap::TableColumns::Column>()};

  // For an index.
  const index::AccessMethod* method = nullptr;
  index::Definition definition;

  bool is_heap() const { return method == nullptr; }
  bool is_toast() const { return relation->kind == catalog::Kind::toast; }
  bool is_logged() const { return relation->persistence == catalog::Persistence::permanent; }
  // Both count all forks.
  std::uint64_t old_pages() const { return std::uint64_t{end.value} + map_pages + init_pages; }
  std::uint64_t new_pages(const Outcome& outcome) const {
    return std::uint64_t{outcome.pages} + outcome.map_pages + init_pages;
  }
};

struct TableJob {
  enum class Status {
    waiting,
    left_to_vacuum,  // it would not shrink enough, or cannot be rewritten
    damaged,         // a problem says how; nothing may touch it
    rewritten,       // or, in a dry run, it would be
    put_off,         // the time limit has left no room for it; the next run takes it
  };

  const catalog::Database* database = nullptr;
  const catalog::Relation* table = nullptr;
  Status status = Status::waiting;
  std::string obstacle;  // why it cannot be rewritten, although it is sound
  // No run with this time limit could rewrite it. It is left to a plain vacuum, which can be split.
  bool exceeds_time_limit = false;
  bool decodable = false;  // logical decoding reads it
  Lsn last_record;         // no page may claim a later change

  // The table first, and each heap before its indexes. There are none if the obstacle is that the
  // columns are unknown.
  std::vector<Part> parts;
  // One for each part, once the table has been measured or built.
  std::vector<Outcome> outcomes;
  PhaseTimes seconds;

  bool is_measured() const { return !outcomes.empty(); }
  // The pages that its rewrite reads.
  std::uint64_t weight() const {
    std::uint64_t sum = pages();
    for (const Part& part : parts) sum += part.is_heap() && part.is_replaced ? part.end.value : 0;
    return sum;
  }
  std::uint64_t pages() const {
    std::uint64_t sum = 0;
    for (const Part& part : parts) sum += part.end.value;
    return sum;
  }
};

}  // namespace pgpvac::rewrite
