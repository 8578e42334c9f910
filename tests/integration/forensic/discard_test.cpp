// Damage that costs rows: it is named, left alone by --repair, and given up only on request.
#include <fmt/core.h>

#include "damage.hpp"

namespace pgpvac::test {
namespace {

using namespace infomask;

struct KindOfDamage {
  std::string table;
  std::string code;
  std::uint32_t block;
  int rows_lost;
  std::function<void(const std::string& file)> damage;
};

auto on_page(std::uint32_t block, const std::function<void(Page&)>& edit) {
  return [=](const std::string& file) { edit_page(file, block, edit); };
}

auto on_stamp(const std::function<void(TupleHeader&)>& edit) {
  return [=](const std::string& file) { edit_header(file, {{2}, 3}, edit); };
}

std::vector<KindOfDamage> kinds() {
  return {
      {"flipped", "page_checksum", 2, 120, [](const std::string& file) { scribble(file, 2); }},
      {"header", "page_header", 2, 120,
       on_page(2, [](Page& page) { std::fill_n(page.data() + 12, 500, std::byte{0x77}); })},
      {"stray", "line_pointer", 8, 1,
       on_page(8,
               [](Page& page) {
                 page.set_line_pointer(3, LinePointer::make(LineState::normal, 1000, 61));
               })},
      {"twin", "line_pointer", 2, 1,
       on_page(2, [](Page& page) { page.set_line_pointer(3, page.view().line_pointer(9)); })},
      {"long_header", "tuple_header", 2, 1,
       on_page(2, [](Page& page) { tuple_at(page, 3)[22] = std::byte{25}; })},
      {"long_value", "tuple_data", 2, 1,
       on_page(2, [](Page& page) { tuple_at(page, 3)[28] = std::byte{0xFF}; })},
      {"zeroed", "line_pointer", 2, 1,
       on_page(2, [](Page& page) { page.set_line_pointer(3, {}); })},
      {"compressed", "tuple_data", 2, 1,
       on_page(2, [](Page& page) { store<std::uint32_t>(tuple_at(page, 3) + 28, 33 << 2 | 2); })},
      {"redirect", "hot_chain", 2, 1,
       on_page(2,
               [](Page& page) {
                 page.set_line_pointer(3, LinePointer::make(LineState::redirect, 5));
               })},
      {"future", "xid_in_future", 2, 1,
       on_stamp([](TupleHeader& header) { header.xmin.value += 5'000'000; })},
      {"hint", "hint_contradicts_log", 2, 1,
       on_stamp([](TupleHeader& header) { header.mask ^= kXminFrozen; })},
      {"multi", "multixact_in_future", 2, 1, on_stamp([](TupleHeader& header) {
         header.xmax = {5000};
         header.mask ^= kXmaxInvalid | kXmaxIsMulti;
       })},
  };
}

std::string toasted(const std::string& name) {
  return fmt::format(R"(
      create table {0}(a int, b text); alter table {0} alter b set storage external;
      insert into {0} select i, repeat(md5(i::text), 248) from generate_series(1, 10) i;
      create index {0}_idx on {0}(a);)",
                     name);
}

std::string toast_file(Cluster& cluster, const std::string& table) {
  return cluster.file_of(cluster.sql(
      fmt::format("select reltoastrelid::regclass from pg_class where relname = '{}'", table)));
}

std::int64_t index_entries(const Session& session, const std::string& table) {
  return index_hits(session, fmt::format("select from {} where a > 0", table));
}

}  // namespace

TEST_CASE("unreadable tuples and pages are given up with their index entries, on request only") {
  Cluster cluster;
  std::map<std::string, std::string> files;
  cluster.start();
  for (const KindOfDamage& kind : kinds()) {
    cluster.sql(thousand_rows(kind.table));
    files[kind.table] = cluster.file_of(kind.table);
  }
  const std::string healthy = cluster.sql(digest_query("flipped"));
  cluster.stop();
  for (const KindOfDamage& kind : kinds()) kind.damage(files[kind.table]);

  Cluster witness = cluster.clone();
  witness.start();
  const Json found = cluster.report({"--check", "-j", "2"}, 3);
  for (const KindOfDamage& kind : kinds()) {
    INFO(kind.table);
    CHECK(answer(witness.connect(), digest_query(kind.table)) != healthy);
    const std::vector<Json> problems = problems_of(found, kind.table);
    REQUIRE(problems.size() == 1);
    CHECK(problems[0]["code"].text() == kind.code);
    CHECK(problems[0]["block"].number() == kind.block);
    CHECK(mentions(problems[0]["advice"].text(), "--discard-damaged"));
  }
  witness.stop();

  const Fingerprint before = cluster.fingerprint();
  const Folder folder;
  CHECK(codes_left(cluster.report({"--repair", "--undo-file", folder / "undo"}, 3)) ==
        codes_left(found));
  CHECK(!path_exists(folder / "undo"));
  const Json planned = cluster.report({"--repair", "--discard-damaged", "--dry-run"});
  CHECK(differences(before, cluster.fingerprint()).empty());

  const Json repaired = repair(cluster, {"--discard-damaged"});
  CHECK(repaired["problems"].dump() == planned["problems"].dump());
  Cluster reader = cluster.clone();
  reader.start();
  for (const KindOfDamage& kind : kinds()) {
    INFO(kind.table);
    const std::vector<Json> problems = problems_of(repaired, kind.table);
    REQUIRE(problems.size() == 1);
    CHECK(problems[0]["discarded"].flag());
    CHECK(mentions(problems[0]["message"].text(), kind.rows_lost == 1 ? "item 3" : "whole page"));
    CHECK(table_in(repaired, kind.table)["indexes"][0]["entries_removed"].number() ==
          kind.rows_lost);
    CHECK(index_entries(reader.connect(), kind.table) == 1000 - kind.rows_lost);
    CHECK(reader.number("select count(*) from " + kind.table + " where b = md5(a::text)") ==
          1000 - kind.rows_lost);
  }
  is_mended(cluster);
}

