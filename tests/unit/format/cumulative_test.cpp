// The files of the cumulative statistics. integration_statistics holds the layouts against servers.
#include "base/byte_writer.hpp"
#include "format/cumulative_statistics.hpp"
#include "support/catch.hpp"

namespace pgpvac::cumulative {
namespace {

using Folder = std::map<std::string, std::vector<std::byte>>;

constexpr Key kOrders{{5}, {16384}};
constexpr Key kItems{{5}, {16390}};
constexpr Key kElsewhere{{7}, {16384}};
constexpr Time kNoon =
    std::chrono::sys_days(std::chrono::year{2000} / 1 / 1) + std::chrono::hours(12);

Statistics statistics_in(const Folder& folder, int major) {
  const auto read = [&folder](const std::string& path) {
    const auto found = folder.find(path);
    return found != folder.end() ? std::optional(found->second) : std::nullopt;
  };
  return {*layout_of(*find_version(major)), read, kNoon};
}

void save_into(Folder& folder, const Statistics& statistics) {
  for (const ChangedFile& file : statistics.changed_files())
    folder[file.path].assign(file.bytes.begin(), file.bytes.end());
}

Folder three_tables(int major) {
  Folder folder;
  Statistics statistics = statistics_in(folder, major);
  for (const Key key : {kOrders, kItems, kElsewhere}) statistics.report_vacuum(key, {10, 20, 30});
  save_into(folder, statistics);
  return folder;
}

TableCounters counters_in(Statistics& statistics, Key key) {
  return statistics.counters_of(key).value_or(TableCounters{-1, -1});
}

TEST_CASE("a timestamp counts microseconds from the year 2000") {
  CHECK(as_timestamp(kNoon) == 43'200'000'000);
}

TEST_CASE("a vacuum changes only its own counters, on every major") {
  for (const Version& version : supported_versions()) {
    INFO(version.major);
    REQUIRE(layout_of(version) != nullptr);
    const Folder before = three_tables(version.major);
    Statistics statistics = statistics_in(before, version.major);
    statistics.report_vacuum(kItems, {std::nullopt, 3, 4});
    CHECK(counters_in(statistics, kItems).live_rows == 10);
    CHECK(counters_in(statistics, kItems).dead_rows == 3);
    CHECK(counters_in(statistics, kOrders).dead_rows == 20);

    const std::vector<ChangedFile> changed = statistics.changed_files();
    REQUIRE(changed.size() == 1);
    const std::vector<std::byte>& old = before.at(changed[0].path);
    REQUIRE(changed[0].bytes.size() == old.size());
    std::vector<int> new_values;
    for (std::size_t i = 0; i < old.size(); ++i) {
      if (changed[0].bytes[i] != old[i])
        new_values.push_back(static_cast<int>(changed[0].bytes[i]));
    }
    // The dead rows, the count of vacuums, and their time.
    CHECK(new_values == (version.major >= 18 ? std::vector{3, 2, 34} : std::vector{3, 2}));
  }
}

TEST_CASE("removing dead rows stops at zero, and makes no entry") {
  const Folder folder = three_tables(18);
  Statistics statistics = statistics_in(folder, 18);
  statistics.remove_dead_rows({{9}, {16384}}, 5);
  CHECK(statistics.changed_files().empty());
  statistics.remove_dead_rows(kOrders, 5);
  statistics.remove_dead_rows(kItems, 500);
  CHECK(counters_in(statistics, kOrders).dead_rows == 15);
  CHECK(counters_in(statistics, kItems).dead_rows == 0);
}

TEST_CASE("a statistics file that is not understood to its last byte is not changed") {
  Folder folder = three_tables(18);
  std::vector<std::byte>& file = folder.at("pg_stat/pgstat.stat");
  const auto add_entry = [&](char letter, std::uint32_t kind, Oid database, std::uint64_t object) {
    file.pop_back();
    append(file, letter, kind, database, object, std::array<std::byte, 216>{}, kEndLetter);
  };
  std::string reason;
  SECTION("empty") {
    file.clear();
    reason = "ends too early";
  }
  SECTION("without its end") {
    file.pop_back();
    reason = "ends too early";
  }
  SECTION("an unknown letter") {
    add_entry('\0', 2, {5}, 99);
    reason = "no known entry";
  }
  SECTION("an extension's entry") {
    add_entry('S', 25, {5}, 99);
    reason = "kind 25, which an extension may have added";
  }
  SECTION("a table twice") {
    add_entry('S', 2, kOrders.database, kOrders.table.value);
    reason = "repeated key";
  }
  SECTION("a table whose ID is no OID") {
    add_entry('S', 2, {5}, std::uint64_t{1} << 40 | 99);
    reason = "impossible";
  }
  Statistics statistics = statistics_in(folder, 18);
  statistics.report_vacuum(kOrders, {});
  CHECK(statistics.changed_files().empty());
  CHECK_FALSE(statistics.counters_of(kOrders));
  REQUIRE(statistics.unknown_files().size() == 1);
  CHECK(statistics.unknown_files()[0].reason.find(reason) != std::string::npos);
}

TEST_CASE("where each database has a file, a bad one keeps no other from being changed") {
  Folder folder = three_tables(13);
  folder.at("pg_stat/db_5.stat").pop_back();
  Statistics statistics = statistics_in(folder, 13);
  for (const Key key : {kOrders, kItems, kElsewhere}) statistics.report_vacuum(key, {});
  REQUIRE(statistics.unknown_files().size() == 1);
  CHECK(statistics.unknown_files()[0].path == "pg_stat/db_5.stat");
  REQUIRE(statistics.changed_files().size() == 1);
  CHECK(statistics.changed_files()[0].path == "pg_stat/db_7.stat");
}

TEST_CASE("a database's file that the main file does not list is started anew") {
  Folder folder = three_tables(14);
  folder.erase("pg_stat/global.stat");
  Statistics statistics = statistics_in(folder, 14);
  statistics.report_vacuum(kOrders, {});
  CHECK(counters_in(statistics, kItems).dead_rows == 0);
  REQUIRE(statistics.changed_files().size() == 2);
  CHECK(statistics.changed_files()[1].draft_path == "pg_stat/global.tmp");
}

}  // namespace
}  // namespace pgpvac::cumulative
