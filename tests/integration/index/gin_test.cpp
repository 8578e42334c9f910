#include <fmt/core.h>

#include "index/gin/page.hpp"
#include "index/gin/posting_list.hpp"
#include "index/page_builder.hpp"
#include "index_file.hpp"
#include "workload.hpp"

namespace pgpvac::test {
namespace {

namespace gin = index::gin;

// The key -1 gets a posting tree. Rows past 24000 are pending, and some of them span pages.
const Workload kGinWorkload{
    R"(create {} table t(id int, a int[], b text[]) with (fillfactor = 10);
       insert into t select i, case when i % 97 = 0 then null when i % 89 = 0 then array[]::int[]
                                    else array[-1, i % 300, i] end,
                            array[(i % 7)::text, case when i % 11 > 0 then 'x' end]
       from generate_series(1, 24000) i;
       create index trees on t using gin(a) with (fastupdate = off);
       create index pending on t using gin(b, (a[1:])) with (gin_pending_list_limit = 65536))",
    R"(insert into t select i, array(select generate_series(i, i + case when i % 50 < 3 then 900
                                                                      else 2 end)), array['x']
       from generate_series(24001, 24600) i;
       delete from t where id % 3 = 0 or id between 2000 and 20000 or id between 24200 and 24400
                           or id > 24550)",
    {"a @> '{-1}'", "a && '{5, 299, 3000, 21001}'", "a @> '{}'", "a = '{}'", "a[1:] @> '{24700}'",
     "b @> '{x}'", "b @> '{3}' and b @> '{x}'", "a[1:] @> '{24101, 24900}'"},
    "insert into t select -i, array[-2, i % 5], array['y'] from generate_series(1, 15000) i"};

void server_finds_no_fault(Cluster& cluster) {
  if (server_major() >= 18)
    cluster.sql("select gin_index_check('trees'), gin_index_check('pending')");
}

std::span<const Tid> decoded(Bytes segments, gin::PageLists& lists) {
  while (!segments.empty()) {
    const Bytes segment = gin::first_compressed_list(segments);
    lists.add(segment, gin::ListForm::compressed);
    segments = segments.subspan(segment.size());
  }
  return {lists.tids(0).data(), lists.tid_count()};
}

void uncompress_entry_leaf(PageView page, Page& into) {
  index::PageBuilder builder(page, into);
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const index::IndexTuple tuple(page, offset);
    if (tuple.tid().offset == 0 || tuple.tid().offset == 0xFFFF) {
      builder.add(tuple.bytes());
      continue;
    }
    const std::uint32_t start = tuple.tid().block.value & 0xFFFF;
    const std::size_t size = align_up(start + tuple.tid().offset * kTidSize, kMaxAlign);
    std::byte* const to = builder.allocate(size);
    std::memcpy(to, tuple.bytes().data(), start);
    store_tid(to, {{start}, tuple.tid().offset});
    store(to + kTidSize, static_cast<std::uint16_t>((tuple.info() & 0xE000) | size));
    gin::PageLists lists;
    gin::encode_list(decoded(gin::first_compressed_list(tuple.bytes().subspan(start)), lists),
                     gin::ListForm::plain, to + start);
  }
  builder.finish();
}

void uncompress_posting_leaf(PageView page, Page& into) {
  gin::PageLists lists;
  const std::span<const Tid> tids = decoded(gin::posting_data(page), lists);
  REQUIRE(tids.size() < 1350);
  gin::encode_list(tids, gin::ListForm::plain, into.data() + gin::kPostingDataStart);
  index::store_special(into, gin::Special{index::load_special<gin::Special>(page).right,
                                          static_cast<std::uint16_t>(tids.size()),
                                          gin::flag::kData | gin::flag::kLeaf});
}

// Rewrites an index as PostgreSQL 9.3 would have left it.
void make_ancient(const std::string& path) {
  const std::string file = content_of(path);
  for (BlockNumber block; block.value < file.size() / kPageSize; ++block) {
    const PageView page(text_bytes(file).data() + block.value * kPageSize);
    const gin::Role role = gin::role_of(block, page);
    Page ancient;
    ancient.copy_from(page);
    if (role == gin::Role::posting_leaf) uncompress_posting_leaf(page, ancient);
    if (role == gin::Role::entry_leaf) {
      uncompress_entry_leaf(page, ancient);
    } else if (role != gin::Role::entry_inner) {
      ancient.set_lower(kPageHeaderSize);
    }
    overwrite(path, block.value * kPageSize, as_text(ancient.bytes));
  }
}

}  // namespace

