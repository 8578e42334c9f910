// Which tables --full takes, which it must leave, and what the reports say about that.
#include <fmt/core.h>

#include "format/checksum.hpp"
#include "format/heap_tuple.hpp"
#include "support/unknown_method.hpp"
#include "twin.hpp"

namespace pgpvac::test {
namespace {

// Half of its rows are dead, or else a 50th.
std::string table_with_dead_rows(const std::string& name, int dead_one_in = 2) {
  return fmt::format(R"(
      create table {0}(a int primary key, b text);
      insert into {0} select i, md5(i::text) from generate_series(1, 10000) i;
      delete from {0} where a % {1} = 0;)",
                     name, dead_one_in);
}

// The page keeps a right checksum.
void change_page(const std::string& file, std::uint32_t block,
                 const std::function<void(Page&)>& edit) {
  Page page;
  std::ranges::copy(text_bytes(page_of(file, block)), page.bytes.begin());
  edit(page);
  if (!page.view().is_new()) page.set_checksum(page_checksum(page.view(), {block}));
  overwrite(file, block * kPageSize, as_text(page.bytes));
}

}  // namespace

TEST_CASE("a dry run predicts what --full gives back, and a plain vacuum names the flag") {
  Cluster cluster = cluster_with(bloated(60000) + table_with_dead_rows("lean", 50));
  const Fingerprint before = cluster.fingerprint();
  const Json plain = cluster.report({"-d", "postgres", "--dry-run"});
  const Json planned = cluster.report({"-d", "postgres", "--full", "--dry-run"});
  CHECK(mentions(cluster.tool(kTableT + Words{"--dry-run"}).out, "With --full"));
  CHECK(differences(before, cluster.fingerprint()).empty());
  CHECK(mentions(cluster.clone().tool(kTableT).out, "--full gives it back"));

  const std::string undo_file = cluster.folder("undo") + "/file";
  const Json done = cluster.report({"-d", "postgres", "--full", "--undo-file", undo_file});
  const std::int64_t returned = table_in(done)["bytes_returned"].number();
  CHECK(returned > 3'000'000);
  CHECK(table_in(plain)["bytes_reclaimable"].number() == returned);
  CHECK(table_in(planned)["bytes_reclaimable"].number() == returned);

  const Json lean = table_in(done, "lean");
  CHECK_FALSE(lean["rewritten"].flag());
  CHECK(lean["tuples_removed"].number() == 200);
  CHECK(table_in(plain, "lean")["bytes_reclaimable"].number() == 0);

  // One undo file covers the rewrite and the vacuum of the other tables.
  cluster.tool({"--undo", undo_file});
  CHECK(differences(before, cluster.fingerprint()).empty());
}

TEST_CASE("a table that cannot be rewritten is named with the SQL, and gets a plain vacuum") {
  Cluster cluster = cluster_with(table_with_dead_rows("t") + table_with_dead_rows("\"Strange\"") +
                                 table_with_dead_rows("read") + table_with_dead_rows("granted") +
                                 unknown_method() + R"(
      create index on "Strange" using stranger(a);
      begin; select count(*) from read; prepare transaction 'reader';
      begin; select from pg_class where relname = 'granted' for update; prepare transaction 'granter';)");
  const Json report = cluster.report({"-d", "postgres", "--full", "--schema", "public"}, 3);
  CHECK(table_in(report)["rewritten"].flag());
  for (const auto& [name, reason] :
       Settings{{"Strange", "stranger"}, {"read", "\"reader\""}, {"granted", "row in pg_class"}}) {
    CAPTURE(name);
    const Json problem = report["problems"].find("relation", "public." + name);
    CHECK(problem["code"].text() == "rewrite_skipped");
    CHECK(mentions(problem["message"].text(), reason));
    CHECK(mentions(problem["advice"].text(), fmt::format(R"(VACUUM (FULL) "public"."{}";)", name)));
    CHECK_FALSE(table_in(report, name)["rewritten"].flag());
    CHECK(table_in(report, name)["finished"].flag());
  }
  cluster.sql("commit prepared 'reader'; commit prepared 'granter'");
  sound(cluster);
}

