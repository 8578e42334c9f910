// --check --heapallindexed, with amcheck as the judge of both verdicts.
#include <fmt/core.h>

#include "format/page.hpp"
#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

const Words kAllIndexed{"--check", "--heapallindexed"};

// SQL that does `work` while the index gets no entries.
std::string behind_the_back_of(const std::string& index, const std::string& work) {
  return fmt::format(R"(
      update pg_index set indisready = false, indisvalid = false where indexrelid = '{0}'::regclass; {1};
      update pg_index set indisready = true, indisvalid = true where indexrelid = '{0}'::regclass;)",
                     index, work);
}

std::string amcheck_of(const Session& session, const std::string& index) {
  return session.error_of(fmt::format("select bt_index_check('{}', true)", index));
}

Json problem_with(const Json& report, const std::string& index) {
  for (const Json& problem : report["problems"].items()) {
    if (mentions(problem["message"].text(), "index " + index + " has")) return problem;
  }
  FAIL("no problem names " << index << ": " << report["problems"].dump());
  return report;
}

TEST_CASE("rows that rightly have no entry raise no alarm", "[short]") {
  Cluster cluster;
  cluster.start();
  {
    const Session session = cluster.connect();
    install_inspectors(session);
    session.sql(R"(
        create table h(a int primary key, b int, c int, d text) with (fillfactor = 50);
        create index h_same on h(c);
        insert into h select i, i, i % 3, case when i % 500 = 0 then (select string_agg(md5(j::text), '') from generate_series(i, i + 200) j) end
          from generate_series(1, 6000) i;
        update h set b = -b where a % 2 = 0; select count(*) from h; update h set b = b + 1 where a % 4 = 0;
        delete from h where a between 1000 and 3000; vacuum h;
        begin; insert into h values (-1, 0, 0); update h set b = 0 where a = 8; rollback;
        insert into h select i, 0, 0 from generate_series(5990, 6010) i on conflict (a) do update set b = 1;
        create unlogged table u as select generate_series(1, 500) a; create index on u(a);
        create table held(a int primary key); insert into held values (1))");
    // This snapshot keeps the old versions, whose keys differ from those that the new indexes get.
    const Session reader = cluster.connect();
    reader.sql("begin isolation level repeatable read; select 1");
    session.sql(R"(update h set b = b + 7 where a % 5 = 0; delete from h where a % 7 = 0;
                   create index h_broken_chains on h(b))");
    reader.sql("commit");
    session.sql(R"(
        delete from h where a % 11 = 0;
        create index concurrently h_concurrent on h((a + 1), (d is null));
        create index h_partial on h(a) where c = 0; create index h_hash on h using hash(c);
        set enable_seqscan = off; set enable_bitmapscan = off; select sum(b) from h where a > 0)");
    // CREATE INDEX CONCURRENTLY leaves such an index if it is cancelled before its second scan.
    session.sql("create index h_last on h(b); create index h_invalid on h(c);" +
                behind_the_back_of("h_invalid", "insert into h values (-3, 0, 0)") +
                "update pg_index set indisvalid = false where indexrelid = 'h_invalid'::regclass");
    CHECK_FALSE(session.error_of("insert into h values (1, 1, 1)").empty());
    for (const std::string& index : session.lines(R"(
        select indexrelid::regclass from pg_index join pg_class c on c.oid = indexrelid where relam = 403 and indisvalid)")) {
      CAPTURE(index);
      if (server_major() >= 11) CHECK(amcheck_of(session, index).empty());
    }
    session.sql(behind_the_back_of(
        "h_last", "begin; insert into h values (-2, 0, 0); prepare transaction 'inserts'"));
    session.sql(
        R"(begin; update h set d = 'x' where a = 4; delete from h where a = 6; prepare transaction 'changes';
                   begin; truncate held; prepare transaction 'truncates')");
  }
  cluster.stop();
  const Json report = cluster.report(kAllIndexed);
  CHECK(mentions(report["notes"].dump(),
                 "invalid: postgres.public.h_invalid; not btrees: postgres.public.h_hash; partial: "
                 "postgres.public.h_partial"));
  cluster.tool({"-d", "postgres", "-t", "h"});
  cluster.tool(kAllIndexed + Words{"-d", "postgres"});

  // Before recovery, an index that lags behind its table proves nothing.
  cluster.start();
  const std::string index = cluster.file_of("h_last");
  const std::string before = content_of(index);
  cluster.sql("insert into h select -i, i, 0 from generate_series(10, 20) i; checkpoint");
  cluster.stop(Shutdown::immediate);
  write_file(index, before);
  CHECK(mentions(cluster.report(kAllIndexed)["notes"].dump(), "--heapallindexed did nothing"));
}

