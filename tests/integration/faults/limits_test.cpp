// Runs under ulimit. A run that failed after marking pg_control would cost the unlogged table u its
// rows at the server's next start.
#include <fmt/core.h>

#include <csignal>

#include "integration/faults/victim.hpp"

namespace pgpvac::test {
namespace {

Finished under(const std::string& limit, const Cluster& cluster, const Words& flags) {
  return attempt({Words{"bash", "-c", "ulimit " + limit + R"(; exec "$@")", "bash", tool_path(),
                        cluster.data()} +
                  flags});
}

// Tries the values in turn, up to the first with which the run succeeds, and returns that run.
// Every one before must be a refusal that names the limit, and a dry run must end the same way.
Finished first_success(const std::string& option, const Words& values, const Cluster& cluster,
                       const Words& flags) {
  const Fingerprint before = cluster.fingerprint();
  for (const std::string& value : values) {
    const std::string limit = fmt::format("{} {}", option, value);
    const Finished dry = under(limit, cluster, flags + Words{"--dry-run"});
    Finished done = under(limit, cluster, flags);
    CAPTURE(limit, dry.err, done.err);
    REQUIRE(dry.exit_code == done.exit_code);
    if (done.exit_code == 0) {
      REQUIRE(value != values.front());
      CHECK(cluster.control("Database cluster state") == "shut down");
      return done;
    }
    REQUIRE(done.exit_code == 1);
    CHECK(mentions(done.err, "ulimit " + option));
    CHECK(differences(before, cluster.fingerprint()).empty());
  }
  FAIL("no value of ulimit " + option + " was enough");
  return {};
}

const std::map<std::string, Words> kRisingLimits{
#ifndef __SANITIZE_ADDRESS__  // which maps terabytes
    {"-v", {"110000", "150000", "200000", "250000", "300000", "400000", "600000"}},
#endif
    {"-n", {"12", "20", "26", "28", "29", "30", "32", "40"}},
    {"-f", {"4", "1000", "8000", "16000", "50000", "100000"}}};

TEST_CASE("under any limit, a vacuum either succeeds or is refused, as its dry run says") {
  const Words flags = kVictimTables + GENERATE(Words{"-j", "8"}, Words{"-j", "8", "--no-wal"});
  for (const auto& [option, values] : kRisingLimits) {
    Cluster cluster = victim();
    const Finished done = first_success(option, values, cluster, flags);
    if (option != "-f") CHECK(mentions(done.out, "limited (ulimit " + option));
    if (option == "-n") intact(cluster, victim_rows());
  }
}

TEST_CASE("under any limit, a repair and its undo either succeed or are refused") {
  Cluster cluster = victim();
  overwrite(victim_file(cluster, "slow"), 1000 * 8192 + 4000, "damage");
  const std::string undo_file = cluster.folder("undo") + "/file";
  const Fingerprint before = fingerprint_of(cluster.path("base"));
  for (const auto& [option, values] : kRisingLimits) {
    first_success(option, values, cluster,
                  {"--repair", "--discard-damaged", "--undo-file", undo_file, "-d", "postgres",
                   "-t", "slow"});
    CHECK_FALSE(differences(before, fingerprint_of(cluster.path("base"))).empty());
    first_success(option, Words{option == "-v" ? "80000" : values.front()} + values, cluster,
                  {"--undo", undo_file});
    CHECK(differences(before, fingerprint_of(cluster.path("base"))).empty());
    remove_path(undo_file);
  }
}

TEST_CASE("a run makes do with the processes that it can get, and is refused without any") {
  Cluster cluster = victim();
  const Fingerprint before = cluster.fingerprint();
  const Words flags = kVictimTables + Words{"-j", "64", "--json"};
  Finished done = under("-u 1", cluster, flags);
  CHECK(mentions(done.err, "ulimit -u"));
  // The limit counts all of the account's processes, and the test cannot know how many those are.
  for (int limit = 8; done.exit_code != 0 && limit < 5000; limit += 8) {
    REQUIRE(Json::parse(done.out)["outcome"].text() == "refused");
    done = under("-u " + std::to_string(limit), cluster, flags);
    if (done.exit_code != 0 && limit == 8)
      CHECK(differences(before, cluster.fingerprint()).empty());
  }
  CHECK(Json::parse(done.out)["jobs"].number() < 64);
  CHECK(mentions(done.out, "of its 64 workers"));
  intact(cluster, victim_rows());
}

TEST_CASE("a soft limit on open files is raised") {
  const Finished done = under("-S -n 12", victim(), kVictimTables);
  CHECK(done.exit_code == 0);
  CHECK(mentions(done.out, "raised its soft limit"));
}

TEST_CASE("a limit that strikes midway ends in a clean shutdown, or with an undo file in an undo") {
  Cluster cluster = victim();
  const std::string undo_file = cluster.folder("undo") + "/file";
  const bool can_undo = GENERATE(false, true);
  const Fingerprint before = cluster.fingerprint();
  const auto run =
      run_midway(cluster, Words{"-j", "1"} +
                              (can_undo ? Words{"--no-wal", "--undo-file", undo_file} : Words{}));
  output_of({"prlimit", "--nofile=3", "--pid", std::to_string(run->children().at(0))});
  const Finished done = hurry(*run);
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, "ulimit -n"));
  CHECK(mentions(done.err, can_undo ? "is as it was" : "shut down cleanly"));
  CHECK(differences(before, cluster.fingerprint()).empty() == can_undo);
  CHECK_FALSE(path_exists(undo_file));
  intact(cluster, victim_rows());
}

TEST_CASE("a limit that also stops the undo leaves the fence, and says so") {
  Cluster cluster = victim();
  const std::string undo_file = cluster.folder("undo") + "/file";
  const Fingerprint before = cluster.fingerprint();
  const auto run = run_midway(cluster, {"-j", "1", "--undo-file", undo_file});
  // This leaves room for pg_control, and for no table's second page.
  for (const int pid : {run->pid(), run->children().at(0)})
    output_of({"prlimit", "--fsize=8192", "--pid", std::to_string(pid)});
  const Finished done = hurry(*run);
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, "fenced out until --undo"));
  cluster.tool({"--undo", undo_file});
  CHECK(differences(before, cluster.fingerprint()).empty());
}

TEST_CASE("a run that fails before its first page puts pg_control back") {
  const Cluster cluster = victim();
  const Fingerprint before = cluster.fingerprint();
  const std::string control = content_of(cluster.path("global/pg_control"));
  // At this pace, the first batch of pages takes minutes.
  Process run = cluster.spawn({"-d", "postgres", "-t", "slow", "--freeze", "--no-wal", "-j", "1",
                               "--cost-delay", "100", "--cost-limit", "1", "--json"});
  wait_until(
      [&] { return content_of(cluster.path("global/pg_control")) != control || !run.running(); },
      "pg_control is marked");
  ::kill(run.children().at(0), SIGKILL);
  CHECK(Json::parse(run.wait().out)["outcome"].text() == "failed");
  CHECK(differences(before, cluster.fingerprint()).empty());
}

}  // namespace
}  // namespace pgpvac::test
