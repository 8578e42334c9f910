// Damage that --repair mends without losing a row, and damage that it can only name.
#include <fmt/core.h>

#include "damage.hpp"

namespace pgpvac::test {
namespace {

std::string set_in_pg_class(const std::string& table, const std::string& assignment) {
  return fmt::format("update pg_class set {} where relname = '{}';", assignment, table);
}

// As a faulty disk or a careless restore does: `files` miss what `script` does.
void lose_writes(Cluster& cluster, const Words& files, const std::string& script) {
  std::map<std::string, std::string> old;
  for (const std::string& file : files) old[file] = content_of(file);
  cluster.sql(script);
  for (const auto& [file, content] : old) write_file(file, content);
}

}  // namespace

TEST_CASE("a mended lock is reported, although the same XID remains on another row") {
  Cluster cluster = cluster_with(thousand_rows("t"));
  const auto set_xmax = [file = cluster.file_of("t")](OffsetNumber offset, std::uint16_t lock) {
    edit_header(file, {{0}, offset}, [lock](TupleHeader& header) {
      header.xmax = {90000};
      header.mask = static_cast<std::uint16_t>((header.mask & ~infomask::kXmaxInvalid) | lock);
    });
  };
  set_xmax(1, infomask::kLockOnly | infomask::kExclusiveLock);
  set_xmax(5, 0);

  std::map<std::int64_t, bool> repaired;
  for (const Json& problem : problems_of(repair(cluster, {}, 3), "t"))
    repaired[problem["offset"].number()] = problem["repaired"].flag();
  CHECK(repaired == std::map<std::int64_t, bool>{{1, true}, {5, false}});
}

TEST_CASE("horizons that are too new are lowered") {
  Cluster cluster =
      cluster_with(thousand_rows("xid") + thousand_rows("multi") + thousand_rows("future") +
                   thousand_rows("unlogged", "unlogged") + R"(
      begin; select from multi where a < 9 for share; savepoint s; select from multi where a < 9 for update; commit;)" +
                   set_in_pg_class("xid", "relfrozenxid = txid_current()::text::xid") +
                   set_in_pg_class("unlogged", "relfrozenxid = txid_current()::text::xid") +
                   set_in_pg_class("multi", "relminmxid = '2'") +
                   set_in_pg_class("future", "relfrozenxid = '1000000'") + R"(
      update pg_database set datfrozenxid = txid_current()::text::xid where datname = 'postgres';
      update pg_database set datfrozenxid = '1000000' where datname = 'template1')");
  Cluster witness = cluster.clone();
  witness.start();
  const std::string before = rows(witness);
  CHECK(mentions(witness.connect().error_of("vacuum freeze xid"), "from before relfrozenxid"));
  CHECK(mentions(witness.connect().error_of("vacuum freeze multi"), "from before relminmxid"));
  CHECK(mentions(witness.connect().error_of("vacuum freeze future"), "from before relfrozenxid"));
  witness.stop();

  const Json found = cluster.report({"--check"}, 3);
  CHECK(codes_of(problems_of(found, "xid")) == Codes{"xid_before_relfrozenxid"});
  CHECK(codes_of(problems_of(found, "multi")) == Codes{"multixact_before_relminmxid"});
  CHECK(codes_of(problems_of(found, "future")) == Codes{"relation_horizon"});
  CHECK(found["problems"].find("database", "template1")["code"].text() == "relation_horizon");

