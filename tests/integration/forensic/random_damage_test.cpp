// Random bytes of a table's pages are overwritten, in a cluster without checksums. After a repair
// the server must accept the table, and have every row whose own bytes were spared.
//
// PGPVAC_DAMAGED_PAGES sets how many pages are damaged, and PGPVAC_SEED where.
#include <fmt/core.h>

#include <random>

#include "damage.hpp"

namespace pgpvac::test {
namespace {

// Each page gets frozen and unhinted rows, redirects, chains of several versions, dead pointers,
// aborted updates, locks, multixacts, NULLs and now and then a value that is out of line.
std::string lived_in_table(std::uint32_t pages) {
  return fmt::format(R"(
      create table t(id int, n int, note text, body text) with (fillfactor = 55);
      alter table t alter body set storage external;
      insert into t select i, 0, case when i % 3 <> 0 then md5(i::text) end,
                           repeat('x', case when i % 499 = 0 then 3000 else i % 40 end)
      from generate_series(1, {}) i;
      create index t_id on t(id);
      update t set n = 1 where id % 7 = 0;
      delete from t where id % 23 = 0;
      vacuum (freeze, index_cleanup off) t;
      update t set n = 2 where id % 11 = 0;
      update t set n = 3 where id % 22 = 0;
      begin; update t set n = 4 where id % 13 = 0; rollback;
      update t set id = -id where id % 29 = 0;
      begin; select count(*) from (select from t where id % 17 = 0 for key share) s; savepoint s;
      update t set n = 5 where id % 34 = 0; commit;
      delete from t where id % 19 = 0;)",
                     pages * 56);
}

class Vandal {
 public:
  explicit Vandal(std::uint32_t seed) : random_(seed) {}

  // Returns the offsets whose pointer or tuple was hit.
  std::set<OffsetNumber> damage(Page& page) {
    const Page sound = page;
    std::set<OffsetNumber> hit;
    for (std::size_t left = 1 + below(3); left > 0; --left) {
      const std::size_t place = choose_place(sound.view());
      page.bytes[place] ^= static_cast<std::byte>(below(2) == 0 ? 1 << below(8) : 1 + below(255));
      if (const OffsetNumber owner = owner_of(sound.view(), place); owner != 0) hit.insert(owner);
    }
    return hit;
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  // Most of a page is values, which nothing can check. So the rest gets more than its share.
  std::size_t choose_place(PageView page) {
    const std::size_t kind = below(10);
    if (kind == 0) return below(kPageHeaderSize);
    if (kind <= 3) return kPageHeaderSize + below(page.lower() - kPageHeaderSize);
    const LinePointer pointer =
        page.line_pointer(static_cast<OffsetNumber>(1 + below(page.last_offset())));
    if (kind <= 7 && pointer.state() == LineState::normal)
      return pointer.position() + below(kMinTupleSize);
    return below(kPageSize);
  }

  static OffsetNumber owner_of(PageView page, std::size_t place) {
    if (place >= kPageHeaderSize && place < page.lower())
      return static_cast<OffsetNumber>((place - kPageHeaderSize) / sizeof(LinePointer) + 1);
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      const LinePointer pointer = page.line_pointer(offset);
      if (pointer.state() == LineState::normal && place - pointer.position() < pointer.length())
        return offset;
    }
    return 0;
  }

  std::mt19937 random_;
};

// Returns the TIDs that were hit, a line each.
std::string damage_pages(const std::string& file, std::uint32_t pages, std::uint32_t seed) {
  std::string content = content_of(file);
  REQUIRE(content.size() >= pages * kPageSize);
  Vandal vandal(seed);
  std::string hit;
  for (std::uint32_t block = 0; block < pages; ++block) {
    Page page;
    page.copy_from(PageView(text_bytes(content).data() + block * kPageSize));
    for (const OffsetNumber offset : vandal.damage(page))
      hit += fmt::format("({},{})\n", block, offset);
    content.replace(block * kPageSize, kPageSize, as_text(page.bytes));
  }
  write_file(file, content);
  return hit;
}

std::int64_t count_of(const Json& report, const std::string& code) {
  std::int64_t count = 0;
  for (const Json& problem : report["problems"].items())
    count += problem["code"].text() == code ? problem["count"].number() : 0;
  return count;
}

}  // namespace

TEST_CASE("random damage costs no row but those that it hit") {
  const std::uint32_t pages = number_from_environment("PGPVAC_DAMAGED_PAGES", 600);
  const std::uint32_t seed = number_from_environment("PGPVAC_SEED", 1);
  CAPTURE(pages, seed);
  Cluster cluster = cluster_with(lived_in_table(pages), {.checksums = false});
  const Folder folder;
  Cluster before = cluster.clone();
  before.sql(
      fmt::format("copy (select ctid, id, md5(t::text) from t) to '{}'", folder / "visible"));
  write_file(folder / "hit", damage_pages(cluster.file_of("t"), pages, seed));

  const Json report = Json::parse(
      cluster.spawn({"--repair", "--discard-damaged", "--undo-file", folder / "undo", "--json"})
          .wait()
          .out);
  // Several hits on one page can leave it open which index entries are a row's.
  const std::int64_t unindexed = count_of(report, "index_entry_missing");
  CHECK(codes_left(report) == (unindexed > 0 ? Codes{"index_entry_missing"} : Codes{}));
  CHECK(unindexed <= pages / 200);
  CHECK(table_in(report)["pages_written"].number() > pages / 3);
  checks_clean(cluster);

  cluster.start();
  const Session session = cluster.connect();
  install_inspectors(session);
  session.sql(fmt::format(R"(
      create temp table visible(tid tid, id int, digest text); copy visible from '{}';
      create temp table hit(tid tid); copy hit from '{}';
      create temp table spared as select * from visible where tid not in (table hit);
      create index on spared(tid); analyze spared;
      set statement_timeout = '200s'; set jit = off; vacuum (freeze, disable_page_skipping) t; checkpoint)",
                          folder / "visible", folder / "hit"));
  if (server_major() >= 14)
    CHECK(session.sql("select verify_heapam('t', check_toast => true) limit 9").empty());
  CHECK(session.sql("select pg_check_visible('t') union all select pg_check_frozen('t')").empty());
  session.sql("select bt_index_parent_check('t_id', false, true)");
  CHECK(!mentions(cluster.log(), "WARNING"));

  const Words lost = session.lines(R"(
      select tid from spared where digest is distinct from (select md5(t::text) from t where ctid = tid))");
  CAPTURE(lost);
  CHECK(lost.empty());
  // An index scan believes its entries, so it shows where each of them leads.
  session.sql(R"(
      set enable_seqscan = off; set enable_bitmapscan = off;
      create temp table by_index as
      select key, unnest(array(select ctid from t where id = key)) tid
      from (select distinct id from visible) keys(key);
      reset enable_seqscan)");
  const Words under_other_key =
      session.lines("select tid from by_index join spared using (tid) where key <> id");
  CAPTURE(under_other_key);
  CHECK(under_other_key.empty());
  const std::vector<std::string> not_found =
      session.lines("select tid from spared except select tid from by_index");
  CAPTURE(not_found);
  CHECK(std::ssize(not_found) <= unindexed);
}

}  // namespace pgpvac::test
