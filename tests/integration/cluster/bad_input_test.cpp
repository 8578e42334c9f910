// What cannot be vacuumed is refused or left alone, and named.
#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>

#include "format/checksum.hpp"
#include "format/control_file.hpp"
#include "format/version.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

constexpr const char* kOtherTable = R"(
    create table other as select generate_series(1, 1000) a; delete from other where a <= 100;)";

// Changes a field of pg_control, as another build of the server would have written it.
void set_control_field(const Cluster& cluster, std::size_t offset, std::uint32_t value) {
  const std::string path = cluster.path("global/pg_control");
  overwrite(path, offset, as_text(bytes_of(value)));
  const std::size_t covered = ControlFile::crc_offset(*find_version(server_major()));
  const std::uint32_t crc = crc32c(text_bytes(content_of(path)).first(covered));
  overwrite(path, covered, as_text(bytes_of(crc)));
}

// A whole-cluster run names the problem in t, vacuums `other`, and lets no horizon pass t.
Json holds_horizons(Cluster& cluster, const std::string& code) {
  const std::string horizon = "select relfrozenxid from pg_class where relname = 't'";
  const std::int64_t before = cluster.number(horizon);
  const Json report = cluster.report(kThorough + Words{"-j", "3"}, 3);
  CHECK(report["outcome"].text() == "partial");
  CHECK(table_in(report, "other")["tuples_removed"].number() == 100);
  CHECK(cluster.control("Database cluster state") == "shut down");
  CHECK(oldest_xid(cluster) <= before);
  CHECK(cluster.number(horizon) == before);
  CHECK(cluster.number("select datfrozenxid from pg_database where datname = 'postgres'") <=
        before);
  Json problem = report["problems"].find("code", code);
  CHECK(problem["relation"].text() == "public.t");
  return problem;
}

}  // namespace

TEST_CASE("a running server, a crashed directory and a standby are refused") {
  Cluster cluster = cluster_with(bloated(100));
  cluster.start();
  const Finished busy = cluster.tool({"--json"}, 1);
  CHECK(mentions(busy.err, "running"));
  CHECK(Json::parse(busy.out)["outcome"].text() == "refused");
  CHECK(cluster.number("select count(*) from t") == 50);

  Cluster standby = cluster.standby();
  cluster.stop(Shutdown::immediate);
  refused(cluster, "--recover");
  refused(standby, "--promote");  // never started
  standby.start();
  standby.stop();
  refused(standby, "--promote");
}

TEST_CASE("a folder that is no data directory is refused") {
  const Cluster nothing = Cluster::blank();
  CHECK(mentions(nothing.tool({}, 1).err, nothing.data()));
  nothing.folder("data");
  refused(nothing, "data directory");
}

TEST_CASE("a path near the data directory gets a hint, and a configuration folder counts") {
  const Cluster cluster = cluster_with(bloated(100) + spend_xids(100));
  const auto given = [](const std::string& path) {
    return attempt({Words{tool_path(), path, "--dry-run", "--json"} + kTableT});
  };
  for (const char* inside : {"base", "base/1", "PG_VERSION"}) {
    CHECK(mentions(given(cluster.path(inside)).err, "Did you mean " + cluster.data() + "?"));
  }
  const std::string etc = cluster.folder("etc");
  const std::string main = cluster.folder("etc/main");
  write_file(main + "/postgresql.conf", "data_directory = '" + etc + "/gone'");
  CHECK(mentions(given(main).err, "data_directory is \"" + etc + "/gone\""));

  write_file(main + "/postgresql.conf",
             "vacuum_freeze_table_age = 50\ndata_directory = '" + cluster.data() + "'");
  CHECK(mentions(given(etc).err, "Did you mean " + main + "?"));
  CHECK(table_in(Json::parse(given(main).out))["aggressive"].flag());
  CHECK_FALSE(table_in(Json::parse(given(cluster.data() + "/").out))["aggressive"].flag());
}

