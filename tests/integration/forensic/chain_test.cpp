// Damage to what leads to a row, while the row itself is whole.
#include <fmt/core.h>

#include "damage.hpp"

namespace pgpvac::test {
namespace {

using namespace infomask;

// Item 1 redirects to 11. Item 2 is the first of three versions, and the others are 12 and 13.
// Item 3 is followed by 14.
std::string chains(const std::string& name, const std::string& method = "btree") {
  return fmt::format(R"(
      create table {0}(a int, b text); insert into {0} select i, 'old' from generate_series(1, 10) i;
      create index {0}_idx on {0} using {1}(a);
      update {0} set b = 'new' where a = 1; vacuum {0};
      update {0} set b = 'mid' where a = 2; update {0} set b = 'new' where a = 2;
      update {0} set b = 'new' where a = 3;)",
                     name, method);
}

const std::string kRowsOfAllTables = "1new 2new 3new 4old 5old 6old 7old 8old 9old 10old";

std::string rows_by_index(Cluster& cluster, const std::string& table) {
  return cluster.sql(fmt::format(R"(
      set enable_seqscan = off; set enable_bitmapscan = off;
      select string_agg((select a || b from {} where a = key), ' ') from generate_series(1, 10) key)",
                                 table));
}

using Edits = std::map<std::string, std::function<void(Page&)>>;

Cluster with_damaged_chains(const Edits& edits) {
  Cluster cluster;
  cluster.start();
  std::map<std::string, std::string> files;
  for (const auto& [table, edit] : edits) {
    cluster.sql(chains(table, table.starts_with("hash") ? "hash" : "btree"));
    files[table] = cluster.file_of(table);
  }
  cluster.stop();
  for (const auto& [table, edit] : edits) edit_page(files[table], 0, edit);
  return cluster;
}

void spoil(Page& page, OffsetNumber offset) {
  tuple_at(page, offset)[22] = std::byte{0xF8};
}

void set_header(Page& page, OffsetNumber offset, const std::function<void(TupleHeader&)>& edit) {
  TupleHeader header = TupleHeader::read(tuple_at(page, offset));
  edit(header);
  header.write(tuple_at(page, offset));
}

}  // namespace

TEST_CASE("a plain repair mends what leads to a row, and its lock") {
  const Edits edits{
      {"length",
       [](Page& page) {
         page.set_line_pointer(1, LinePointer::make(LineState::redirect, 11, 32));
       }},
      {"rootless",
       [](Page& page) { page.set_line_pointer(2, LinePointer::make(LineState::dead)); }},
      {"unused", [](Page& page) { page.set_line_pointer(1, {}); }},
      {"crossed",
       [](Page& page) { page.set_line_pointer(1, LinePointer::make(LineState::redirect, 14)); }},
      {"ctid",
       [](Page& page) {
         store_tid(tuple_at(page, 12) + 12, {{0}, 200});
       }},
      {"flag",
       [](Page& page) {
         set_header(page, 14, [](TupleHeader& header) { header.mask2 ^= infomask2::kHeapOnly; });
       }},
      {"ahead", [](Page& page) { page.set_lsn({std::uint64_t{1} << 40}); }},
      {"locked", [](Page& page) {
         set_header(page, 5, [](TupleHeader& header) {
           header.xmax = {800'000'000};
           header.mask = (header.mask & ~kXmaxBits) | kXmaxIsMulti | kLockOnly | kKeyShareLock;
         });
       }}};
  Cluster cluster = with_damaged_chains(edits);
  const Json found = cluster.report({"--check"}, 3);
  for (const auto& [table, edit] : edits) {
    INFO(table);
    CHECK(mentions(problems_of(found, table).at(0)["advice"].text(), "without losing a row"));
  }
  repair(cluster);
  Cluster reader = cluster.clone();
  reader.start();
  sound(reader);
  for (const auto& [table, edit] : edits) {
    INFO(table);
    CHECK(rows_by_index(reader, table) == kRowsOfAllTables);
  }
  is_mended(cluster);
}

TEST_CASE("giving up an old version or a page's header keeps the current rows") {
  const Edits edits{
      {"first", [](Page& page) { spoil(page, 2); }},
      {"middle", [](Page& page) { spoil(page, 12); }},
      {"two", [](Page& page) { spoil(page, 2), spoil(page, 3); }},
      {"hashed", [](Page& page) { spoil(page, 3); }},
      {"astray",
       [](Page& page) { page.set_line_pointer(1, LinePointer::make(LineState::redirect, 99)); }},
      {"lower", [](Page& page) { page.set_lower(kPageHeaderSize + 8); }},
      {"upper", [](Page& page) { page.set_upper(kPageSize - 80); }},
      {"blank", [](Page& page) { std::fill_n(page.data() + 10, 14, std::byte{0}); }}};
  Cluster cluster = with_damaged_chains(edits);
  repair(cluster, {"--discard-damaged"});
  is_mended(cluster);
  cluster.start();
  for (const auto& [table, edit] : edits) {
    INFO(table);
    CHECK(rows_by_index(cluster, table) == kRowsOfAllTables);
  }
}

TEST_CASE("a row whose index entries cannot be told is kept, with advice that works") {
  // A hash index does not hold its keys, so either root may be either row's.
  Cluster cluster =
      with_damaged_chains({{"hashed", [](Page& page) { spoil(page, 2), spoil(page, 3); }}});
  const Json report = repair(cluster, {"--discard-damaged"}, 3);
  CHECK(codes_left(report) == Codes{"index_entry_missing"});
  const std::string advice =
      report["problems"].find("code", "index_entry_missing")["advice"].text();
  cluster.sql(advice.substr(advice.find("REINDEX")));
  CHECK(rows_by_index(cluster, "hashed") == kRowsOfAllTables);
  is_mended(cluster);
}

}  // namespace pgpvac::test