TEST_CASE("a damaged table keeps its files as they are, and the others go on") {
  using Harm = std::function<void(const std::string& heap, const std::string& index)>;
  const std::vector<std::tuple<std::string, std::string, Harm>> cases{
      {"torn", "page_checksum",
       [](auto& heap, auto&) { overwrite(heap, 3 * kPageSize + 5000, "xx"); }},
      {"torn_index", "page_checksum",
       [](auto&, auto& index) { overwrite(index, 5 * kPageSize + 5000, "xx"); }},
      {"zeroed", "index_entry_dangling",
       [](auto& heap, auto&) { change_page(heap, 3, [](Page& page) { page = {}; }); }},
      {"undecided", "xid_in_future",
       [](auto& heap, auto&) {
         change_page(heap, 3, [](Page& page) {
           store(page.data() + page.view().line_pointer(1).position(), Xid{1'000'000});
         });
       }},
      {"cut_short", "tuple_data",
       [](auto& heap, auto&) {
         change_page(heap, 3, [](Page& page) {
           const LinePointer first = page.view().line_pointer(1);
           page.set_line_pointer(
               1, LinePointer::make(first.state(), first.position(), first.length() - 16));
         });
       }},
      {"unindexed", "index_entry_count", [](auto&, auto& index) {
         change_page(index, 5, [](Page& page) { page.set_lower(page.view().lower() - 40); });
       }}};
  std::string script = table_with_dead_rows("t");
  for (const auto& [name, code, harm] : cases) script += table_with_dead_rows(name);
  Cluster cluster = cluster_with(script);
  Words files;
  cluster.start();
  for (const auto& [name, code, harm] : cases)
    files = files + Words{cluster.file_of(name), cluster.file_of(name + "_pkey")};
  cluster.stop();
  for (std::size_t i = 0; i < cases.size(); ++i)
    std::get<Harm>(cases[i])(files[2 * i], files[2 * i + 1]);
  const auto contents = [&] {
    std::string bytes;
    for (const std::string& file : files) bytes += content_of(file);
    return std::hash<std::string>()(bytes);
  };
  const std::size_t before = contents();
  const std::size_t file_count = list_directory(parent_path(files[0])).size();

  // Without --min-bloat 0 the damage shows when the tables are measured, and with it on the way.
  for (const Words& flags : {Words{}, Words{"--min-bloat", "0"}}) {
    const Json report =
        cluster.report(Words{"-d", "postgres", "--schema", "public", "--full"} + flags, 3);
    CHECK(table_in(report)["rewritten"].flag());
    const Words codes = report["problems"].texts("code");
    const Words relations = report["problems"].texts("relation");
    for (const auto& [name, code, harm] : cases) {
      CAPTURE(name, codes, relations);
      CHECK_FALSE(table_in(report, name)["finished"].flag());
      const auto at =
          std::ranges::find_if(relations, [&, &name = name](const std::string& relation) {
            return relation == "public." + name || relation == "public." + name + "_pkey";
          });
      REQUIRE(at != relations.end());
      CHECK(codes[at - relations.begin()] == code);
    }
    CHECK(contents() == before);
    // The one rewritten table has gained a visibility map.
    CHECK(list_directory(parent_path(files[0])).size() <= file_count + 1);
  }
}

TEST_CASE("a table is not rewritten if a row's TOAST chunks look dead, or its BRIN is damaged") {
  Cluster cluster = cluster_with(fmt::format(R"(
      create table t(a int, b text); insert into t select i, {} from generate_series(1, 20) i;
      create table orphaned as table t; create table ranged as select a from t;
      create index ranges on ranged using brin(a);)",
                                             noise(150)));
  const std::string toast =
      cluster.sql("select reltoastrelid::regclass from pg_class where relname = 't'");
  const Words files{cluster.file_of(toast), cluster.file_of("orphaned"), cluster.file_of("ranges")};
  const auto delete_first_tuple = [](Page& page) {
    std::byte* const tuple = page.data() + page.view().line_pointer(1).position();
    TupleHeader header = TupleHeader::read(tuple);
    header.xmax = header.xmin;
    header.mask &= ~infomask::kXmaxInvalid;
    header.write(tuple);
  };
  change_page(files[0], 0, delete_first_tuple);
  change_page(files[1], 0, delete_first_tuple);  // its chunks belong to no row, which is harmless
  overwrite(files[2], 2 * kPageSize + 5000, "xx");
  const std::string before = row_contents(cluster);

  const Json report = cluster.report(kFullT + Words{"-t", "orphaned", "-t", "ranged"}, 3);
  CHECK(report["problems"].find("relation", "public.t")["code"].text() == "toast_value");
  CHECK(report["problems"].find("relation", "public.ranges")["code"].text() == "page_checksum");
  CHECK(table_in(report, "orphaned")["rewritten"].flag());
  CHECK(row_contents(cluster) == before);
}

TEST_CASE("--salvage exports the dead rows before a rewrite removes them") {
  const Cluster cluster = cluster_with(table_with_dead_rows("t"));
  const std::string folder = cluster.folder("salvaged");
  const Json table = table_in(cluster.report(kFullT + Words{"--salvage", folder}));
  CHECK(table["rewritten"].flag());
  CHECK(table["tuples_salvaged"].number() == 5000);
  CHECK(std::ranges::count(content_of(folder + "/postgres.public.t.copy"), '\n') == 5000);
}

}  // namespace pgpvac::test
