// Real processes, stopped or killed while they write.
#include <fcntl.h>

#include <csignal>

#include "commit/policy.hpp"
#include "format/page.hpp"
#include "integration/faults/victim.hpp"

namespace pgpvac::test {
namespace {

// As a power cut may: the page keeps its old second half.
void tear(const std::string& path, const std::string& old_page) {
  REQUIRE((page_of(path, 0) != old_page));
  overwrite(path, kPageSize / 2, old_page.substr(kPageSize / 2));
}

Cluster killed_midway(const Words& flags = {"-j", "2"}) {
  Cluster cluster = victim();
  run_midway(cluster, flags)->kill();
  return cluster;
}

TEST_CASE("when the leader is killed its workers end, and torn pages are mended both ways",
          "[short]") {
  Cluster cluster = victim();
  std::map<std::string, std::string> old_pages;
  for (const char* table : {"u", "t"})
    old_pages[victim_file(cluster, table)] = page_of(victim_file(cluster, table), 0);
  const std::string last_page = page_of(victim_file(cluster, "slow"), kSlowPages - 1);

  const auto run = run_midway(cluster);
  REQUIRE(run->children().size() == 2);
  run->signal(SIGKILL);
  CHECK(run->wait().exit_code == 128 + SIGKILL);
  CHECK((page_of(victim_file(cluster, "slow"), kSlowPages - 1) == last_page));
  CHECK(cluster.control("Database cluster state") == "in production");
  CHECK(mentions(content_of(cluster.path(commit::kMarkerName)), "Run it again"));

  for (const auto& [path, page] : old_pages) tear(path, page);
  goes_on_both_ways(cluster);
}

TEST_CASE("a rerun and the server both mend a torn page from every kind of compressed image",
          "[short]") {
  for (const std::string& method : wal_compressions(victim())) {
    CAPTURE(method);
    Cluster cluster = victim();
    const std::string old_page = page_of(victim_file(cluster, "t"), 0);
    run_midway(cluster, {"-j", "2", "--wal-compression", method})->kill();
    tear(victim_file(cluster, "t"), old_page);
    goes_on_both_ways(cluster);
  }
}

TEST_CASE("when a worker is killed, the leader shuts the directory down cleanly") {
  Cluster cluster = victim();
  const auto run = run_midway(cluster);
  REQUIRE(run->children().size() == 2);
  ::kill(run->children().front(), SIGKILL);
  const Finished done = run->wait();
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, "perhaps for lack of memory"));
  CHECK(mentions(done.err, "shut down cleanly"));
  stopped_cleanly(cluster);
  goes_on_both_ways(cluster);
}

TEST_CASE("a file that shrinks under its mapping is named, and the other tables are whole") {
  Cluster cluster = victim();
  const std::string slow = victim_file(cluster, "slow");
  const std::string content = content_of(slow);
  const auto run = run_midway(cluster, {"-j", "1"});
  File::open(slow, O_WRONLY).resize(0);
  const Finished done = run->wait();
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, "the file shrank (SIGBUS)"));
  CHECK(mentions(done.err, slow));

  write_file(slow, content);
  goes_on_both_ways(cluster);
}

TEST_CASE("a journal is never applied once a server has run") {
  Cluster cluster = killed_midway();
  const std::string journal = cluster.path(commit::kUnloggedJournalName);
  const std::string stale = content_of(journal);
  REQUIRE(stale.size() > kPageSize);
  cluster.sql("insert into u select -i, i::text from generate_series(1, 3000) i");
  const std::string refilled = rows_of_copy(cluster);

  SECTION("in a directory that is shut down") {
    CHECK(mentions(cluster.tool(kVictimTables).err, "out of date"));
  }
  SECTION("after a crash of that server") {
    cluster.start();
    cluster.stop(Shutdown::immediate);
    refused(cluster, "not shut down cleanly", kVictimTables);
    return;
  }
  SECTION("beside a later run that was interrupted too") {
    Process later = cluster.spawn(kCrawling + Words{"-d", "postgres", "-t", "slow", "--freeze"});
    wait_until([&] { return !later.children().empty() || !later.running(); }, "workers run");
    REQUIRE(later.kill().exit_code == 128 + SIGKILL);
    write_file(journal, stale);
    cluster.tool(kVictimTables);
  }
  CHECK_FALSE(path_exists(journal));
  intact(cluster, refilled);
}

TEST_CASE("a damaged journal is refused, and the server's recovery keeps all else") {
  Cluster cluster = killed_midway();
  overwrite(cluster.path(commit::kUnloggedJournalName), 1000, "damage");
  remove_path(cluster.path("postmaster.pid"));  // which even a refused run replaces
  refused(cluster, "the journal that guards unlogged tables is unusable", kVictimTables);
  intact(cluster, victim_rows_after_recovery());
}

TEST_CASE("an interrupted run without WAL fences the server out until it is forced") {
  Cluster cluster = killed_midway({"--no-wal"});
  CHECK_THROWS(cluster.start());
  CHECK(mentions(cluster.log(), "invalid database cluster state"));
  const std::string marker = content_of(cluster.path(commit::kMarkerName));
  CHECK(mentions(marker, "Make this copy again"));
  refused(cluster, "the server is fenced out", kVictimTables);
  refused(cluster, "the server is fenced out", kVictimTables + Words{"--recover"});

  CHECK(mentions(cluster.tool(kVictimTables + Words{"--force"}).out, "Run --check"));
  stopped_cleanly(cluster);
  intact(cluster, victim_rows());
}

// The limit grows until a run gets far enough, however slow the machine is.
Finished stopped_by_time(const Cluster& cluster) {
  for (int limit = 500;; limit *= 2) {
    Finished done =
        cluster.tool(kVictimTables + Words{"-j", "1", "--json", "--cost-delay", "10",
                                           "--cost-limit", std::to_string(60'000 / limit),
                                           "--time-limit", std::to_string(limit) + "ms"},
                     4);
    if (table_in(Json::parse(done.out), "slow")["pages_written"].number() >= kShortestSkip)
      return done;
  }
}

Finished stopped_by_signal(const Cluster& cluster, int signal) {
  const auto run = run_midway(cluster, {"-j", "1", "--json"});
  run->signal(signal);
  return run->wait();
}

TEST_CASE("a stopped run is shut down cleanly, and a rerun skips its finished pages") {
  const int signal = GENERATE(SIGINT, SIGTERM, 0);
  CAPTURE(signal);
  Cluster cluster = victim();
  const Finished done = signal != 0 ? stopped_by_signal(cluster, signal) : stopped_by_time(cluster);
  CHECK(done.exit_code == 4);
  const Json first = Json::parse(done.out);
  CHECK(first["outcome"].text() == "stopped");
  stopped_cleanly(cluster);

  const std::int64_t finished = table_in(first, "slow")["pages_written"].number();
  const Json second = cluster.report(kVictimTables);
  CHECK(finished >= kShortestSkip);
  CHECK(table_in(second, "slow")["pages_scanned"].number() <= kSlowPages - finished);
  CHECK(table_in(second, "t")["pages_scanned"].number() == 0);
  intact(cluster, victim_rows());
}

}  // namespace
}  // namespace pgpvac::test
