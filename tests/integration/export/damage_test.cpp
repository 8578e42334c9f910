// Rows from damaged pages and files, and from those that a repair gives up.
#include "exported.hpp"

namespace pgpvac::test {
namespace {

// A page holds 226 rows of one integer. Each takes 32 bytes, from the end of the page down.
constexpr int kRowsInPage = 226;
const std::string kSixPages =
    "create table t as select generate_series(1, 226 * 6) as id; vacuum freeze t";

std::uint64_t place_of_row(int block, int offset) {
  return (block + 1) * kPageBytes - std::uint64_t{32} * offset;
}

Words sorted_lines(const std::string& text) {
  Words lines;
  for (std::size_t at = 0; at < text.size(); at += lines.back().size() + 1)
    lines.push_back(text.substr(at, text.find('\n', at) - at));
  std::ranges::sort(lines);
  return lines;
}

}  // namespace

TEST_CASE("a damaged page loses only the rows that are hit") {
  Cluster cluster = cluster_with(kSixPages);
  const std::string file = cluster.file_of("t");
  overwrite(file, place_of_row(1, 5), std::string(32, '\xFF'));
  overwrite(file, 2 * kPageBytes, std::string(512, '\0'));  // the header and 122 line pointers
  overwrite(file, 3 * kPageBytes, std::string(kPageBytes, '\0'));
  output_of({"truncate", "-s", std::to_string(5 * kPageBytes), file});

  const std::string out = cluster.folder("out");
  const Json report = cluster.report({"--export", out}, 3);
  CHECK(sorted_lines(rows_file(out)) ==
        sorted_lines(numbered_lines(1, kRowsInPage + 4) +
                     numbered_lines(kRowsInPage + 6, 3 * kRowsInPage) +
                     numbered_lines(4 * kRowsInPage + 1, 5 * kRowsInPage)));
  const Json table = table_in(report);
  CHECK(table["tuples_lost"].number() == 1);
  CHECK(table["pages_lost"].number() == 2);
  CHECK(table["tuples_guessed"].number() == 2 * kRowsInPage - 1);
  CHECK(problem_codes(report) == Words{"page_checksum", "page_header", "pages_lost"});
  CHECK(side_file(out).starts_with("227\t(1,1)\t"));
  CHECK(occurrences(side_file(out), "no line pointer leads") == 122);
}

TEST_CASE("segments after a missing one are read, and a later one can be read alone") {
  Cluster cluster = cluster_with(kSixPages, {.checksums = false});
  const std::string file = cluster.file_of("t");
  const std::string pages = content_of(file);
  write_file(file, pages.substr(0, kPageBytes));
  write_file(file + ".2", pages.substr(kPageBytes));

  const std::string out = cluster.folder("out");
  const Json report = cluster.report({"--export", out}, 3);
  CHECK(rows_file(out) == numbered_lines(1, 6 * kRowsInPage));
  CHECK(problem_codes(report) == Words{"segment_size"});
  CHECK(table_in(report)["pages_lost"].number() == 2 * 131072 - 1);

  const Words alone{tool_path(), "--columns", "id int", "--export", out, "--file"};
  CHECK(attempt({alone + Words{file}}).exit_code == 3);
  CHECK(content_of(out + "/16384.copy") == rows_file(out));
  output_of(alone + Words{file + ".2"});
  CHECK(content_of(out + "/16384.2.copy") == numbered_lines(kRowsInPage + 1, 6 * kRowsInPage));
}

TEST_CASE("a file that may not be read is one problem, and the other tables are exported") {
  Cluster cluster = cluster_with(kSixPages + "; create table u as select 1 as id");
  output_of({"chmod", "0", cluster.file_of("t")});
  const std::string out = cluster.folder("out");
  const Json report = cluster.report({"--export", out}, 3);
  CHECK(report["problems"].texts("code") == Words{"permissions"});
  CHECK(table_in(report)["pages_lost"].number() == 6);
  CHECK(rows_file(out, "u") == "1\n");
}

TEST_CASE("a repair first salvages the rows that it gives up, with their sound columns") {
  Cluster cluster = cluster_with(kSixPages + R"sql(;
    create table u(id int, body text);
    alter table u alter body set storage external;
    insert into u values (1, repeat('x', 9000)), (2, 'short'), (3, 'short');
    create table sound as select 1 as id; delete from sound;)sql");
  write_file(cluster.file_of(cluster.sql("select reltoastrelid::regclass from pg_class where "
                                         "relname = 'u'")),
             std::string(2 * kPageBytes, '\0'));
  overwrite(cluster.file_of("t"), kPageBytes + 940, "x");  // in the free space

  const std::string out = cluster.folder("out");
  const Finished done = cluster
                            .spawn({"--repair", "--discard-damaged", "--undo-file", out + "/undo",
                                    "--salvage", out, "--json"})
                            .wait();
  CHECK(table_in(Json::parse(done.out))["tuples_salvaged"].number() == kRowsInPage);
  CHECK(rows_file(out) == numbered_lines(kRowsInPage + 1, 2 * kRowsInPage));
  CHECK(occurrences(side_file(out), "given_up") == kRowsInPage);
  CHECK(rows_file(out, "u") == "1\t\\N\n");
  CHECK(!path_exists(out + "/postgres.public.sound.copy"));
  CHECK(cluster.number("select count(*) from t") == 5 * kRowsInPage);
  CHECK(cluster.sql("select id from u") == "2\n3");
}

TEST_CASE("a salvage says when rows were pruned, and --deep brings them back", "[short]") {
  Cluster cluster = cluster_with(R"sql(
    create table t(id int primary key, body text);
    alter table t alter body set storage external;
    insert into t select i, case when i = 1 then repeat('x', 9000) end from generate_series(1, 678) i;
    checkpoint; delete from t where id <= 600; select txid_current(); select count(*) from t;)sql");
  const std::string out = cluster.folder("out");
  const Json plain = cluster.report(kTableT + Words{"--dry-run", "--salvage", out + "/plain"}, 3);
  CHECK(problem_codes(plain) == Words{"rows_pruned"});
  CHECK(table_in(plain)["tuples_pruned"].number() + table_in(plain)["tuples_salvaged"].number() ==
        600);
  // Nothing suggests that this run is after these rows.
  CHECK(mentions(cluster.tool({"--dry-run", "--salvage", out + "/all"}).out, "--deep"));

  const Json deep =
      table_in(cluster.report(kTableT + Words{"--dry-run", "--salvage", out, "--deep"}));
  CHECK(deep["tuples_salvaged"].number() == 600);
  CHECK(deep["tuples_recovered"].number() == table_in(plain)["tuples_pruned"].number());
  CHECK(occurrences(side_file(out), "\n") == 600);
  CHECK(occurrences(side_file(out), R"("mark": "deep")") == deep["tuples_recovered"].number());
  CHECK(mentions(rows_file(out), "1\t" + std::string(9000, 'x') + '\n'));
}

}  // namespace pgpvac::test
