// Damage that a vacuum or a plain repair must name and leave, because a restore would still help.
#include <fmt/core.h>

#include "base/file.hpp"
#include "damage.hpp"

namespace pgpvac::test {
namespace {

using namespace infomask;

void zero_pages(const std::string& file, std::uint32_t first, std::uint32_t count) {
  overwrite(file, first * kPageSize, std::string(count * kPageSize, '\0'));
}

void set_status(const Cluster& cluster, std::uint32_t xid, unsigned bits) {
  const std::string log = cluster.path("pg_xact/0000");
  const unsigned shift = xid % 4 * 2;
  const auto byte = static_cast<unsigned char>(content_of(log)[xid / 4]);
  overwrite(log, xid / 4,
            std::string(1, static_cast<char>((byte & ~(3 << shift)) | bits << shift)));
}

std::int64_t by_index(Cluster& cluster, const std::string& table) {
  return cluster.number("set enable_seqscan = off; select count(b) from " + table + " where a > 0");
}

}  // namespace

TEST_CASE("a vacuum takes no wiped commit log for aborts, wherever the hints are") {
  Cluster cluster = cluster_with("create table t(a int, b text); create table witness(a int)");
  constexpr std::uint32_t kFirstOfSegment = 1 << 20;
  jump_to_xid(cluster, kFirstOfSegment + 10);
  cluster.sql(R"(begin; insert into t select i, 'x' from generate_series(1, 1000) i;
                 insert into witness values (1); commit; table witness)");
  jump_to_xid(cluster, 2 * kFirstOfSegment + 10);
  const std::string file = cluster.file_of("t");
  const std::string before = content_of(file);
  write_file(cluster.path("pg_xact/0001"), std::string(32 * kPageSize, '\0'));

  const Json vacuumed = cluster.report(kTableT + Words{"-j", "2", "--chunk-blocks", "1"}, 3);
  CHECK(codes_left(vacuumed) == Codes{"xid_status_unknown"});
  CHECK(mentions(vacuumed["problems"][0]["advice"].text(), "--repair keeps"));
  CHECK(codes_left(cluster.report(kThorough, 3)) == Codes{"xid_status_lost", "xid_status_unknown"});
  CHECK(content_of(file) == before);
  CHECK(codes_left(cluster.report(kTableT + Words{"--check"}, 3)) == Codes{"xid_status_lost"});

  const Json alone = repair(cluster, {"-d", "postgres", "-t", "witness"}, 3);
  CHECK(mentions(alone["problems"][0]["advice"].text(), "whole cluster"));
  repair(cluster);
  cluster.tool(kThorough);
  is_mended(cluster);
  CHECK(cluster.number("select count(*) from t") == 1000);
}

TEST_CASE("no row goes on the word of a commit log that a later page contradicts") {
  Cluster cluster = cluster_with(R"(
      create table bare(a int, b text); create table indexed(a int primary key, b text); begin;
      insert into bare select i, 'x' from generate_series(1, 2000) i;
      insert into indexed table bare; commit;
      select from bare where ctid = '(7,1)'; select from indexed where ctid = '(7,1)')");
  const auto xid =
      static_cast<std::uint32_t>(cluster.number("select xmin from bare where ctid = '(7,1)'"));
  set_status(cluster, xid, 2);
  for (const char* table : {"bare", "indexed"}) {
    const Json report = cluster.report(Words{"-d", "postgres", "-t", table} + kThorough, 3);
    CHECK(codes_left(report) == Codes{"hint_contradicts_log"});
  }
  set_status(cluster, xid, 1);
  CHECK(cluster.number("select count(*) from bare") == 2000);
  CHECK(by_index(cluster, "indexed") == 2000);

  // Now that every row has a hint, the log is plainly the one that is wrong.
  set_status(cluster, xid, 2);
  repair(cluster, {"--discard-damaged"}, 3);
  CHECK(cluster.number("select count(*) from bare") == 2000);
}

TEST_CASE("nor does one go in a round that comes before that page") {
  Cluster cluster = cluster_with(R"(
      create table t(a int primary key, b text) with (fillfactor = 10);
      insert into t select i, repeat('x', 150) from generate_series(1, 60000) i;
      select from t where ctid = '(14999,1)')");
  const auto xid =
      static_cast<std::uint32_t>(cluster.number("select xmin from t where ctid = '(14999,1)'"));
  set_status(cluster, xid, 2);
  CHECK(table_in(
            cluster.report(kTableT + kCrawling + Words{"--time-limit", "1s"}, 4))["tuples_removed"]
            .number() == 0);
  CHECK(codes_left(cluster.report(kTableT + Words{"--memory", "64kB"}, 3)) ==
        Codes{"hint_contradicts_log"});
  set_status(cluster, xid, 1);
  CHECK(by_index(cluster, "t") == 60000);
}

TEST_CASE("nor does an updated row come back to life") {
  Cluster cluster = cluster_with(R"(
      create table t(a int primary key, b text);
      insert into t select i, repeat('x', 150) from generate_series(1, 4300) i; vacuum freeze t;
      update t set b = repeat('y', 150); select from t where ctid = '(199,1)')");
  const auto xid =
      static_cast<std::uint32_t>(cluster.number("select xmin from t where ctid = '(199,1)'"));
  set_status(cluster, xid, 2);
  CHECK(codes_left(cluster.report(kTableT, 3)) == Codes{"hint_contradicts_log"});
  set_status(cluster, xid, 1);
  CHECK(cluster.number("select count(*) from t") == 4300);
}

TEST_CASE("a sweep finds entries past the end of a table that was never vacuumed") {
  Cluster cluster = cluster_with(R"(
      create table t(a int primary key, b text);
      insert into t select i, md5(i::text) from generate_series(1, 1000) i;
      delete from t where a between 400 and 600)");
  const std::string file = cluster.file_of("t");
  write_file(file, content_of(file).substr(0, 5 * kPageSize));
  CHECK(cluster.report(kTableT, 3)["problems"].find("code", "pages_lost")["count"].number() == 400);
  CHECK(content_of(file).size() == 5 * kPageSize);
}

TEST_CASE("zeros that only the free space map remembers are a note, as a crash can leave them") {
  Cluster cluster = cluster_with(
      "create table t as select repeat('x', 1500) from generate_series(1, 9); vacuum t");
  const std::string file = cluster.file_of("t");
  remove_path(file + "_vm");
  zero_pages(file, 1, 1);
  CHECK(mentions(cluster.report({"--check"})["notes"].dump(), "free space map takes for used"));
  cluster.tool(kThorough);
}

TEST_CASE("a vacuum removes the rows of a transaction that died in a crash") {
  Cluster cluster = cluster_with(thousand_rows("t"));
  cluster.start();
  {
    const Session open = cluster.connect();
    open.sql("begin; insert into t select i, 'never' from generate_series(1, 500) i");
    cluster.sql("checkpoint");
    cluster.stop(Shutdown::immediate);
  }
  cluster.sql("select");
  CHECK(table_in(cluster.report({"-j", "2", "--chunk-blocks", "1"}))["tuples_removed"].number() ==
        500);
}

TEST_CASE("a vacuum leaves the pages that a check objects to") {
  const std::map<std::string, std::function<void(Page&)>> edits{
      {"twin", [](Page& page) { page.set_line_pointer(3, page.view().line_pointer(9)); }},
      {"unused",
       [](Page& page) { page.set_line_pointer(3, {page.view().line_pointer(3).bits ^ 1 << 15}); }},
      {"zeroed", [](Page& page) { std::fill_n(page.data() + 64, 64, std::byte{0}); }},
      {"lower", [](Page& page) { page.set_lower(page.view().lower() - 40); }},
      {"ahead", [](Page& page) { page.set_lsn({std::uint64_t{1} << 40}); }},
      {"revived", [](Page& page) { store(tuple_at(page, 3) + 20, kXminInvalid); }}};
  Cluster cluster;
  cluster.start();
  std::map<std::string, std::string> files;
  for (const std::string table :
       {"twin", "unused", "zeroed", "lower", "ahead", "revived", "aborted"}) {
    cluster.sql(thousand_rows(table) + "delete from " + table + " where a % 100 = 0");
    files[table] = cluster.file_of(table);
  }
  const auto xid = cluster.number("select min(xmin::text::int) from aborted");
  cluster.stop();
  for (const auto& [table, edit] : edits) edit_page(files[table], 2, edit);
  set_status(cluster, static_cast<std::uint32_t>(xid), 2);
  std::map<std::string, std::string> pages;
  for (const auto& [table, file] : files) pages[table] = page_of(file, 2);

  const Json found = cluster.report({"--check"}, 3);
  const Json vacuumed = cluster.report(kThorough, 3);
  for (const auto& [table, file] : files) {
    INFO(table);
    const Codes noticed = codes_of(problems_of(vacuumed, table));
    REQUIRE(noticed.size() == 1);
    CHECK(codes_of(problems_of(found, table)).contains(*noticed.begin()));
    CHECK(page_of(file, 2) == pages[table]);
    CHECK(table_in(vacuumed, table)["xid_age_after"].number() > 0);
  }
}

TEST_CASE("a vacuum reports an index whose links are broken") {
  Cluster cluster = cluster_with(R"(
      create table t as select i a, point(i, i) p from generate_series(1, 5000) i;
      create index t_tree on t(a); create index t_gist on t using gist(p);
      delete from t where a % 2 = 0)");
  cluster.start();
  const std::string tree = cluster.file_of("t_tree");
  const std::string gist = cluster.file_of("t_gist");
  cluster.stop();
  const auto drop_last_downlink = [](Page& root) { root.set_lower(root.view().lower() - 4); };
  edit_page(tree, 3, drop_last_downlink);
  edit_page(gist, 0, [](Page& root) { root.set_line_pointer(1, root.view().line_pointer(2)); });

  const Json report = cluster.report(kTableT, 3);
  for (const char* index : {"public.t_tree", "public.t_gist"})
    CHECK(report["problems"].find("relation", index)["code"].text() == "index_structure");
  CHECK(dead_pointers(cluster) == 2500);
}

TEST_CASE("pages that are zeroed or cut off are lost rows, until a restore brings them back") {
  const Words tables{"indexed", "mapped", "cut", "emptied"};
  Cluster cluster;
  cluster.start();
  std::map<std::string, std::string> files;
  for (const std::string& table : tables) {
    cluster.sql(thousand_rows(table));
    files[table] = cluster.file_of(table);
  }
  cluster.sql("drop index mapped_idx; vacuum mapped; analyze cut, emptied");
  const std::string descriptions = cluster.file_of("pg_description");
  cluster.stop();
  std::map<std::string, std::string> backup{{descriptions, content_of(descriptions)}};
  for (const auto& [table, file] : files) backup[file] = content_of(file);
  remove_path(files["indexed"] + "_fsm");
  zero_pages(files["indexed"], 6, 3);
  zero_pages(files["mapped"], 2, 1);
  zero_pages(descriptions, 1, 1);
  write_file(files["cut"], backup[files["cut"]].substr(0, 5 * kPageSize));
  write_file(files["emptied"], "");

  const std::map<std::string, std::int64_t> lost{
      {"indexed", 280}, {"mapped", 1}, {"cut", 400}, {"emptied", 1000}};
  const auto expect_losses = [&](const Json& report) {
    for (const std::string& table : tables) {
      INFO(table);
      const std::vector<Json> problems = problems_of(report, table);
      REQUIRE(problems.size() == 1);
      CHECK(problems[0]["code"].text() == "pages_lost");
      CHECK(problems[0]["count"].number() == lost.at(table));
    }
  };
  expect_losses(cluster.report({"--check"}, 3));
  const Cluster vacuumed = cluster.clone();
  expect_losses(vacuumed.report({"--freeze", "--disable-page-skipping"}, 3));
  expect_losses(vacuumed.report({"--check"}, 3));
  // Something to mend, so that the repair does not end before it starts.
  scribble(files["cut"] + "_fsm", 0);
  const Json repaired = repair(cluster, {}, 3);
  CHECK(codes_left(repaired) == Codes{"pages_lost"});
  CHECK(repaired["problems"].find("code", "free_space_map")["repaired"].flag());

  Cluster restored = cluster.clone();
  for (const auto& [file, content] : backup)
    write_file(restored.data() + file.substr(cluster.data().size()), content);
  restored.start();
  for (const std::string& table : tables) CHECK(by_index(restored, table) == 1000);
  sound(restored);

  CHECK(codes_left(repair(cluster, {"--discard-damaged"}, 3)) == Codes{"pages_lost"});
  repair(cluster, {"--discard-damaged", "-d", "postgres", "-t", "pg_catalog.pg_description"});
  is_mended(cluster);
  CHECK(by_index(cluster, "indexed") == 720);
  CHECK(by_index(cluster, "cut") == 600);
}

TEST_CASE("a repair keeps the index entries of a table that a prepared transaction has moved") {
  Cluster cluster;
  cluster.sql(fmt::format("create tablespace other location '{}';", cluster.folder("space")) +
              thousand_rows("t") + R"(
      vacuum t; begin; alter table t set tablespace other;
      insert into t select i, 'x' from generate_series(1001, 3000) i; prepare transaction 'p')");
  checks_clean(cluster);
  scribble(cluster.path("base/" + cluster.sql(R"(
      select d.oid || '/' || relfilenode from pg_class, pg_database d
      where relname = 't' and datname = 'postgres')") +
                        "_fsm"),
           0);
  CHECK(mentions(repair(cluster)["notes"].dump(), "prepared transaction"));
  cluster.sql("commit prepared 'p'");
  CHECK(by_index(cluster, "t") == 3000);
}

TEST_CASE("rows are not given up on the word of a wrong description") {
  Cluster cluster;
  cluster.start();
  for (const char* table : {"typed", "dropped", "wide", "shared", "other"})
    cluster.sql(thousand_rows(table));
  const std::string own_file = cluster.sql("select pg_relation_filenode('shared')");
  cluster.sql(R"(
      alter table dropped drop a; alter table wide drop a;
      update pg_attribute set attlen = 68 where attnum = 1 and attrelid in ('typed'::regclass, 'dropped'::regclass, 'wide'::regclass);
      update pg_attribute set attbyval = false where attnum = 1 and attrelid = 'dropped'::regclass;
      update pg_class set relfilenode = pg_relation_filenode('other_idx') where relname = 'shared')");
  cluster.stop();
  const Fingerprint before = fingerprint_of(cluster.path("base"));

  const Json report = repair(cluster, {"--discard-damaged"}, 3);
  CHECK(differences(before, fingerprint_of(cluster.path("base"))).empty());
  CHECK(mentions(problems_of(report, "typed").at(0)["message"].text(), "pg_type"));
  CHECK(mentions(problems_of(report, "wide").at(0)["message"].text(), "by value"));
  CHECK(codes_of(problems_of(report, "shared")) == Codes{"catalog"});
  CHECK(codes_of(problems_of(report, "dropped")) == Codes{"catalog", "tuple_data"});
  for (const Json& problem : problems_of(report, "dropped"))
    CHECK(mentions(problem["advice"].text(), "--force"));

  CHECK(codes_of(problems_of(cluster.clone().report({}, 3), "shared")) == Codes{"catalog"});

  Cluster forced = cluster.clone();
  repair(forced, {"--discard-damaged", "--force", "-d", "postgres", "-t", "dropped"});
  CHECK(forced.number("select count(*) from dropped") == 0);

  cluster.sql(R"(
      update pg_attribute set attlen = 4, attbyval = true where attnum = 1 and attrelid in ('typed'::regclass, 'dropped'::regclass, 'wide'::regclass);
      update pg_class set relfilenode = )" +
              own_file + " where relname = 'shared'");
  is_mended(cluster);
  CHECK(cluster.number("select count(*) from typed natural join dropped natural join shared") ==
        1000);
}

}  // namespace pgpvac::test
