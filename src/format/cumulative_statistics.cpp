#include "format/cumulative_statistics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/problem.hpp"

namespace pgpvac::cumulative {
namespace {

constexpr const char* kSavedEnding = ".stat";
constexpr const char* kDraftEnding = ".tmp";

std::int64_t counter_at(Bytes entry, std::size_t member) {
  return load<std::int64_t>(&entry[member]);
}

// The file may hold any value, so the sum is unsigned, where an overflow is defined.
void raise_counter(MutableBytes entry, std::size_t member, std::int64_t amount) {
  store(&entry[member], load<std::uint64_t>(&entry[member]) + static_cast<std::uint64_t>(amount));
}

}  // namespace

Statistics::Statistics(const Layout& layout, ReadFile read_file, Time now)
    : layout_(layout),
      read_file_(std::move(read_file)),
      now_(now),
      main_(load_slot(std::string(layout.main_file), layout.main_records, {}, true)) {}

Statistics::Slot Statistics::load_slot(std::string stem, std::span<const Record> records,
                                       Oid database, bool is_in_use) {
  const std::string path = stem + kSavedEnding;
  Slot slot{.stem = std::move(stem)};
  try {
    auto bytes = is_in_use ? read_file_(path) : std::nullopt;
    slot.file = bytes ? StatisticsFile(layout_, records, database, std::move(*bytes))
                      : StatisticsFile::blank(layout_, records, database, now_);
  } catch (const Damage& damage) {
    unknown_.push_back({path, damage.what()});
  }
  return slot;
}

// The server reads a database's file only if the main file has an entry for that database. Any
// other is a leftover, whose counts must not come back to life.
Statistics::Slot& Statistics::slot_of(Oid database) {
  if (layout_.database_records.empty() || !main_.file) return main_;
  const auto found = by_database_.find(database);
  if (found != by_database_.end()) return found->second;
  return by_database_[database] =
             load_slot(fmt::format("pg_stat/db_{}", database.value), layout_.database_records,
                       database, has_database(database));
}

bool Statistics::has_database(Oid database) {
  return main_.file && !main_.file->find({database, {}}).empty();
}

std::optional<TableCounters> Statistics::counters_of(Key table) {
  std::optional<StatisticsFile>& file = slot_of(table.database).file;
  if (!file) return std::nullopt;
  const Bytes entry = file->find(table);
  if (entry.empty()) return TableCounters{};
  const TableMembers& members = layout_.table;
  return TableCounters{.live_rows = counter_at(entry, members.live),
                       .dead_rows = counter_at(entry, members.dead),
                       .modified_rows = counter_at(entry, members.modified),
                       .was_analyzed = counter_at(entry, members.last_analyze) != 0 ||
                                       counter_at(entry, members.last_autoanalyze) != 0};
}

// Even where all entries share one file, a database needs its own: DROP DATABASE removes the
// entries of its tables only together with that one.
MutableBytes Statistics::entry_to_change(Key table) {
  Slot& slot = slot_of(table.database);
  if (!slot.file || !main_.file) return {};
  if (!has_database(table.database)) {
    main_.file->add({table.database, {}}, now_);
    main_.changed = true;
  }
  slot.changed = true;
  const MutableBytes entry = slot.file->find(table);
  return entry.empty() ? slot.file->add(table, now_) : entry;
}

void Statistics::report_vacuum(Key table, const Vacuum& vacuum) {
  const MutableBytes entry = entry_to_change(table);
  if (entry.empty()) return;
  const TableMembers& members = layout_.table;
  if (vacuum.live_rows) store(&entry[members.live], *vacuum.live_rows);
  store(&entry[members.dead], vacuum.dead_rows);
  if (members.inserted) store(&entry[*members.inserted], std::int64_t{0});
  store(&entry[members.last_vacuum], as_timestamp(now_));
  raise_counter(entry, members.vacuum_count, 1);
  if (members.vacuum_ms) raise_counter(entry, *members.vacuum_ms, vacuum.milliseconds);
}

void Statistics::add_dead_rows(Key table, std::int64_t rows) {
  const MutableBytes entry = entry_to_change(table);
  if (!entry.empty()) raise_counter(entry, layout_.table.dead, rows);
}

void Statistics::remove_dead_rows(Key table, std::int64_t rows) {
  rows = std::min(rows, counters_of(table).value_or(TableCounters{}).dead_rows);
  if (rows > 0) add_dead_rows(table, -rows);
}

std::vector<ChangedFile> Statistics::changed_files() const {
  std::vector<ChangedFile> files;
  const auto add = [&](const Slot& slot) {
    if (slot.changed && slot.file)
      files.push_back({slot.stem + kSavedEnding, slot.stem + kDraftEnding, slot.file->bytes()});
  };
  for (const auto& [database, slot] : by_database_) add(slot);
  add(main_);
  return files;
}

}  // namespace pgpvac::cumulative
