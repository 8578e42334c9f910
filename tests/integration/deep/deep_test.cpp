// Rows that were pruned. Each version of a row says what it should hold, so one that the search has
// put together wrongly shows.
#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <set>

#include "catalog/toast.hpp"
#include "cluster/catalogs.hpp"
#include "modes/export/deep/deep.hpp"
#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

using row_export::deep::Fate;
using row_export::deep::Origin;

// An update raises `generation` and keeps the rest, so its WAL record leaves out both ends.
std::string table_of_versions(const std::string& name, const std::string& kind = "") {
  return fmt::format(R"(
      create {1} table {0}(id int, filler int8 default 0, generation int default 0, body text)
        with (fillfactor = 70);
      alter table {0} alter body set storage external;)",
                     name, kind);
}

std::string new_rows(int first, int last) {
  return fmt::format(
      "select i, 0, 0, repeat(i || ',', case when i % 100 = 2 then 3000 else i % 20 end) "
      "from generate_series({}, {}) i",
      first, last);
}

std::string body_of(int id) {
  std::string body;
  for (int i = 0; i < (id % 100 == 2 ? 3000 : id % 20); ++i) body += fmt::format("{},", id);
  return body;
}

using RowVersion = std::pair<int, int>;  // id and generation

struct Found {
  Origin origin;
  Fate fate;
  std::uint32_t deleter;
  bool has_body;
};

struct Searched {
  std::map<RowVersion, Found> found;
  std::string notes;

  std::set<RowVersion> with(Fate fate) const {
    std::set<RowVersion> versions;
    for (const auto& [version, row] : found) {
      if (row.fate == fate) versions.insert(version);
    }
    return versions;
  }
};

const std::vector<ColumnLayout> kLayouts{{4, 4}, {8, 8}, {4, 4}, {ColumnLayout::kVarlena, 4}};

// Fails on a row that comes twice, that still has a line pointer, or that has wrong bytes.
Searched search(
    const Cluster& server, const std::string& table,
    const std::function<void()>& after_catalogs = [] {}) {
  cluster::Cluster cluster(datadir::DataDirectory(server.data()), [](const Damage&) {});
  workers::ProblemLog problems;
  read_what_remains_of_catalogs(cluster, {.databases{"postgres"}}, problems);
  const auto& database =
      *std::ranges::find(cluster.databases, "postgres", &catalog::Database::name);
  const catalog::Relation& heap =
      std::ranges::find(database.relations, table, [](const auto& entry) {
        return entry.second.name;
      })->second;

  std::optional<Bytes> body;
  const auto version_of = [&](const HeapTuple& tuple) {
    ValueCursor cursor(tuple);
    const int id = load<int>(cursor.next(kLayouts[0]).value().data());
    REQUIRE(load<std::int64_t>(cursor.next(kLayouts[1]).value().data()) == 0);
    const int generation = load<int>(cursor.next(kLayouts[2]).value().data());
    body = cursor.next(kLayouts[3]);
    return RowVersion{id, generation};
  };
  std::set<RowVersion> present;
  catalog::scan_pages(cluster.lenient_source(), heap.locator, [&](BlockNumber, PageView page) {
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      if (page.line_pointer(offset).state() == LineState::normal)
        present.insert(version_of(HeapTuple(page, offset)));
    }
  });

  after_catalogs();
  const auto directory = datadir::DataDirectory::open_what_remains(server.data());
  mvcc::Transactions transactions(directory);
  Searched result;
  row_export::deep::Search deep({directory, transactions},
                                {{heap.locator, database.at(heap.toast).locator, kLayouts}},
                                scratch_root(), [] {});
  deep.for_each_row(0, [&](const row_export::deep::FoundRow& row) {
    const RowVersion version = version_of(row.tuple);
    CAPTURE(version.first, version.second, name_of(row.origin));
    const Varlena stored(body.value());
    std::optional<std::vector<std::byte>> value;
    try {
      const bool external = stored.form() == Varlena::Form::external;
      value = external ? deep.fetch(0, stored.toast_pointer()) : stored.inline_value();
    } catch (const Damage&) {
      // Whether its chunks must have survived is for each test to say.
    }
    if (value) CHECK(std::string(as_text(*value)) == body_of(version.first));
    REQUIRE(!present.contains(version));
    REQUIRE(
        result.found.insert({version, {row.origin, row.fate, row.deleter.value, value.has_value()}})
            .second);
  });
  for (const std::string& note : deep.notes()) result.notes += note + '\n';
  return result;
}

std::set<RowVersion> versions(int first, int last, int step = 1, int generation = 0) {
  std::set<RowVersion> all;
  for (int id = first; id <= last; id += step) all.emplace(id, generation);
  return all;
}

std::set<RowVersion> operator|(std::set<RowVersion> one, const std::set<RowVersion>& other) {
  one.insert(other.begin(), other.end());
  return one;
}

