// --check finds nothing where nothing is wrong.
#include <fmt/core.h>

#include <filesystem>

#include "damage.hpp"

namespace pgpvac::test {
namespace {

// Every kind of index, tuple and relation that a server makes.
constexpr const char* kEverything = R"(
    create table t(a int, b int, tags int[], p point, gone int, d text) with (fillfactor = 80);
    create unique index on t(a); create index on t(b); create index on t using hash(b);
    create index on t using gin(tags); create index on t using gin(tags) with (fastupdate = off);
    create index on t using gist(p); create index on t using spgist(p); create index on t using brin(a);
    create index on t((a + 1)) where b < 5;
    insert into t select i, i % 50, array[1, i % 700], point(i, i % 97), 1, null from generate_series(1, 6000) i;
    alter table t drop gone, add later int default 7, alter d set storage external;
    update t set d = repeat(md5(a::text), 200) where a % 300 = 0;
    update t set later = 8 where a % 7 = 0;
    delete from t where a % 3 = 0 or a between 2000 and 4000;
    begin; select from t where a < 50 for share; savepoint s; update t set later = 9 where a < 25;
    select from t where a < 50 for update; commit;
    begin; alter table t add never int; insert into t(a, never) values (-1, 1); rollback;
    insert into t(a) values (1) on conflict do nothing;
    create unlogged table u as select generate_series(1, 500) a; create index on u(a);
    create table empty(id serial primary key);
    /*10+ create table parts(a int, b text) partition by list(a);
    create table part partition of parts for values in (1);*/ /*11+ alter table parts add primary key (a);*/
    create materialized view m as select a from t;
    analyze t;
    begin; delete from t where a = 5000; insert into t(a) values (-2); prepare transaction 'open';)";

constexpr const char* kMoreWork = R"(
    insert into t(a, b, tags, p) select i, 1, array[1, i], point(i, 1) from generate_series(7001, 9000) i;
    update t set later = 1 where a between 100 and 900; delete from t where a between 5500 and 7500;
    create table fresh as select generate_series(1, 2000) a; insert into u values (0);)";

}  // namespace

TEST_CASE("a healthy cluster gives no finding, before and after either vacuum", "[short]") {
  const bool checksums = GENERATE(true, false);
  Cluster cluster = cluster_with(kEverything, {.checksums = checksums});
  const Fingerprint before = cluster.fingerprint();
  const Json report = cluster.report({"--check", "-j", "3", "--chunk-blocks", "5"});
  CHECK(report["problems"].dump() == "[]");
  CHECK(table_in(report)["pages_scanned"].number() == table_in(report)["pages"].number());
  CHECK(table_in(report)["indexes"].size() == 9);
  CHECK(repair(cluster, {"--discard-damaged"})["problems"].dump() == "[]");
  CHECK(differences(before, cluster.fingerprint()).empty());

  cluster.tool(checksums ? Words{} : Words{"--index-cleanup", "off"});
  checks_clean(cluster);
  cluster.sql(std::string(kMoreWork) + "commit prepared 'open'; vacuum");
  checks_clean(cluster);
  cluster.sql("delete from t where a > 1000; vacuum freeze; vacuum full pg_class");
  checks_clean(cluster);
  cluster.tool(kThorough);
  checks_clean(cluster);
}

TEST_CASE("crashed copies, backups and standbys are checked as they are") {
  // So few buffers that some changed pages reach their files, and others do not.
  Cluster primary = cluster_with(kEverything, {.settings = {{"shared_buffers", "512kB"}}});
  primary.start();
  Cluster standby = primary.standby();
  const auto checks_with_note = [](const Cluster& cluster) {
    const Fingerprint before = cluster.fingerprint();
    const Json report = cluster.report({"--check"});
    CHECK(report["problems"].dump() == "[]");
    CHECK(mentions(report["notes"].dump(), "Unreplayed WAL"));
    CHECK(differences(before, cluster.fingerprint()).empty());
  };
  checks_with_note(standby);  // still a base backup
  standby.start();
  primary.sql(std::string(kMoreWork) + "commit prepared 'open'; vacuum t; select count(*) from t");
  catch_up(standby, primary);
  standby.stop();
  primary.stop(Shutdown::immediate);
  checks_with_note(standby);
  checks_with_note(primary);

  const Folder out;
  refused(primary, "--recover", {"--repair", "--undo-file", out / "undo"});
  refused(standby, "--promote", {"--repair", "--undo-file", out / "undo"});
  const std::string file = standby.clone().file_of("t");
  scribble(primary.path(file.substr(file.rfind("base/"))), 3);
  const Json problem = primary.report({"--check"}, 3)["problems"].find("code", "page_checksum");
  CHECK(problem["block"].number() == 3);
}

TEST_CASE("a check needs no right to write") {
  namespace fs = std::filesystem;
  const Cluster cluster = cluster_with(thousand_rows("t"));
  const auto set_writable = [&](fs::perm_options how) {
    fs::permissions(cluster.data(), fs::perms::owner_write, how);
    for (const fs::path& path : fs::recursive_directory_iterator(cluster.data()))
      fs::permissions(path, fs::perms::owner_write, how);
  };
  set_writable(fs::perm_options::remove);
  CHECK(table_in(cluster.report({"--check"}))["pages_scanned"].number() == 9);
  cluster.tool({"--repair", "--dry-run"}, 1);  // as the real repair would be refused
  cluster.tool({}, 1);
  set_writable(fs::perm_options::add);
}

TEST_CASE("a GIN page that was never linked, and a split that was never finished, are healthy") {
  Cluster cluster = cluster_with(thousand_rows("t") + R"(
      create index tags on t using gin((array[a])) with (fastupdate = off))");
  const std::string gin = cluster.file_of("tags");
  const std::string btree = cluster.file_of("t_idx");
  // The server's vacuum never reaches this copy of a leaf.
  const auto end = static_cast<std::uint32_t>(*file_size(gin) / kPageSize);
  append_to_file(gin, page_of(gin, 2));
  edit_page(gin, end, [](Page&) {});
  // The root, block 3, forgets its last leaf, and the leaf before that says so.
  constexpr std::size_t kFlags = kPageSize - 4;
  constexpr std::uint16_t kIncompleteSplit = 0x80;
  edit_page(btree, 3,
            [](Page& page) { page.set_lower(page.view().lower() - sizeof(LinePointer)); });
  CHECK(codes_left(cluster.report({"--check"}, 3)) == Codes{"index_structure"});
  edit_page(btree, 2, [&](Page& page) {
    store<std::uint16_t>(page.data() + kFlags,
                         load<std::uint16_t>(page.data() + kFlags) | kIncompleteSplit);
  });
  cluster.sql("delete from t where a % 2 = 0; vacuum t");
  checks_clean(cluster);
}

}  // namespace pgpvac::test
