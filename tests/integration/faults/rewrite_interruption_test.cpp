// --full in real processes, stopped, killed or out of space while they write new files.
#include <algorithm>
#include <csignal>
#include <optional>

#include "commit/policy.hpp"
#include "format/page.hpp"
#include "integration/faults/rewritten.hpp"
#include "integration/faults/small_disk.hpp"
#include "integration/faults/victim.hpp"
#include "support/server/require.hpp"
#include "support/server/templates.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

const Words kRewriteVictim = kVictimTables + Words{"--full", "-j", "2"};

std::string victim_contents() {
  return template_text("victim contents", [] {
    Cluster copy = victim();
    return contents(copy);
  });
}

// Returns once the new file of `slow` has some of its pages. No other new file gets that long.
std::unique_ptr<Process> rewrite_midway(const Cluster& cluster, const Words& flags = {}) {
  const std::string folder = parent_path(victim_file(cluster, "slow")) + "/";
  const Words old_names = list_directory(folder);
  const auto is_new_and_long = [&](const std::string& name) {
    return std::ranges::find(old_names, name) == old_names.end() &&
           file_size(folder + name) > 64 * kPageSize;
  };
  auto run = std::make_unique<Process>(Command{
      Words{tool_path(), cluster.data(), "--no-sync", "--cost-delay", "10", "--cost-limit", "200"} +
      kRewriteVictim + flags});
  wait_until(
      [&] {
        return std::ranges::any_of(list_directory(folder), is_new_and_long) || !run->running();
      },
      "slow is being rewritten");
  require(run->running(), "the run has ended too soon:\n" + run->err());
  return run;
}

TEST_CASE("a stopped rewrite drops its new files, but --low-space first finishes its table") {
  const bool low_space = GENERATE(false, true);
  CAPTURE(low_space);
  Cluster cluster = victim();
  const auto run = rewrite_midway(cluster, low_space ? Words{"--low-space"} : Words{});
  run->signal(SIGTERM);
  const Finished done = low_space ? hurry(*run) : run->wait();
  INFO(done.out << done.err);
  if (!low_space) CHECK(done.exit_code == 4);
  CHECK((done.exit_code == 4 || done.exit_code == 0));
  CHECK(path_exists(victim_file(cluster, "slow")) == !low_space);
  whole_and_tidy(cluster, victim_contents());
}

TEST_CASE("a method that the server cannot replay is refused, before --low-space is finished",
          "[short]") {
  if (server_major() < 12) SKIP("--full needs PostgreSQL 12");
  Cluster cluster = victim();
  const Words built_with = wal_compressions(victim());
  rewrite_midway(cluster, {"--low-space"})->kill();
  remove_path(cluster.path("postmaster.pid"));
  // If this server has either method, name a program that has neither as the last one to run.
  if (built_with.size() > 1) write_file(cluster.path("postmaster.opts"), "/bin/true\n");
  for (const char* method : {"lz4", "zstd"}) {
    refused(cluster, "cannot replay WAL that is compressed",
            kRewriteVictim + Words{"--low-space", "--wal-compression", method});
  }
}

TEST_CASE("after a rewrite has lost a worker or filled its disk, a plain vacuum clears up") {
  const bool fills_disk = GENERATE(false, true);
  const bool low_space = GENERATE(false, true);
  CAPTURE(fills_disk, low_space);
  if (fills_disk && !may_mount()) SKIP("mounting is not allowed here");
  Cluster cluster = victim();
  std::optional<SmallDisk> disk;
  if (fills_disk) disk.emplace(cluster.path("base"));
  const auto run = rewrite_midway(cluster, low_space ? Words{"--low-space"} : Words{});
  if (disk) {
    disk->leave_free(0);
    run->signal(SIGUSR2);
  } else {
    const std::vector<int> workers = run->children();
    REQUIRE_FALSE(workers.empty());
    ::kill(workers.front(), SIGKILL);
  }
  const Finished done = run->wait();
  INFO(done.err);
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, disk ? "No space left on device" : "perhaps for lack of memory"));
  CHECK(mentions(done.err, "fenced out") == low_space);

  // An ordinary rewrite's new files make the room that the rerun needs.
  if (disk && low_space) disk->leave_free(16 * kMegabyte);
  cluster.tool(kTableT);
  CHECK(path_exists(victim_file(cluster, "slow")) == !low_space);
  if (disk) disk->leave_free(16 * kMegabyte);
  whole_and_tidy(cluster, victim_contents());
}

TEST_CASE("--low-space refuses to go on from a damaged progress file or TID map") {
  Cluster cluster = victim();
  const Fingerprint original = cluster.fingerprint();
  const std::string undo_file = cluster.folder("undo") + "/file";
  rewrite_midway(cluster, {"--low-space", "--undo-file", undo_file})->kill();
  remove_path(cluster.path("postmaster.pid"));  // which even a refused run replaces
  refused(cluster, "It finishes the table", kRewriteVictim + Words{"--dry-run"});
  refused(cluster, "It finishes the table", {"--check"});

  for (const auto& [name, cause] :
       {std::pair{commit::kProgressName, "its progress file is unusable"},
        std::pair{commit::kTidMapName, "pgpvac-offline.rewrite.map is missing or damaged"}}) {
    CAPTURE(name);
    const std::string path = cluster.path(name);
    const std::string whole = content_of(path);
    std::string flipped = whole;
    flipped[whole.size() / 2] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, whole.size() / 2), std::string()}) {
      write_file(path, damaged);
      CHECK_NOTHROW(refused(cluster, cause, kRewriteVictim));
    }
    remove_path(path);
    CHECK_NOTHROW(refused(cluster, cause, kRewriteVictim + Words{"--force"}));
    write_file(path, whole);
  }

  // Both ways out that the refusals name still work.
  Cluster undone = cluster.clone();
  remove_path(undone.path(commit::kProgressName));
  undone.tool({"--undo", undo_file});
  CHECK(differences(original, undone.fingerprint()).empty());
  CHECK(mentions(cluster.tool(kRewriteVictim).out, "was finished first"));
  whole_and_tidy(cluster, victim_contents());
}

}  // namespace
}  // namespace pgpvac::test