const ClusterOptions kKeepsWal{.settings{{"wal_keep_size", "1GB"}}};

}  // namespace

TEST_CASE("the WAL gives back every pruned row once, with its fate", "[short]") {
  Cluster cluster(kKeepsWal);
  cluster.start();
  const Session session = cluster.connect();
  Words compressions{"off", "on"};
  if (server_major() >= 15) {
    compressions = session.lines(
        "select unnest(enumvals) from pg_settings where name = 'wal_compression' except select "
        "'on'");
  }
  // The first table's rows are in no image: no checkpoint comes between their birth and death.
  compressions.insert(compressions.begin(), "");
  const std::string file = cluster.folder("copy") + "/rows";
  session.sql(fmt::format("copy ({}) to '{}'", new_rows(501, 1000), file));
  std::map<std::string, std::int64_t> deleters;
  for (const std::string& compression : compressions) {
    const std::string table = "t_" + compression;
    const std::string between = compression.empty() ? "" : "checkpoint;";
    if (!compression.empty()) session.sql("set wal_compression = " + compression);
    session.sql(table_of_versions(table));
    deleters[table] =
        session.number(fmt::format(R"(
        insert into {0} {1}; copy {0} from '{2}'; {3}
        update {0} set generation = 1 where id % 10 = 1; {3}
        vacuum freeze {0};
        update {0} set generation = 2 where id % 10 = 1;
        begin; delete from {0} where id % 10 = 4; insert into {0} {4}; rollback; {3}
        begin; select from {0} where id % 10 = 3 for key share;
        savepoint inner_one; delete from {0} where id % 10 = 3; commit;
        begin; delete from {0} where id % 10 = 2; select txid_current())",
                                   table, new_rows(1, 500), file, between, new_rows(1001, 1300)));
    session.sql(
        fmt::format("prepare transaction 'p'; commit prepared 'p'; {} vacuum {}", between, table));
  }
  cluster.stop();

  for (const auto& [table, deleter] : deleters) {
    CAPTURE(table);
    const Searched searched = search(cluster, table);
    CHECK(searched.with(Fate::deleted) == (versions(2, 1000, 10) | versions(3, 1000, 10)));
    CHECK(searched.with(Fate::updated) == (versions(1, 1000, 10) | versions(1, 1000, 10, 1)));
    CHECK(searched.with(Fate::aborted) == versions(1001, 1300));
    CHECK(searched.with(Fate::unknown).empty());
    CHECK(searched.found.at({12, 0}).deleter == deleter);
    CHECK(std::ranges::all_of(searched.found, [](const auto& row) { return row.second.has_body; }));
  }
}

TEST_CASE("images survive in recycled segments, beside gaps and damage", "[short]") {
  if (server_major() < 11) SKIP("it needs small WAL segments");
  Cluster cluster({.initdb_flags{"--wal-segsize=1"}, .settings{{"min_wal_size", "80MB"}}});
  cluster.start();
  const Session session = cluster.connect();
  session.sql(table_of_versions("t") + "insert into t " + new_rows(1, 1000));
  const std::string inserts = session.sql("select pg_walfile_name(pg_current_wal_lsn())");
  session.sql("select pg_switch_wal(); checkpoint");
  // Each method's images are the only trace of their rows, as the inserts are wiped below.
  const Words methods =
      session.lines(server_major() >= 15
                        ? "select unnest(enumvals) from pg_settings where name = 'wal_compression'"
                        : "values ('on'), ('off')");
  for (std::size_t i = 0; i < methods.size(); ++i) {
    session.sql(fmt::format(
        "set wal_compression = {}; delete from t where id % 2 = 0 and (id - 1) * {} / 1000 = {}",
        methods[i], methods.size(), i));
  }
  const std::string deletes = session.sql("select pg_walfile_name(pg_current_wal_lsn())");
  session.sql("vacuum t; select pg_switch_wal(); checkpoint");
  cluster.stop();
  REQUIRE(!path_exists(cluster.path("pg_wal/" + deletes)));

  // A segment's first page still has the address of its former use.
  std::size_t wiped = 0;
  for (const std::string& name : list_directory(cluster.path("pg_wal"))) {
    if (name.size() != inserts.size()) continue;
    const std::string path = cluster.path("pg_wal/" + name);
    const auto address = load<std::uint64_t>(text_bytes(page_of(path, 0)).data() + 8);
    if (address >> 20 > std::stoull(inserts.substr(16), nullptr, 16)) continue;
    write_file(path, std::string(std::size_t{1} << 20, 'x'));
    ++wiped;
  }
  REQUIRE(wiped > 0);
  const Searched searched = search(cluster, "t");
  CHECK(searched.with(Fate::deleted) == versions(2, 1000, 2));
  CHECK(searched.found.size() == 500);
  CHECK(std::ranges::all_of(searched.found, [](const auto& row) {
    return row.second.origin == Origin::page_image && row.second.has_body;
  }));
}

