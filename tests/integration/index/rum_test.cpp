// Only Debian packages RUM, so these tests run on its server alone.
#include <fmt/core.h>

#include "index/rum/page.hpp"
#include "index_file.hpp"
#include "support/skip.hpp"
#include "workload.hpp"

namespace pgpvac::test {
namespace {

namespace rum = index::rum;

// Each index has a column of its own, so that a condition chooses it. The word "all" has a posting
// tree in each, which has three levels where a long text is attached.
const std::string kRumTable = R"(
    create extension rum;
    create table t(id int, words tsvector, timed tsvector, ordered tsvector, noted tsvector,
                   spanned tsvector, mixed tsvector, tags int[], at timestamp, note text, span interval);
    create function add_rows(first int, last int) returns void language sql as $$
      insert into t select i, w, w, w, case when i % 2 = 0 then 'all'::tsvector end, w, w,
          case when i % 97 = 0 then null when i % 89 = 0 then '{}' else array[-1, i % 300, i] end,
          case when i % 53 > 0 then '2000-01-01'::timestamp + (i * 7919 % 9001 - 4000) * interval '1h' end,
          repeat('n', case when i % 10 = 0 then i % 7 else 700 + i % 5 end), i % 40 * interval '1 day'
      from generate_series(first, last) i,
           lateral (select case when i % 101 = 0 then null when i % 103 = 0 then '' else
             to_tsvector('simple', format('all w%s u%s ', i % 50, i) ||
                                   repeat('all ', case when i % 61 = 0 then 200 else i % 3 end)) end) x(w)
    $$;
    select add_rows(1, 7000);
    create index on t using rum(words);
    create index on t using rum(timed rum_tsvector_addon_ops, at) with (attach = 'at', to = 'timed');
    create index on t using rum(ordered rum_tsvector_hash_addon_ops, at)
        with (attach = 'at', to = 'ordered', order_by_attach = on);
    create index on t using rum(noted rum_tsvector_addon_ops, note) with (attach = 'note', to = 'noted');
    create index on t using rum(mixed, tags, spanned rum_tsvector_addon_ops, span, id)
        with (attach = 'span', to = 'spanned');
    select add_rows(7001, 9000);
    delete from t where id % 3 = 0 or id between 1000 and 8000
                        or id > 100 and at between '2000-01-01' and '2000-05-01')";

const Words kRumConditions{
    "words @@ 'all'",      "words @@ 'all <-> w7'", "words @@ 'u8:* | u2000'",
    "timed @@ 'all & w8'", "ordered @@ 'all'",      "ordered @@ 'all & w8'",
    "noted @@ 'all'",      "spanned @@ 'all & w4'", "mixed @@ 'w7 <2> all'",
    "tags @> '{-1, 5}'",   "tags = '{}'",           "id between 900 and 8100"};

Cluster rum_cluster() {
  return Cluster::from_template("rum", [] {
    return cluster_with(kRumTable, {.settings = {{"wal_keep_size", "1GB"}, {"jit", "off"}}});
  });
}

// These distances come from the additional information alone.
void rum_answers_rightly(Cluster& cluster) {
  const Running server(cluster);
  indexes_agree(cluster, kRumConditions);
  const Session by_index = cluster.connect();
  const Session by_table = cluster.connect();
  by_index.sql("set enable_seqscan = off; set enable_bitmapscan = off");
  by_table.sql("set enable_indexscan = off; set enable_bitmapscan = off");
  for (const auto& [distance, condition] : Settings{{"words <=> 'all'::tsquery", "words @@ 'all'"},
                                                    {"at <=> '2000-06-01'", "timed @@ 'all'"},
                                                    {"at |=> '1999-12-01'", "ordered @@ 'all'"},
                                                    {"at <=| '2000-06-01'", "ordered @@ 'all'"}}) {
    const std::string query =
        fmt::format("select {} from t where {} order by 1 limit 200", distance, condition);
    CAPTURE(query);
    REQUIRE(mentions(by_index.sql("explain " + query), "Order By"));
    CHECK(by_index.lines(query) == by_table.lines(query));
  }
}

// The server splits the tool's pages, reuses the freed ones, and vacuums; the standby follows.
void rum_keeps_working(Cluster& primary, Cluster& standby) {
  primary.start();
  standby.start();
  catch_up(standby, primary);
  rum_answers_rightly(standby);
  primary.sql("select add_rows(10001, 11500)");
  rum_answers_rightly(primary);
  primary.sql("delete from t where id % 5 = 0; vacuum (index_cleanup on) t");
  catch_up(standby, primary);
  rum_answers_rightly(standby);
  primary.stop();
  primary.tool(kTableT + Words{"--check"});
}

Cluster standby_of_stopped(Cluster& primary) {
  const Running server(primary);
  return primary.standby();
}

// All that a page says. It leaves out the LSN, the place of tuples, and bytes that RUM never sets.
std::string meaning_of(BlockNumber block, PageView page) {
  const rum::Role role = rum::role_of(block, page);
  if (role == rum::Role::deleted) return "deleted";
  std::string text(as_text(page.special_area()));
  if (role == rum::Role::entry_leaf || role == rum::Role::entry_inner) {
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset)
      text += as_text(index::IndexTuple(page, offset).bytes());
    return text;
  }
  text += as_text(page.bytes().subspan(kPageHeaderSize, page.lower() - kPageHeaderSize));
  constexpr std::size_t kSignpostSize = 24;
  for (std::size_t at = page.upper(); at < page.special(); at += kSignpostSize) {
    if (load<std::uint16_t>(page.data() + at + kTidSize) != 0)
      text += as_text(page.bytes().subspan(at, kTidSize + 4));
  }
  return text;
}

}  // namespace