TEST_CASE("GIN: trees and the pending list lose their dead rows", "[short]") {
  Trial trial = vacuum_beside_twin_and_standby(kGinWorkload);
  Cluster& primary = trial.primary;
  server_finds_no_fault(primary);
  CHECK(free_pages(primary, "trees") > 0);
  CHECK(primary.sql(R"(select n_pending_tuples = (select count(*) from t where id > 24000)
                       from gin_metapage_info(get_raw_page('pending', 0)))") == "t");
  CHECK(primary.sql("select reltuples from pg_class where relname = 'trees'") ==
        primary.sql("select count(*) from t"));

  const std::string statistics = R"(select n_total_pages, n_entry_pages, n_data_pages, n_entries
                                    from gin_metapage_info(get_raw_page('trees', 0)))";
  const std::string ours = primary.sql(statistics);
  CHECK(primary.sql("vacuum t; checkpoint;" + statistics) == ours);

  refill(trial, kGinWorkload);
  CHECK(free_pages(primary, "trees") == 0);
  server_finds_no_fault(primary);
}

TEST_CASE("GIN: the server adds to a shortened pending list, and merges it") {
  Cluster cluster = cluster_with(R"(
      create table t(id int, a int[]); create index pending on t using gin(a);
      insert into t select i, array(select generate_series(1, i % 3 * 450)) from generate_series(1, 40) i)");
  for (const char* condition : {"id < 4 or id % 4 = 0 or id > 37", "true"}) {
    cluster.sql(fmt::format("delete from t where {}", condition));
    cluster.tool(kTableT + kThorough);
    const Running server(cluster);
    cluster.sql("insert into t select i, array[-1] from generate_series(100, 700) i");
    indexes_agree(cluster, {"a @> '{1, 800}'", "a @> '{-1}'"});
    entries_match_rows(cluster);
  }
  CHECK(cluster.number("select gin_clean_pending_list('pending')") == 2);
}

TEST_CASE("GIN: a dry run finds no damage in a pending list of more than a thousand pages") {
  Cluster cluster = cluster_with(R"(
      create table t(id int, a int[]);
      create index pending on t using gin(a) with (gin_pending_list_limit = 100000);
      insert into t select i, array(select generate_series(i, i + 99)) from generate_series(1, 6000) i;
      delete from t where id % 2 = 0)");
  REQUIRE(pages_of(cluster.file_of("pending")).size() > 1200);
  const Json report = cluster.report(kTableT + Words{"--dry-run"});
  CHECK(report["problems"].size() == 0);
  CHECK(report["tables"][0]["indexes"][0]["entries_removed"].number() == 3000 * 100);
}

TEST_CASE("GIN: unlogged, in several passes") {
  Workload workload = kGinWorkload;
  workload.changes += R"(; begin;
      insert into t(b) select array[repeat('x', 130)] from generate_series(1, 16000); rollback)";
  CHECK(vacuum_unlogged(workload) > 1);
}

TEST_CASE("GIN: the forms of before PostgreSQL 9.4") {
  // Thinned out first, so that the TIDs fit uncompressed.
  Cluster cluster = cluster_with(R"(
      create table t(id int, a int[]);
      insert into t select i, array[-1, i % 700] from generate_series(1, 35000) i;
      create index old on t using gin(a) with (fastupdate = off);
      delete from t where id % 11 > 0; vacuum t;
      delete from t where id % 3 = 0 or id between 5000 and 28000)",
                                 {.checksums = false});
  make_ancient(cluster.file_of("old"));
  same_as_server(
      cluster, kTableT + kThorough,
      {.probes = {"select * from t where a @> '{-1}'", "select * from t where a @> '{}'"}});
  cluster.start();
  entries_match_rows(cluster);
  CHECK(free_pages(cluster, "old") > 0);
  cluster.sql("insert into t select i, array[-(i % 2), i % 9] from generate_series(1, 30000) i");
  indexes_agree(cluster, {"a @> '{-1}'", "a && '{3, 11, 699}'"});
}

}  // namespace pgpvac::test
