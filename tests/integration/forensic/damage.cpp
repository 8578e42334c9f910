#include "damage.hpp"

#include <fmt/core.h>

#include "format/checksum.hpp"

namespace pgpvac::test {

void edit_page(const std::string& file, std::uint32_t block,
               const std::function<void(Page&)>& edit) {
  Page page;
  page.copy_from(PageView(text_bytes(page_of(file, block)).data()));
  edit(page);
  page.set_checksum(page_checksum(page.view(), {block}));
  overwrite(file, block * kPageSize, as_text(page.bytes));
}

std::byte* tuple_at(Page& page, OffsetNumber offset) {
  return page.data() + page.view().line_pointer(offset).position();
}

void edit_header(const std::string& file, Tid tid, const std::function<void(TupleHeader&)>& edit) {
  edit_page(file, tid.block.value, [&](Page& page) {
    std::byte* tuple = tuple_at(page, tid.offset);
    TupleHeader header = TupleHeader::read(tuple);
    edit(header);
    header.write(tuple);
    store(tuple, header.xmin);
  });
}

void scribble(const std::string& file, std::uint32_t block) {
  overwrite(file, block * kPageSize + 6000, "damage");
}

std::string thousand_rows(const std::string& name, const std::string& kind) {
  return fmt::format(R"(
      create {1} table {0}(a int, b text);
      insert into {0} select i, md5(i::text) from generate_series(1, 1000) i;
      create index {0}_idx on {0}(a);)",
                     name, kind);
}

std::string digest_query(const std::string& table) {
  return "select count(*), sum(a), sum(hashtext(b)) from " + table;
}

std::string answer(const Session& session, const std::string& query) {
  const std::string error = session.error_of(query);
  return error.empty() ? session.sql(query) : error;
}

std::vector<Json> problems_of(const Json& report, const std::string& table) {
  std::vector<Json> problems = report["problems"].items();
  std::erase_if(problems, [&](const Json& problem) {
    const std::string relation = problem["relation"].is_null() ? "" : problem["relation"].text();
    return relation != "public." + table && relation != "public." + table + "_idx";
  });
  return problems;
}

Codes codes_of(const std::vector<Json>& problems) {
  Codes codes;
  for (const Json& problem : problems) codes.insert(problem["code"].text());
  return codes;
}

Codes codes_left(const Json& report) {
  std::vector<Json> problems = report["problems"].items();
  std::erase_if(problems, [](const Json& problem) { return problem["repaired"].flag(); });
  return codes_of(problems);
}

Json repair(const Cluster& cluster, const Words& flags, int expected_exit) {
  const Folder folder;
  return cluster.report(Words{"--repair", "--undo-file", folder / "undo"} + flags, expected_exit);
}

void checks_clean(const Cluster& cluster) {
  const Finished check = cluster.spawn({"--check"}).wait();
  INFO(check.out + check.err);
  REQUIRE(check.exit_code == 0);
  CHECK(mentions(check.out, "Found no damage"));
}

void is_mended(Cluster& cluster) {
  checks_clean(cluster);
  stopped_cleanly(cluster);
  const Running server(cluster);
  cluster.sql("vacuum (freeze, disable_page_skipping)");
  sound(cluster);
  CHECK(!mentions(cluster.log(), "WARNING"));
}

}  // namespace pgpvac::test