TEST_CASE("RUM: a vacuum leaves the pages that the server's leaves", "[short]") {
  if (!has_extension("rum")) SKIP("this server has no RUM");
  Cluster primary = rum_cluster();
  Cluster standby = standby_of_stopped(primary);
  Cluster twin = primary.clone();
  primary.tool(kTableT + kThorough);
  twin.start();
  twin.sql("vacuum (freeze, index_cleanup on) t; checkpoint");
  int deleted = 0;
  for (const std::string& path :
       twin.connect().lines("select pg_relation_filepath(indexrelid) from pg_index where indrelid "
                            "= 't'::regclass")) {
    const std::vector<Page> ours = pages_of(primary.path(path));
    const std::vector<Page> servers = pages_of(twin.path(path));
    REQUIRE(ours.size() == servers.size());
    for (BlockNumber block; block.value < ours.size(); ++block) {
      CAPTURE(path, block.value);
      const std::string meaning = meaning_of(block, ours[block.value].view());
      REQUIRE((meaning == meaning_of(block, servers[block.value].view())));
      deleted += meaning == "deleted" ? 1 : 0;
    }
  }
  CHECK(deleted > 340);
  {
    const Running server(primary);
    CHECK(dead_pointers(primary) == 0);
    intact(primary, rows(twin));
    CHECK(free_pages(primary, "t_noted_note_idx") > 300);
  }
  rum_keeps_working(primary, standby);
}

TEST_CASE("RUM: --full gives indexes that answer as the server's do, and are no larger",
          "[short]") {
  if (!has_extension("rum")) SKIP("this server has no RUM");
  Cluster primary = rum_cluster();
  Cluster standby = standby_of_stopped(primary);
  Cluster twin = primary.clone();
  primary.tool(kTableT + Words{"--full", "-j", "2"});
  {
    const Running ours(primary);
    const Running servers(twin);
    twin.sql("vacuum full t");
    const std::string size = "select pg_indexes_size('t')";
    CHECK(primary.number(size) <= twin.number(size));
    for (const std::string& condition : kRumConditions) {
      const std::string query = "select * from t where " + condition;
      CHECK(index_hits(primary.connect(), query) == index_hits(twin.connect(), query));
    }
  }
  rum_keeps_working(primary, standby);
}

TEST_CASE("RUM: a repair removes the entries of rows that are gone", "[short]") {
  if (!has_extension("rum")) SKIP("this server has no RUM");
  Cluster cluster = rum_cluster();
  // The old files of the indexes still have the entries of the rows that the server vacuums.
  Words paths;
  const Cluster before = cluster.clone();
  {
    const Running server(cluster);
    cluster.sql("vacuum (index_cleanup on) t");
    paths = cluster.connect().lines(
        "select pg_relation_filepath(indexrelid) from pg_index where indrelid = 't'::regclass");
  }
  for (const std::string& path : paths)
    write_file(cluster.path(path), content_of(before.path(path)));
  const Json problems = cluster.report(kTableT + Words{"--check"}, 3)["problems"];
  CHECK(mentions(problems.dump(), "index_entry_dangling"));
  cluster.tool(kTableT + Words{"--repair", "--undo-file", cluster.folder("undo") + "/file"});
  cluster.tool(kTableT + Words{"--check"});
  cluster.start();
  cluster.sql("select add_rows(10001, 10500)");
  rum_answers_rightly(cluster);
}

TEST_CASE("RUM: an index of unknown layout or version is reported and left alone", "[short]") {
  if (!has_extension("rum")) SKIP("this server has no RUM");
  Cluster cluster({.checksums = false});
  cluster.start();
  cluster.sql(R"(create extension rum;
                 create table t as select i as id, to_tsvector('simple', 'all u' || i) words
                 from generate_series(1, 500) i;
                 create index i on t using rum(words);
                 delete from t where id % 2 = 0)");
  const std::string path = cluster.file_of("i");
  std::string reason;
  int check_exit = 0;
  SECTION("a config function that is not known") {
    cluster.sql("update pg_proc set prosrc = 'own_config' where proname = 'rum_tsvector_config'");
    cluster.stop();
    reason = "a config function that is not RUM's own";
  }
  SECTION("a later version") {
    cluster.stop();
    overwrite(path, kPageHeaderSize, as_text(bytes_of(rum::Meta::kVersion + 1)));
    reason = "RUM version 0xc0de0003 is not known";
    check_exit = 3;
  }
  const std::string before = content_of(path);
  CHECK(mentions(cluster.report(kTableT + Words{"--check"}, check_exit).dump(), reason));
  CHECK(mentions(cluster.report(kTableT + Words{"--full"}, 3).dump(), reason));
  CHECK(mentions(cluster.report(kTableT + kThorough, 3).dump(), reason));
  CHECK((content_of(path) == before));
  CHECK(dead_pointers(cluster) == 250);
}

}  // namespace pgpvac::test
