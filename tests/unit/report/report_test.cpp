#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "report/json.hpp"
#include "report/progress.hpp"
#include "report/summary.hpp"
#include "report/words.hpp"
#include "support/catch.hpp"

namespace pgpvac::report {
namespace {

constexpr Terminal kFile{};
constexpr Terminal kScreen{.columns = 80, .redraws = true, .unicode = true};

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string render_json(const Report& report) {
  std::string text;
  write_json(report, [&](std::string_view piece) { text += piece; });
  return text;
}

void check_holds(const std::string& text, const std::vector<std::string>& parts) {
  std::size_t at = 0;
  for (const std::string& part : parts) {
    CAPTURE(text, part);
    at = text.find(part, at);
    REQUIRE(at != std::string::npos);
  }
}

std::string summary(const Report& report, const Terminal& terminal = kFile) {
  return render_summary(report, terminal, log::Level::normal);
}

// Table number i has i pages and 10 i dead rows.
Report cluster_of(std::uint32_t tables) {
  Report report{.major = 18,
                .jobs = 2,
                .ages = {2'000'000'000, 12},
                .wal_bytes = 3 << 20,
                .major_name = "18"};
  report.seconds = 1.5;
  for (std::uint64_t i = 1; i <= tables; ++i) {
    TableReport table{.database = "shop", .schema = "public", .name = "t" + std::to_string(i)};
    table.finished = true;
    table.pages = table.pages_scanned = table.pages_written = i;
    table.pages_truncated = 1;
    table.tuples_removed = 10 * i;
    table.tuples_frozen = 500;
    table.bytes_freed = 1024 * i;
    table.indexes = {{.name = "pk", .method = "btree", .cleaned = true, .entries_removed = 7}};
    report.tables.push_back(table);
  }
  return report;
}

TEST_CASE("numbers in words") {
  CHECK(grouped(999) == "999");
  CHECK(grouped(1'000'000) == "1,000,000");
  CHECK(duration(0.042) == "0.04 s");
  CHECK(duration(59.7) == "1 min 0 s");
  CHECK(duration(7800) == "2 h 10 min");
}

TEST_CASE("the summary answers what happened and what to do") {
  Report report = cluster_of(2);
  report.blockers = {{"prepared_transaction", "p", "shop", 12, "ROLLBACK PREPARED 'p';"}};
  CHECK(summary(report) == R"(Vacuumed 2 tables in 1.5 s.

  Removed     30 dead rows and 14 index entries
  Frozen      1,000 rows
  Freed       3.0 kB inside pages; 16 kB given back to the file system
  Oldest XID  age 2,000,000,000 before, 12 now
  Scanned     24 kB of 24 kB, with 2 workers, on PostgreSQL 18
  Written     24 kB of pages and 3.0 MB of WAL

  TABLE        SIZE  REMOVED  FROZEN   FREED  XID AGE
  public.t2   16 kB       20     500  2.0 kB        0
  public.t1  8.0 kB       10     500  1.0 kB        0

Holding the horizon back
  prepared transaction p, age 12, in database shop
    ROLLBACK PREPARED 'p';

Next: start the server, then refresh its statistics: vacuumdb -a --analyze-only
)");
  CHECK(render_summary(report, kFile, log::Level::quiet).empty());
  check_holds(render_summary(report, kFile, log::Level::verbose),
              {"shop.public.t1", "Phases", "pk (btree", "7 entries removed", "shop.public.t2"});

  report.ages.xid_after = 1'999'999'999;
  check_holds(summary(report), {"wraparound is still near", "remove what holds"});
  report.outcome = Outcome::stopped;
  report.tables[1].finished = false;
  check_holds(summary(report), {"Stopped early. Vacuumed 1 of 2 tables", "run again"});
}

TEST_CASE("a whole cluster fits one screen, however narrow") {
  Report report = cluster_of(10'000);
  report.tables.back().name = "表表表表表表表表表表表表表表表表表表表表表";
  report.blockers = {{"replication_slot", "s", "", 12, "SELECT 1;"}};
  report.dry_run = GENERATE(false, true);
  CHECK(lines_of(summary(report, kScreen)).size() <= 23);
  check_holds(summary(report, kScreen), {"表表", "public.t9999", "more tables; -v lists them"});
  for (const std::size_t columns : {32, 40, 60, 80}) {
    const Terminal narrow{.columns = columns, .unicode = true};
    for (const std::string& line : lines_of(summary(report, narrow))) {
      CAPTURE(line);
      CHECK(narrow.width(line) <= columns);
    }
  }
  CHECK(kScreen.width("表é") == 3);
  CHECK(kFile.shorten("éééé", 6) == "...é");
  CHECK_FALSE(summary(report, {.columns = 1}).empty());
}

TEST_CASE("the plan puts the worst first and shows where their pages lie") {
  Report report = cluster_of(3);
  report.dry_run = true;
  report.space_needed_bytes = 5 << 20;
  report.estimated_seconds = 125;
  report.tables[0].xid_age_before = 2'000'000'000;
  report.tables[0].slices = {{10, 0, 0}, {10, 0, 1}, {10, 1, 10}, {10, 9, 10}};
  report.tables[2].slices.assign(64, {1, 0, 0});
  report.tables[2].slices.back() = {1, 1, 1};
  check_holds(summary(report),
              {"nothing changed", "5.0 MB of free disk space and roughly 2 min 5 s",
               "public.t1  ........--------++++++++########",
               "public.t3  ...............................#", "public.t2", "without --dry-run"});
  check_holds(summary(report, kScreen), {"·····░░░░░▄▄▄▄▄█████"});
}

TEST_CASE("a dry run that ends in a refusal shows its plan, and each disk's free space") {
  Report report = cluster_of(1);
  report.dry_run = true;
  report.outcome = Outcome::refused;
  report.failure = {"too little disk space", "/wal", "Free some."};
  report.disks = {{"/data", 1 << 20, 3 << 20}, {"/wal", 5 << 20, 2 << 20}};
  check_holds(summary(report), {"A real run would be refused", "Oldest XID",
                                "2.0 MB at /wal, which needs 5.0 MB", "public.t1"});
  check_holds(render_json(report),
              {R"({"path":"/wal","needed_bytes":5242880,"free_bytes":2097152})"});
}

TEST_CASE("floods of problems are summarised") {
  Report report = cluster_of(1);
  report.mode = Mode::check;
  CHECK(summary(report) == "Checked 1 table in 1.5 s. Found no damage.\n");
  report.outcome = Outcome::partial;
  report.problems = {{"visibility_map", "shop", "public.u", {}, {}, "wrong", "Unseen.", 40, true}};
  for (std::uint32_t block = 0; block < 5000; ++block) {
    report.problems.push_back({"page_checksum", "shop", "public.t", block, 2, "bad", "Restore."});
  }
  report.mode = Mode::repair;
  CHECK(lines_of(summary(report)).size() <= 23);
  check_holds(summary(report), {"Repaired 40 of 5,040 problems", "page_checksum: 5,000 problems",
                                "shop.public.t, block 0, item 2: bad", "4,995 more places",
                                "Restore.", "visibility_map: 40 problems, repaired", "Next:"});
  check_holds(render_summary(report, kFile, log::Level::quiet), {"page_checksum"});
  check_holds(render_summary(report, kFile, log::Level::verbose), {"block 4999"});
}

TEST_CASE("names stay text") {
  const std::string name = "a\033[2J\n\xff\"";
  Report report = cluster_of(2);
  report.dry_run = GENERATE(false, true);
  report.tables[0].name = report.tables[0].indexes[0].name = name;
  report.tables[1].name = "é\n";
  report.blockers = {{name, name, name, 1, name}};
  report.problems = {{name, name, name, {}, {}, name, name}};
  report.notes = {name};
  for (const std::string& text :
       {summary(report), render_summary(report, kFile, log::Level::verbose),
        render_failure({name, name, name}, kFile),
        ProgressDisplay().update({.table = name, .phase = name}, 1, kFile)}) {
    CHECK(text.find_first_of("\033\xff") == std::string::npos);
    check_holds(text, {R"(a\x1b[2J\x0a\xff")"});
  }
  check_holds(render_json(report), {R"("name":"a\\x1b[2J\\x0a\\xff\"")", R"("name":"\u00e9\n")",
                                    R"("block":null,"offset":null)"});
}

TEST_CASE("JSON of any length comes whole and in order") {
  const std::size_t length = GENERATE(1, 7, 1000, 65'535, 70'000);
  Report report;
  std::string wanted;
  while (wanted.size() < 200'000) {
    const auto letter = static_cast<char>('a' + report.notes.size() % 26);
    wanted += (wanted.empty() ? "\"" : ",\"") + report.notes.emplace_back(length, letter) + '"';
  }
  const std::string text = render_json(report);
  CHECK(text.starts_with(R"({"schema":1,)"));
  CHECK(text.ends_with(R"("notes":[)" + wanted +
                       "],\n\"tables\":[],\n\"blockers\":[],\n\"orphans\":[],\n"
                       "\"follow_ups\":[],\n\"problems\":[]}\n"));
}

TEST_CASE("each item of the JSON has its own line, and nothing of the one before") {
  Report report;
  report.tables = {{.name = "a", .seconds = {.scan = 0.1234567}, .indexes = {{"i"}, {"j"}}},
                   {.name = "b"}};
  report.problems = {{.code = "c", .block = 7}, {.code = "d"}};
  const std::vector<std::string> lines = lines_of(render_json(report));
  REQUIRE(lines.size() == 10);
  check_holds(lines[2], {R"("name":"a")", R"("scan":0.123457,)", R"({"name":"j")"});
  check_holds(lines[3], {R"("name":"b")", R"("indexes":[]})"});
  check_holds(lines[8], {R"("block":7,)"});
  check_holds(lines[9], {R"("block":null,)"});
}

TEST_CASE("an export shows its losses first, and ends with a command to paste") {
  const Report report{.outcome = Outcome::partial,
                      .mode = Mode::export_rows,
                      .data_directory = "/data",
                      .tables = {{.schema = "s",
                                  .name = "large",
                                  .finished = true,
                                  .tuples_exported = 2000,
                                  .bytes_exported = 9000},
                                 {.schema = "s",
                                  .name = "hit",
                                  .finished = true,
                                  .tuples_exported = 5,
                                  .tuples_guessed = 3,
                                  .tuples_lost = 1,
                                  .pages_lost = 2}},
                      .problems = {{.code = "c", .advice = "Fill it in and run: a command"}},
                      .export_directory = "/it's here",
                      .export_scripts = {"shop.sql"}};
  const std::string text = summary(report);
  check_holds(text, {"Exported 2,005 rows of 2 tables", "In doubt    3 rows",
                     "Lost        1 row and 2 pages", "and run:\n    a command\n"});
  CHECK(text.find("s.hit") < text.find("s.large"));
  CHECK(text.ends_with(R"(  cd '/it'\''s here' && psql -X -d DATABASE -f shop.sql)"
                       "\n"));
}

TEST_CASE("a refusal prints only its failure") {
  const Report report{.outcome = Outcome::refused, .failure = Failure{"why", "", "Do this."}};
  CHECK(summary(report).empty());
  CHECK(render_failure(*report.failure, kFile) ==
        "pgpvac-offline: error: why\npgpvac-offline: next: Do this.\n");
  check_holds(render_json(report),
              {R"({"schema":1,"outcome":"refused")",
               R"("error":{"cause":"why","place":"","next_step":"Do this."})", R"("tables":[])"});
}

TEST_CASE("progress waits, then gives share, rate and time left") {
  ProgressDisplay display;
  Progress progress{"shop.public.t", "scan", 0, 1280, 1, 4, 1280, 5120};
  CHECK(display.update(progress, 0, kFile).empty());
  progress.phase_pages_done += 128;
  progress.run_pages_done += 128;
  CHECK(display.update(progress, 1, kFile) ==
        "pgpvac-offline: progress: shop.public.t (1 of 4 done): scan, 10%, 1.0 MB/s, 9.0 s left; "
        "whole run, 1.0 s, 27%, 1.0 MB/s, 29 s left\n");
  CHECK(display.update(progress, 1.5, kFile).empty());
  progress.phase = "indexes";
  check_holds(display.update(progress, 2, kFile), {"indexes, 10%; "});
}

TEST_CASE("the live display never reaches the terminal's edge") {
  const Progress progress{std::string(90, 'x') + "表.public.t", "a very long phase name", 99, 10};
  for (std::size_t columns = 1; columns < 140; ++columns) {
    const Terminal terminal{.columns = columns, .redraws = true, .unicode = columns % 2 == 0};
    const auto lines = lines_of(ProgressDisplay().update(progress, 100'000, terminal));
    REQUIRE(lines.size() == 3);
    for (const std::string& line : lines) {
      const std::string shown = line.substr(0, line.find('\033')).substr(line[0] == '\r' ? 1 : 0);
      CHECK(terminal.width(shown) < columns);
    }
  }
}

TEST_CASE("a terminal's abilities follow the environment") {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  const winsize size{.ws_row = 24, .ws_col = 57};
  REQUIRE(ioctl(terminal, TIOCSWINSZ, &size) == 0);
  const auto abilities = [](int descriptor, const char* term, const char* no_color,
                            const char* locale) {
    setenv("TERM", term, 1);
    setenv("NO_COLOR", no_color, 1);
    setenv("LC_ALL", locale, 1);
    const Terminal found = Terminal::of(descriptor);
    return std::to_string(found.columns) + (found.redraws ? " redraws" : "") +
           (found.colour ? " colour" : "") + (found.unicode ? " unicode" : "");
  };
  CHECK(abilities(terminal, "xterm", "", "de_DE.utf8") == "57 redraws colour unicode");
  CHECK(abilities(terminal, "xterm", "1", "C") == "57 redraws");
  CHECK(abilities(terminal, "dumb", "", "C.UTF-8") == "57");
  close(terminal);
  CHECK(abilities(terminal, "xterm", "", "C") == "0");
}

}  // namespace
}  // namespace pgpvac::report
