// Nobody else gets at a directory during a run, and a run gets at no other directory.
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "datadir/data_directory.hpp"
#include "datadir/occupancy.hpp"
#include "datadir/server_lock.hpp"
#include "integration/faults/victim.hpp"
#include "support/skip.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::test {
namespace {

std::string single_user_error(const Cluster& cluster) {
  const Finished done =
      attempt({{server_program("postgres"), "--single", "-D", cluster.data(), "postgres"}});
  CHECK(done.exit_code != 0);
  return done.err;
}

// Holds the workers still, so that the run lasts however long the test takes.
class Frozen {
 public:
  explicit Frozen(const Process& run) : workers_(run.children()) { send(SIGSTOP); }
  Frozen(const Frozen&) = delete;
  Frozen& operator=(const Frozen&) = delete;
  ~Frozen() { send(SIGCONT); }

 private:
  void send(int signal) const {
    for (const int worker : workers_) ::kill(worker, signal);
  }

  std::vector<int> workers_;
};

TEST_CASE("the server, pg_ctl and a second copy are kept out, and pg_ctl stop ends the run",
          "[short]") {
  Cluster cluster = victim();
  const auto run = run_midway(cluster);
  const auto pg_ctl = [&](const Words& words) {
    return attempt({Words{server_program("pg_ctl"), "-D", cluster.data()} + words});
  };
  {
    const Frozen frozen(*run);
    const Finished start = pg_ctl({"start", "-w"});
    CHECK(start.exit_code == 1);
    CHECK(mentions(start.out, "\"postmaster.pid\" already exists"));
    CHECK(mentions(single_user_error(cluster), "\"postmaster.pid\" already exists"));
    for (const char* flag : {"--freeze", "--dry-run", "--check", "--recover"})
      CHECK(mentions(cluster.tool({flag}, 1).err, "another pgpvac-offline is running"));
    if (server_major() >= 12) CHECK(pg_ctl({"logrotate"}).exit_code == 0);
    CHECK(pg_ctl({"stop", "-W"}).exit_code == 0);
  }
  CHECK(run->wait().exit_code == 4);
  stopped_cleanly(cluster);
  intact(cluster, victim_rows());
}

TEST_CASE("Debian's pg_ctlcluster leaves the lock file alone") {
  const std::string program = "/usr/bin/pg_ctlcluster";
  if (!path_exists(program)) SKIP("pg_ctlcluster is not installed");
  Cluster cluster = victim();
  const Folder root;
  const std::string major = std::to_string(server_major());
  const std::string own = root / (major + "/pgpvactest");
  output_of({"mkdir", "-p", own});
  output_of({"ln", "-s", root / "log", own + "/log"});
  write_file(own + "/postgresql.conf",
             fmt::format("data_directory = '{}'\nlisten_addresses = ''\n"
                         "unix_socket_directories = '{}'\nexternal_pid_file = '{}'\n",
                         cluster.data(), root.path(), root / "pid"));

  const auto run = run_midway(cluster);
  {
    const Frozen frozen(*run);
    const std::string lock = content_of(cluster.path("postmaster.pid"));
    const Finished start =
        attempt({.words = {program, "--bindir", server_bindir(), major, "pgpvactest", "start"},
                 .environment = {"PG_CLUSTER_CONF_ROOT=" + root.path()}});
    INFO(start.err);
    CHECK(mentions(start.out, "already running"));
    CHECK(content_of(cluster.path("postmaster.pid")) == lock);
  }
  CHECK(hurry(*run).exit_code == 0);
}

TEST_CASE("without postmaster.pid the server is still kept out, and the run gives up") {
  Cluster cluster = victim();
  const auto run = run_midway(cluster);
  {
    const Frozen frozen(*run);
    remove_path(cluster.path("postmaster.pid"));
    CHECK(mentions(single_user_error(cluster), "pre-existing shared memory block"));
  }
  const Finished done = run->wait();
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, "postmaster.pid was removed or replaced"));
  goes_on_both_ways(cluster);
}

// A real worker is killed with its leader, but lives on for as long as it is stuck in a write.
// This one stands for it, until `released` is set.
void leave_worker_behind(const std::string& root, std::atomic<bool>& released) {
  const pid_t test = ::getpid();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t leader = ::fork();
  REQUIRE(leader >= 0);
  if (leader == 0) {
    datadir::become_owner(root, true);
    const datadir::ToolLock tools(root, true);
    const datadir::ServerLock servers(root, false);
    if (::fork() != 0) ::raise(SIGKILL);
    while (!released && path_exists(fmt::format("/proc/{}", test))) ::usleep(1000);
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(leader, &status, 0);
  REQUIRE(WTERMSIG(status) == SIGKILL);
}

TEST_CASE("the lock holds while a worker outlives its leader, and no longer") {
  const Cluster cluster = victim();
  const workers::Shared<std::atomic<bool>> released;
  leave_worker_behind(cluster.data(), *released);
  CHECK(mentions(single_user_error(cluster), "pre-existing shared memory block"));
  refused(cluster, "another pgpvac-offline is running");

  *released = true;
  wait_until([&] { return cluster.spawn(kTableT).wait().exit_code == 0; }, "the lock is free");
  stopped_cleanly(cluster);
}

TEST_CASE("a copy whose links lead to the original is refused") {
  const bool by_wal = GENERATE(true, false);
  Cluster original = victim();
  const std::string outside = original.folder("outside");
  if (by_wal) {
    output_of({"mv", original.path("pg_wal"), outside});
    output_of({"ln", "-s", outside + "/pg_wal", original.path("pg_wal")});
    original.sql("select 1");
  } else {
    original.sql(
        fmt::format("create tablespace s location '{}'; alter table t set tablespace s", outside));
  }
  const Cluster copy = Cluster::blank();
  copy_folder(original.data(), copy.data());
  refused(copy, "a link in it leads outside, to " + outside, kTableT);
  refused(copy, "--follow-links", kTableT + Words{"--force", "--recover"});
  refused(copy, "--follow-links", kTableT + Words{"--dry-run"});

  if (by_wal) {
    original.tool(kTableT);
    refused(copy, "the WAL goes on after the shutdown checkpoint", {"--follow-links"});
  } else {
    CHECK(table_in(copy.report(kTableT + Words{"--follow-links"}))["tuples_removed"].number() > 0);
  }
}

}  // namespace
}  // namespace pgpvac::test