TEST_CASE("a suggested name can be pasted into a shell") {
  const Cluster cluster =
      cluster_with(R"(create table "Kim's Orders"(); create table order_items_2024())");
  refused(cluster, R"('public."Kim'\''s Orders"')", {"-t", "orders"});
  refused(cluster, "Did you mean public.order_items_2024?", {"-t", "order_items"});
  refused(cluster, "Use -d postgres -t public.order_items_2024.",
          {"-t", "postgres.public.order_items_2024"});
}

TEST_CASE("an unknown or ambiguous selection is refused") {
  Cluster cluster = cluster_with(bloated(100) + R"(
      create schema one; create table one.twice(); create schema two; create table two.twice();
      create view seen as select 1)");
  cluster.sql("create database copied template postgres", "template1");
  refused(cluster, "99999", {"--rel", "99999"});
  refused(cluster, "copied", {"--rel", "16384"});
  refused(cluster, "missing", {"-d", "postgres", "-t", "t", "-t", "missing"});
  refused(cluster, "twice", {"-d", "postgres", "-t", "twice"});
  refused(cluster, "seen", {"-d", "postgres", "-t", "seen"});
  refused(cluster, "t_a_idx", {"-d", "postgres", "-t", "t_a_idx"});
  refused(cluster, "nowhere", {"-d", "nowhere"});
  refused(cluster, "nowhere", {"--schema", "nowhere"});
  CHECK(cluster.report({"--rel", "16384", "-d", "copied"})["tables"][0]["database"].text() ==
        "copied");
}

TEST_CASE("another version, another block size and a damaged pg_control are refused") {
  const Cluster cluster;
  const std::string control = cluster.path("global/pg_control");
  const std::string good = content_of(control);

  const std::string version = content_of(cluster.path("PG_VERSION"));
  for (const char* major : {"12", "19"}) {
    write_file(cluster.path("PG_VERSION"), major + std::string("\n"));
    refused(cluster, major);
  }
  write_file(cluster.path("PG_VERSION"), version);

  constexpr std::size_t kCatalogVersionOffset = 12;
  set_control_field(cluster, kCatalogVersionOffset, 202001011);
  refused(cluster, "202001011");

  write_file(control, good);
  constexpr std::size_t kBlockSizeOffset = 216;
  set_control_field(cluster, kBlockSizeOffset, 16384);
  REQUIRE(cluster.control("Database block size") == "16384");
  refused(cluster, "16384");

  write_file(control, good);
  overwrite(control, 40, "\xff\xff");
  refused(cluster, "pg_control");
  write_file(control, good.substr(0, 100));
  refused(cluster, "pg_control");
  remove_path(control);
  refused(cluster, "pg_control");
}

TEST_CASE("missing permissions are refused before anything is written") {
  Cluster cluster = cluster_with(bloated(1000));
  for (const std::string& path : {cluster.file_of("t"), cluster.file_of("t_d_idx"),
                                  cluster.path("global/pg_control"), cluster.path("pg_wal")}) {
    CAPTURE(path);
    output_of({"chmod", "u-w", path});
    refused(cluster, path);
    output_of({"chmod", "u+w", path});
  }
}

TEST_CASE("a run whose WAL must be kept and may not fit is refused") {
  Cluster cluster =
      cluster_with(bloated(100) + "select pg_create_physical_replication_slot('s', true)");
  const std::string heap = cluster.file_of("t");
  const std::string rows = content_of(heap);
  const Fingerprint before = cluster.fingerprint();

  // Holes make the table larger than the free space, and take none of it.
  constexpr std::uint64_t kSegmentBytes = std::uint64_t{1} << 30;
  Words segments;
  while (segments.size() < filesystem_of(heap).available_bytes * 2 / kSegmentBytes + 2) {
    segments.push_back(segments.empty() ? heap : heap + "." + std::to_string(segments.size()));
    append_to_file(segments.back(), "");
    File::open(segments.back(), O_WRONLY).resize(kSegmentBytes);
  }
  CHECK(mentions(cluster.tool(kTableT, 1).err, "too little disk space"));

  CHECK((page_of(heap, 0) == rows));
  for (const std::string& segment : segments) remove_path(segment);
  write_file(heap, rows);
  CHECK(differences(before, cluster.fingerprint()).empty());
}

TEST_CASE("whoever starts the tool, root included, all files stay their owner's") {
  Cluster cluster = cluster_with(bloated(20'000), {.initdb_flags = {"--wal-segsize=1"}});
  const Fingerprint before = cluster.fingerprint();
  CHECK(attempt({.words = {tool_path(), cluster.data()}, .as_owner = false}).exit_code == 0);

  struct stat owner {};
  REQUIRE(::stat(cluster.data().c_str(), &owner) == 0);
  int new_files = 0;
  for (const auto& file : cluster.fingerprint()) {
    if (before.contains(file.first)) continue;
    ++new_files;
    CAPTURE(file.first);
    struct stat made {};
    REQUIRE(::stat(cluster.path(file.first).c_str(), &made) == 0);
    CHECK((made.st_uid == owner.st_uid && made.st_gid == owner.st_gid));
    CHECK((made.st_mode & 0777) == 0600);
  }
  CHECK(new_files > 0);
}

TEST_CASE("a damaged page is named and left as it is") {
  const bool checksums = GENERATE(true, false);
  CAPTURE(checksums);
  Cluster cluster = cluster_with(bloated(2000) + kOtherTable, {.checksums = checksums});
  const std::string heap = cluster.file_of("t");
  overwrite(heap, 5 * 8192 + (checksums ? 6000 : 12), "damage");
  const std::string damaged = page_of(heap, 5);
  const std::string neighbour = page_of(heap, 6);

  const Json problem = holds_horizons(cluster, checksums ? "page_checksum" : "page_header");
  CHECK(problem["block"].number() == 5);
  CHECK((page_of(heap, 5) == damaged));
  CHECK((page_of(heap, 6) != neighbour));
}

TEST_CASE("rows whose transaction the commit log has lost are not taken for aborted") {
  Cluster cluster = cluster_with(kOtherTable + std::string("create table t(a int primary key)"));
  jump_to_xid(cluster, 1 << 20);
  cluster.sql("insert into t select generate_series(1, 1000)");
  jump_to_xid(cluster, 2 << 20);
  const std::string segment = cluster.path("pg_xact/0001");
  const std::string statuses = content_of(segment);
  remove_path(segment);

  CHECK(holds_horizons(cluster, "xid_status_unknown")["block"].number() >= 0);
  write_file(segment, statuses);
  CHECK(cluster.number("select count(*) from t") == 1000);
  sound(cluster);
}

TEST_CASE("a table whose file is missing does not stop the others") {
  Cluster cluster = cluster_with(bloated(100) + kOtherTable);
  remove_path(cluster.file_of("t"));
  holds_horizons(cluster, "file_missing");
}

TEST_CASE("with a damaged index, the table is frozen and keeps its dead pointers") {
  Cluster cluster = cluster_with(bloated(4000) + kOtherTable);
  const std::string before = rows_of_copy(cluster);
  overwrite(cluster.file_of("t_c_idx"), 2 * 8192 + 6000, "damage");
  const Json report = cluster.report(kThorough, 3);
  CHECK(report["problems"].texts("relation") == Words{"public.t_c_idx"});
  CHECK(table_in(report)["xid_age_after"].number() <= 1);
  CHECK(table_in(report, "other")["tuples_removed"].number() == 100);

  const Running server(cluster);
  CHECK(dead_pointers(cluster) == 2000);
  cluster.sql("reindex index t_c_idx");
  intact(cluster, before);
}

TEST_CASE("a worker that dies fails the run, and the next run finishes it") {
  Cluster cluster = cluster_with(bloated(30'000));
  const std::string before = rows_of_copy(cluster);
  Process tool =
      cluster.spawn(kTableT + kCrawling + Words{"-j", "3", "--chunk-blocks", "16", "--json"});
  wait_until([&] { return tool.children().size() >= 2 || !tool.running(); }, "workers run");
  REQUIRE(tool.running());
  ::kill(tool.children().back(), SIGKILL);
  const Finished done = tool.wait();
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, "worker"));
  CHECK(Json::parse(done.out)["outcome"].text() == "failed");

  Cluster served = cluster.clone();
  intact(served, before);
  cluster.tool(kTableT);
  stopped_cleanly(cluster);
  CHECK(dead_pointers(cluster) == 0);
  intact(cluster, before);
}

TEST_CASE("a database whose catalog is damaged does not stop the others") {
  Cluster cluster = cluster_with("create database broken;" + bloated(1000));
  const std::string catalog = cluster.file_of("pg_index", "broken");
  overwrite(catalog, 6000, "damage");
  const Fingerprint before = fingerprint_of(parent_path(catalog));
  const std::uint32_t oldest = oldest_xid(cluster);

  const Json report = cluster.report(kThorough, 3);
  CHECK(report["problems"].texts("database") == Words{"broken"});
  CHECK(table_in(report)["tuples_removed"].number() == 500);
  CHECK(differences(before, fingerprint_of(parent_path(catalog))).empty());
  CHECK(oldest_xid(cluster) == oldest);
}

TEST_CASE("a damaged slot or prepared transaction is refused, as nothing is known to be dead") {
  const Cluster cluster = cluster_with(bloated(100) + R"(
      select pg_create_physical_replication_slot('s'); begin; delete from t; prepare transaction 'p')");
  const std::string prepared = "pg_twophase/" + list_directory(cluster.path("pg_twophase")).at(0);
  for (const std::string& file : Words{prepared, "pg_replslot/s/state"}) {
    const Cluster copy = cluster.clone();
    overwrite(copy.path(file), 30, "damage");
    refused(copy, file);
  }
}

}  // namespace pgpvac::test