TEST_CASE("a row goes with its TOAST chunks or its multixact, and a standby replays that",
          "[short]") {
  Cluster cluster;
  cluster.start();
  cluster.sql(toasted("chunk") + toasted("page") + toasted("hint") + thousand_rows("locked") + R"(
      vacuum chunk;
      begin; select from locked where a = 5 for share; savepoint s;
      update locked set a = 1005 where a = 5; commit;)");
  const std::string chunk = toast_file(cluster, "chunk");
  const std::string page = toast_file(cluster, "page");
  const std::string hint = toast_file(cluster, "hint");
  Cluster standby = cluster.standby();
  cluster.stop();
  edit_page(chunk, 4,
            [](Page& edited) { edited.set_line_pointer(2, LinePointer::make(LineState::dead)); });
  scribble(page, 4);
  // This one still counts as a chunk until it is given up.
  edit_header(hint, {{4}, 2}, [](TupleHeader& header) {
    header.mask = (header.mask | kXmaxCommitted) & ~kXmaxInvalid;
    header.xmax = {header.xmin.value + 9'000'000};
  });
  write_file(cluster.path("pg_multixact/members/0000"), std::string(kPageSize, '\0'));

  Cluster witness = cluster.clone();
  witness.start();
  CHECK(mentions(answer(witness.connect(), digest_query("chunk")), "chunk number"));
  CHECK(mentions(answer(witness.connect(), digest_query("page")), "invalid page"));
  CHECK(answer(witness.connect(), "select count(*) from locked") != "1000");
  witness.stop();
  const Json found = cluster.report({"--check"}, 3);
  CHECK(codes_of(problems_of(found, "chunk")) == Codes{"toast_value"});
  CHECK(codes_of(problems_of(found, "page")) == Codes{"toast_value"});
  CHECK(codes_of(problems_of(found, "locked")) == Codes{"multixact_unreadable"});

  repair(cluster, {"--discard-damaged"});
  checks_clean(cluster);
  cluster.start();
  standby.start();
  catch_up(standby, cluster);
  for (Cluster* server : {&cluster, &standby}) {
    for (const std::string table : {"chunk", "page", "hint"}) {
      CHECK(server->sql("select count(*), sum(a) from " + table +
                        " where b = repeat(md5(a::text), 248)") == "9|50");
      CHECK(index_entries(server->connect(), table) == 9);
    }
    CHECK(server->number("select count(*) from locked") == 1000);
  }
  standby.stop();
  cluster.stop();
  is_mended(cluster);
}

TEST_CASE("every loss is listed, although a flood of findings is summarised") {
  Cluster cluster = cluster_with("create table t as select generate_series(1, 20000) a");
  const std::string file = cluster.file_of("t");
  for (std::uint32_t block = 0; block < 80; ++block) scribble(file, block);
  const Json found = cluster.report({"--check"}, 3)["problems"];
  std::int64_t count = 0;
  for (const Json& problem : found.items()) count += problem["count"].number();
  CHECK(count == 80);
  CHECK(found.size() == 20);
  CHECK(mentions(cluster.tool({"--check"}, 3).out, "page_checksum: 80 problems"));
  CHECK(mentions(cluster.tool({"--repair", "--discard-damaged", "--dry-run"}).out,
                 "would be given up"));
  CHECK(repair(cluster, {"--discard-damaged"})["problems"].size() == 80);
}

TEST_CASE("a system catalog loses rows only when it is named") {
  Cluster cluster = cluster_with(thousand_rows("t") + "analyze t");
  cluster.start();
  const std::string descriptions = cluster.file_of("pg_description");
  const std::string statistics = cluster.file_of("pg_statistic");
  // Without its last column, every row of t would seem too long.
  cluster.sql("delete from pg_attribute where attrelid = 't'::regclass and attname = 'b'");
  cluster.stop();
  scribble(descriptions, 1);
  scribble(statistics, 1);

  const Json first = repair(cluster, {"--discard-damaged"}, 3);
  CHECK(first["problems"].find("relation", "pg_catalog.pg_statistic")["discarded"].flag());
  CHECK(mentions(first["problems"].find("relation", "pg_catalog.pg_description")["advice"].text(),
                 "--table"));
  CHECK(codes_of(problems_of(first, "t")) == Codes{"catalog"});
  CHECK(table_in(first)["pages_written"].number() == 0);
  repair(cluster, {"--discard-damaged", "-d", "postgres", "-t", "pg_catalog.pg_description"});
  CHECK(codes_left(cluster.report({"--check"}, 3)) == Codes{"catalog"});
}

}  // namespace pgpvac::test