TEST_CASE("rows without an entry are found where amcheck finds them, and REINDEX mends that",
          "[short]") {
  if (server_major() < 11) SKIP("amcheck looks for such rows from 11 on");
  Cluster cluster({.checksums = false});
  std::string killed_file;
  {
    const Running server(cluster);
    const Session session = cluster.connect();
    install_inspectors(session);
    session.sql(R"(
        create table t(a int, b int, c int) with (fillfactor = 50);
        insert into t select i, i % 2, 0 from generate_series(1, 1000) i;
        create unique index one on t(a); create index many on t(b); create index whole on t(a, b);
        create table k as select generate_series(1, 10) a; create index killed on k(a);)" +
                behind_the_back_of(
                    "many", "insert into t select i, 0, 0 from generate_series(1001, 4000) i") +
                behind_the_back_of("one", "insert into t values (7, 0, 0), (-1, 0, 0)") +
                "update t set c = 1 where ctid = (select max(ctid) from t where a = 7); delete "
                "from t where a in (-1, 2000); vacuum t");
    killed_file = cluster.file_of("killed");
  }
  Page leaf;
  leaf.copy_from(PageView(text_bytes(page_of(killed_file, 1)).data()));
  const LinePointer third = leaf.view().line_pointer(3);
  leaf.set_line_pointer(3, LinePointer::make(LineState::dead, third.position(), third.length()));
  overwrite(killed_file, kPageSize, as_text(leaf.bytes));

  cluster.tool({"--check"});
  const Fingerprint before = cluster.fingerprint();
  const Json report = cluster.report(kAllIndexed + Words{"-j", "3", "--chunk-blocks", "2"}, 3);
  CHECK(differences(before, cluster.fingerprint()).empty());
  CHECK(report["problems"].texts("code") == Words(3, "row_not_indexed"));
  CHECK(problem_with(report, "many")["count"].number() == 2999);
  CHECK(problem_with(report, "one")["count"].number() == 1);
  CHECK(problem_with(report, "one")["relation"].text() == "public.t");
  {
    const Running server(cluster);
    const Session session = cluster.connect();
    CHECK(amcheck_of(session, "whole").empty());
    for (const char* index : {"one", "many", "killed"}) {
      const Json problem = problem_with(report, index);
      CHECK(mentions(amcheck_of(session, index),
                     fmt::format("heap tuple ({},{})", problem["block"].number(),
                                 problem["offset"].number())));
      CHECK(mentions(problem["advice"].text(), "duplicates") == (std::string(index) == "one"));
      CHECK(
          mentions(problem["advice"].text(), fmt::format(R"(REINDEX INDEX "public"."{}")", index)));
    }
    CHECK(mentions(session.error_of("reindex index one"), "could not create unique index"));
    session.sql("delete from t where a = 7 and c = 1; reindex table t; reindex table k");
  }
  cluster.tool(kAllIndexed);
}

TEST_CASE("damage that is reported by itself is not also reported as missing entries") {
  Cluster cluster = cluster_with(R"(
      create table a as select generate_series(1, 5000) i; create index a_idx on a(i);
      create table b as table a; create index b_idx on b(i);
      create table c as table a; create index c_idx on c(i))");
  const Words files{cluster.file_of("a_idx"), cluster.file_of("b_idx"), cluster.file_of("c")};
  overwrite(files[0], 2 * kPageSize + 6000, "damage");
  overwrite(files[1], 2 * kPageSize, std::string(kPageSize, '\0'));
  overwrite(files[2], 2 * kPageSize + 6000, "damage");
  const Json report = cluster.report(kAllIndexed, 3);
  CHECK(report["problems"].dump() == cluster.report({"--check"}, 3)["problems"].dump());
  CHECK(mentions(report["notes"].dump(), "damaged: postgres.public.a_idx and 1 more"));
}

}  // namespace
}  // namespace pgpvac::test