  CHECK(table_in(repair(cluster), "xid")["pages_written"].number() == 0);
  CHECK(cluster.sql(R"(select age(datfrozenxid) >= (select max(age(xmin)) from xid)
                       from pg_database where datname = 'postgres')") == "t");
  is_mended(cluster);
  CHECK(rows(cluster) == before);
}

TEST_CASE("rows that are older than the whole cluster are frozen") {
  Cluster cluster = cluster_with(thousand_rows("t") + thousand_rows("u", "unlogged") +
                                 "delete from t where a = 7");
  const Words files{cluster.file_of("t"), cluster.file_of("u")};
  const Words unfrozen{content_of(files[0]), content_of(files[1])};
  const std::string before = rows_of_copy(cluster);
  cluster.tool(kThorough);
  write_file(files[0], unfrozen[0]);
  write_file(files[1], unfrozen[1]);
  Cluster witness = cluster.clone();
  witness.start();
  CHECK(mentions(witness.connect().error_of("vacuum (freeze, disable_page_skipping) t"),
                 "from before relfrozenxid"));
  witness.stop();

  CHECK(codes_left(cluster.report({"--check"}, 3)) ==
        Codes{"visibility_map", "xid_before_relfrozenxid"});
  const std::uint32_t oldest = oldest_xid(cluster);
  CHECK(table_in(repair(cluster))["pages_written"].number() == 9);
  CHECK(oldest_xid(cluster) == oldest);
  is_mended(cluster);
  CHECK(rows(cluster) == before);
}

TEST_CASE("wrong and unreadable maps are mended, and a missing one is only a note") {
  const Words tables{"stale", "flagged", "missing", "garbled", "cut", "space"};
  Cluster cluster;
  std::map<std::string, std::string> files;
  cluster.start();
  for (const std::string& table : tables) {
    cluster.sql(thousand_rows(table) + "vacuum " + table);
    files[table] = cluster.file_of(table);
  }
  cluster.stop();
  lose_writes(cluster, {files["stale"] + "_vm"},
              "delete from stale where a <= 10; delete from flagged where a <= 10");
  const std::string before = rows_of_copy(cluster);
  edit_page(files["flagged"], 0, [](Page& page) {
    page.set_flags(page_flag::kAllVisible);
    page.set_prune_xid({});
  });
  remove_path(files["missing"] + "_vm");
  scribble(files["garbled"] + "_vm", 0);
  write_file(files["cut"] + "_vm", content_of(files["cut"] + "_vm").substr(0, 1000));
  scribble(files["space"] + "_fsm", 0);

  Cluster witness = cluster.clone();
  witness.start();
  CHECK(witness.number("set enable_seqscan = off; set enable_bitmapscan = off; select count(*) "
                       "from stale where a <= 10") == 10);
  CHECK(witness.number("select count(*) from flagged where b <> ''") == 1000);
  witness.sql("vacuum garbled, space");
  CHECK(mentions(witness.log(), "_vm"));
  CHECK(mentions(witness.log(), "_fsm"));
  witness.stop();

  const Json found = cluster.report({"--check"}, 3);
  for (const std::string& table : tables) {
    INFO(table);
    CHECK(codes_of(problems_of(found, table)) ==
          (table == "missing" ? Codes{}
                              : Codes{table == "space" ? "free_space_map" : "visibility_map"}));
  }
  CHECK(mentions(found["notes"].dump(), "public.missing has no visibility map"));
  const Json vacuumed = cluster.clone().report({"--disable-page-skipping"});
  for (const char* table : {"stale", "flagged"})
    CHECK(codes_of(problems_of(vacuumed, table)) == Codes{"visibility_map"});
  CHECK(repair(cluster)["problems"].size() == found["problems"].size());
  is_mended(cluster);
  CHECK(rows(cluster) == before);
}

TEST_CASE("dangling entries leave every kind of index", "[short]") {
  Cluster cluster;
  cluster.start();
  cluster.sql(R"(
      create table t(a int, h int, tree int[], pending int[], g point, s point);
      create index i_a on t(a); create index i_h on t using hash(h);
      create index i_tree on t using gin(tree) with (fastupdate = off);
      create index i_pending on t using gin(pending);
      create index i_g on t using gist(g); create index i_s on t using spgist(s);
      insert into t select i, 1, array[1, i], array[1], point(i, i), point(i, i) from generate_series(1, 6000) i)");
  Words files;
  for (const char* index : {"i_a", "i_h", "i_tree", "i_pending", "i_g", "i_s"})
    files.push_back(cluster.file_of(index));
  cluster.stop();
  lose_writes(cluster, files, "delete from t where a % 2 = 0 or a > 4000; vacuum t");
  const auto expect_hits = [&](std::int64_t hits) {
    Cluster witness = cluster.clone();
    witness.start();
    for (const std::string condition : {"a > 0", "h = 1", "tree @> '{1}'", "pending @> '{1}'",
                                        "g <@ box '0,0,9999,9999'", "s <@ box '0,0,9999,9999'"}) {
      INFO(condition);
      // The rows are not fetched, as the server may fail on those past the table's end.
      CHECK(index_hits(witness.connect(), "select from t where " + condition + " limit 1") == hits);
    }
  };
  expect_hits(6000);

  const Json found = cluster.report({"--check"}, 3);
  CHECK(codes_left(found) == Codes{"index_entry_dangling"});
  const Words relations = found["problems"].texts("relation");
  CHECK(Codes(relations.begin(), relations.end()).size() == files.size());
  const Json planned = cluster.report({"--repair", "--dry-run"});
  const Json repaired = repair(cluster, {"--memory", "64kB"});
  for (const Json& report : {planned, repaired})
    CHECK(table_in(report)["indexes"].find("name", "i_pending")["entries_removed"].number() ==
          4000);
  expect_hits(2000);
  is_mended(cluster);
}

TEST_CASE("a broken index gets its REINDEX, and a lost file or segment is named") {
  const std::string odd = R"("it's ""odd""")";
  Cluster cluster;
  cluster.start();
  for (const char* table : {"page", "link", "lost", "gone", "cut", "gap"})
    cluster.sql(thousand_rows(table));
  cluster.sql("alter index page_idx rename to " + odd +
              "; select pg_create_physical_replication_slot('s')");
  const Words indexes{cluster.file_of(odd), cluster.file_of("link_idx"),
                      cluster.file_of("lost_idx")};
  const Words heaps{cluster.file_of("gone"), cluster.file_of("cut"), cluster.file_of("gap")};
  cluster.stop();
  scribble(indexes[0], 1);
  // The first leaf's right link skips the second.
  edit_page(indexes[1], 1,
            [](Page& page) { store<std::uint32_t>(page.data() + kPageSize - 12, 4); });
  remove_path(indexes[2]);
  const Words whole{content_of(heaps[0]), content_of(heaps[1]), content_of(heaps[2])};
  remove_path(heaps[0]);
  write_file(heaps[1], whole[1].substr(0, 5 * kPageSize + 100));
  write_file(heaps[2] + ".1", whole[2]);

  Cluster witness = cluster.clone();
  witness.start();
  const auto by_index = [&](const std::string& table) {
    return answer(witness.connect(),
                  "set enable_seqscan = off; select count(*) from " + table + " where a > 0");
  };
  for (const char* table : {"page", "link", "lost", "gone", "cut"})
    CHECK(by_index(table) != "1000");
  witness.stop();

  const std::string slot = cluster.path("pg_replslot/s/state");
  const std::string state = content_of(slot);
  overwrite(slot, 40, "damage");
  CHECK(codes_left(cluster.report({"--check"}, 3)).contains("state_file"));
  refused(cluster, "damaged", {"--dry-run"});
  write_file(slot, state);

  const Fingerprint before = fingerprint_of(cluster.path("base"));
  const Json report = repair(cluster, {"--discard-damaged"}, 3);
  CHECK(differences(before, fingerprint_of(cluster.path("base"))).empty());
  CHECK(codes_of(problems_of(report, "link")) == Codes{"index_structure"});
  CHECK(codes_of(problems_of(report, "lost")) == Codes{"file_missing"});
  CHECK(codes_of(problems_of(report, "gone")) == Codes{"file_missing"});
  CHECK(codes_of(problems_of(report, "cut")) == Codes{"segment_size"});
  CHECK(codes_of(problems_of(report, "gap")) == Codes{"segment_size"});

  // The advice is followed: the files come back, and the commands are run as they stand.
  for (std::size_t i = 0; i < heaps.size(); ++i) write_file(heaps[i], whole[i]);
  remove_path(heaps[2] + ".1");
  cluster.start();
  for (const std::string& advice : report["problems"].texts("advice")) {
    if (mentions(advice, "REINDEX INDEX")) cluster.sql(advice.substr(advice.find("REINDEX INDEX")));
  }
  cluster.stop();
  is_mended(cluster);
}

}  // namespace pgpvac::test