TEST_CASE("the search needs no pg_control or commit log, and goes on behind damage") {
  Cluster cluster(kKeepsWal);
  cluster.start();
  cluster.sql(table_of_versions("t") + "select pg_switch_wal()");
  const std::string segment = cluster.sql(R"(
      insert into t select i, 0, 0, '' from generate_series(20, 20000, 20) i;
      delete from t where id > 2000; vacuum t; select pg_walfile_name(pg_current_wal_lsn()))");
  cluster.stop();
  // Within the inserts, whose records have 80 bytes: first a few bytes, and then a page's header.
  overwrite(cluster.path("pg_wal/" + segment), 2 * kPageSize + 4000, std::string(100, 'x'));
  overwrite(cluster.path("pg_wal/" + segment), 3 * kPageSize, "xx");
  const Searched searched = search(cluster, "t", [&] {
    remove_path(cluster.path("global/pg_control"));
    remove_path(cluster.path("pg_xact"));
  });
  // The deletes name rows by their offsets, which mean nothing across a gap. So the rows that were
  // inserted before the last gap have no known fate.
  CHECK(std::ranges::includes(searched.with(Fate::deleted), versions(9000, 20000, 20)));
  CHECK(searched.found.begin()->first == RowVersion{2020, 0});
  CHECK(searched.found.size() >= 900 - 3 - kPageSize / 80 - 2);
}

TEST_CASE("a row that is missing from its page may be live, and is left out") {
  Cluster cluster(kKeepsWal);
  cluster.start();
  cluster.sql(table_of_versions("t") + "insert into t " + new_rows(1, 300) + "; checkpoint");
  const std::string file = cluster.file_of("t");
  cluster.sql("insert into t " + new_rows(301, 900) + "; delete from t where id > 800");
  cluster.sql("create extension pg_visibility; select pg_truncate_visibility_map('t')");
  cluster.connect().sql("begin; delete from t where id > 700; prepare transaction 'open'");

  SECTION("before recovery") {
    cluster.stop(Shutdown::immediate);
  }
  SECTION("in a file that was cut off") {
    cluster.stop();
    std::filesystem::resize_file(file, 4 * kPageSize);
  }
  const Searched searched = search(cluster, "t");
  CHECK(searched.with(Fate::deleted) == versions(801, 900));
  CHECK(searched.found.size() == 100);
  CHECK(mentions(searched.notes, "may be live"));
}

TEST_CASE("an old timeline's copy of a segment doubles no row") {
  Cluster primary(kKeepsWal);
  primary.start();
  primary.sql(table_of_versions("t"));
  Cluster standby = primary.standby();
  primary.sql("insert into t " + new_rows(1, 400) + "; delete from t where id <= 100; vacuum t");
  standby.start();
  wait_until([&] { return standby.sql("select count(*) from t") == "300"; }, "the replay");
  standby.sql("select pg_promote()");
  standby.sql("delete from t where id <= 200; vacuum t");
  standby.stop();
  const Searched searched = search(standby, "t");
  CHECK(searched.with(Fate::deleted) == versions(1, 200));
  CHECK(searched.found.size() == 200);
}

TEST_CASE("free space yields dead rows that are whole, and no copy of a live one", "[short]") {
  Cluster cluster(without_truncation());
  cluster.start();
  const Session session = cluster.connect();
  session.sql(table_of_versions("once", "unlogged") + table_of_versions("churned", "unlogged") +
              "insert into once " + new_rows(1, 3000) +
              "; delete from once where id > 1000 or id % 2 = 0;" +
              "vacuum /*12+ (truncate off)*/ once; select setseed(0.5)");
  // Pages shrink and grow many times, so that remains lie across each other.
  const int rows = std::getenv("PGPVAC_EXHAUSTIVE") != nullptr ? 30000 : 2000;
  for (int round = 0; round < 30; ++round) {
    session.sql(fmt::format(R"(
        insert into churned {};
        update churned set generation = generation + 1 where random() < 0.2;
        begin; delete from churned where random() < 0.2; rollback;
        delete from churned where random() < {}; 
        vacuum ({}disable_page_skipping /*12+ false, truncate off*/) churned)",
                            new_rows(round * rows + 1, round * rows + rows),
                            round % 3 == 2 ? 0.7 : 0.2, round % 2 == 1 ? "freeze, " : ""));
  }
  cluster.stop();

  // The last pages have lost all of their tuples, so nothing was moved over those.
  const Searched once = search(cluster, "once");
  CHECK(std::ranges::includes(once.with(Fate::deleted), versions(1101, 3000)));
  CHECK(once.found.at({2902, 0}).has_body);
  const Searched churned = search(cluster, "churned");
  CHECK(churned.found.size() > 1000);
  CHECK(std::ranges::all_of(
      churned.found, [](const auto& row) { return row.second.origin == Origin::free_space; }));
}

}  // namespace pgpvac::test
