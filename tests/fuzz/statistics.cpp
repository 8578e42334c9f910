// The files of the cumulative statistics.
#include <fmt/core.h>

#include <utility>

#include "format/cumulative_statistics.hpp"
#include "target.hpp"

namespace pgpvac::fuzz {
namespace {

using cumulative::Layout;
using cumulative::Record;
using cumulative::StatisticsFile;

constexpr cumulative::Key kKnownTable{{5}, {16384}};

// The cluster's counters are larger than an input may be. So those at fixed places are put in here,
// and the input is the format ID and the entries.
Item with_fixed_structs(std::span<const Record> records, std::uint32_t format_id, Bytes entries) {
  Item file = pack(format_id);
  for (const Record& record : records)
    file.resize(file.size() + (record.letter == 0 ? record.bytes() : 0));
  append(file, entries);
  return file;
}

// The file with the tables, which up to 14 is not the main one.
std::span<const Record> records_with_tables(const Layout& layout) {
  return layout.database_records.empty() ? layout.main_records : layout.database_records;
}

// The input is a table, and then one of the files. The others are those of a cluster that knows the
// table's database.
void vacuum_in_file(Input& input, bool is_main) {
  const Layout& layout = *cumulative::layout_of(input.version());
  const cumulative::Key key{input.number<Oid>(), {input.number<std::uint32_t>() | 0x4000}};
  const auto records = is_main ? layout.main_records : records_with_tables(layout);
  const auto format_id = input.number<std::uint32_t>();
  const Item file = with_fixed_structs(records, format_id, input.rest());

  const std::string main_path = std::string(layout.main_file) + ".stat";
  StatisticsFile main = StatisticsFile::blank(layout, layout.main_records, {}, {});
  main.add({key.database, {}}, {});
  std::map<std::string, Item> files{{main_path, pack(main.bytes())}};
  files[records.data() == layout.main_records.data()
            ? main_path
            : fmt::format("pg_stat/db_{}.stat", key.database.value)] = file;
  const auto read = [&](const std::string& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  };

  cumulative::Statistics statistics(layout, read, {});
  statistics.remove_dead_rows(key, 1);
  statistics.add_dead_rows(key, 2);
  statistics.report_vacuum(key, {11, 7, 3});
  if (!statistics.unknown_files().empty()) {
    ensure(statistics.changed_files().empty(), "a file that is not understood stays");
    throw Damage(ProblemCode::state_file, statistics.unknown_files().front().reason);
  }
  for (const cumulative::ChangedFile& changed : statistics.changed_files()) {
    const Item old = std::exchange(files[changed.path], pack(changed.bytes));
    ensure(changed.bytes.size() >= old.size(), "no entry is lost");
    std::size_t different = 0;
    for (std::size_t i = 0; i < old.size(); ++i) different += old[i] != changed.bytes[i] ? 1 : 0;
    ensure(different <= 6 * sizeof(std::int64_t), "only a vacuum's six counters change");
  }
  const auto counters = cumulative::Statistics(layout, read, {}).counters_of(key);
  ensure(counters && counters->live_rows == 11 && counters->dead_rows == 7,
         "a vacuum reads back the same");
}

// One small entry of each kind, in a seed for the table that has an entry and one for another.
std::vector<Item> files_with(const Layout& layout, std::span<const Record> records) {
  constexpr std::size_t kMostBytes = 1024;
  Item entries;
  for (const Record& record : records) {
    if (record.letter == 0 || record.bytes() > kMostBytes) continue;
    append(entries, record.letter);
    if (record.kind != 0) append(entries, record.kind);
    const bool is_table = record.subject == cumulative::Subject::table;
    const Oid table = is_table ? kKnownTable.table : Oid{};
    Item rest = is_table && record.key_bytes == 0 ? pack(table) : pack(kKnownTable.database, table);
    rest.resize(record.key_bytes + record.bytes());
    append(entries, rest);
  }
  append(entries, cumulative::kEndLetter);
  return {pack(kKnownTable, layout.format_id, entries),
          pack(Oid{9}, Oid{20000}, layout.format_id, entries)};
}

}  // namespace

std::vector<Parser> parsers() {
  return {{"main", [](Input& input) { vacuum_in_file(input, true); },
           [](const Version& version) {
             const Layout& layout = *cumulative::layout_of(version);
             return files_with(layout, layout.main_records);
           }},
          {"tables", [](Input& input) { vacuum_in_file(input, false); },
           [](const Version& version) {
             const Layout& layout = *cumulative::layout_of(version);
             return files_with(layout, records_with_tables(layout));
           }}};
}

}  // namespace pgpvac::fuzz
