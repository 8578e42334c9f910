// Locks whose numbers count in other PID and IPC namespaces than the tool's.
#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <filesystem>

#include "integration/faults/victim.hpp"
#include "support/server/window_script.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

const std::string kUndecided = "cannot tell whether a server is running";
// With these, a server that nobody uses has no file open.
const Words kIdle{"-c", "max_logical_replication_workers=0"};
const Words kRecover = kTableT + Words{"--recover", "--no-sync"};

// As process 1 of a new container, whose first segment has the number 0.
Command boxed(const Words& words) {
  return {.words = Words{"unshare", "--pid", "--ipc", "--fork", "--mount-proc", "setpriv",
                         "--reuid=postgres", "--regid=postgres", "--clear-groups"} +
                   words,
          .as_owner = false};
}

bool has_containers() {
  static const bool kHas = attempt(boxed({"true"})).exit_code == 0;
  return kHas;
}

bool sees_all_processes() {
  return std::filesystem::read_symlink("/proc/self/ns/pid") == "pid:[4026531836]";
}

Finished boxed_tool(const Cluster& cluster, const Words& flags, int expected_exit) {
  Finished done = attempt(boxed(Words{tool_path(), cluster.data()} + flags));
  INFO(done.err);
  CHECK(done.exit_code == expected_exit);
  return done;
}

Words server_of(const Cluster& cluster) {
  return {server_program("postgres"), "-D", cluster.data(), "-p", cluster.address()[3]};
}

void wait_for_line(Process& server, const std::string& line) {
  wait_until([&] { return mentions(server.err(), line) || !server.running(); }, line);
  INFO(server.err());
  REQUIRE(server.running());
}

// Whether postmaster.opts has a lease in that state: ACTIVE, or BREAKING while a writer waits.
bool has_lease(const Cluster& cluster, const std::string& state) {
  const std::string script = R"(grep "LEASE  *$1 .*:$(stat -c %i "$0") " /proc/locks)";
  return attempt({{"sh", "-c", script, cluster.path("postmaster.opts"), state}}).exit_code == 0;
}

void require_held_up(Process& server, const Cluster& cluster) {
  wait_until(
      [&] { return has_lease(cluster, "BREAKING") || mentions(server.err(), "database system"); },
      "the server starts");
  REQUIRE_FALSE(mentions(server.err(), "database system"));
}

// The folder of a postgres that lingers in its session, with its prompt in the file `output`.
std::string lingering_postgres(const Cluster& cluster) {
  std::string bindir = cluster.folder("bin");
  write_program(bindir + "/postgres",
                fmt::format("#!/bin/sh\n[ \"$1\" != --single ] || exec <>{0}/input >{0}/output\n"
                            "exec {1} \"$@\"\n",
                            bindir, server_program("postgres")));
  output_of({"mkfifo", bindir + "/input"});
  write_file(bindir + "/output", "");
  return bindir;
}

TEST_CASE("the lock of a server in another container is never taken, however idle it is",
          "[containers]") {
  if (!has_containers()) SKIP("new namespaces are not allowed here");
  Cluster cluster = victim();
  const std::string lock = cluster.path("postmaster.pid");
  Process server(boxed(server_of(cluster) + kIdle));
  wait_for_line(server, "ready to accept");
  wait_until([&] { return mentions(content_of(lock), "ready"); }, "the lock file is whole");
  const std::string held = content_of(lock);
  REQUIRE(held.starts_with("1\n"));

  // Its process and its segment have the numbers that the tool's get.
  const std::string told = boxed_tool(cluster, kRecover, 1).err;
  CHECK(mentions(told, kUndecided));
  CHECK(mentions(told, "remove postmaster.pid"));
  CHECK(mentions(cluster.tool(kRecover, 1).err, "a server is running on this data directory"));
  CHECK(mentions(attempt(boxed({window_script(), "-D", cluster.data(), "--promote", "--copy-to",
                                cluster.data() + "-next"}))
                     .err,
                 "a server may be running"));
  CHECK(content_of(lock) == held);

  // Nothing but its times and its twin tell that the lock of a copy is the original's.
  for (const char* how : {"-a", "-r"}) {
    CAPTURE(how);
    const Cluster copy = Cluster::blank();
    output_of({"cp", how, cluster.data(), copy.data()});
    boxed_tool(copy, kRecover, 0);
  }

  {
    const Session user = cluster.connect();
    user.sql("select count(*) from pg_database");
    CHECK(mentions(boxed_tool(cluster, {"--check"}, 1).err, "open for writing"));
    std::filesystem::rename(lock, lock + ".aside");
    CHECK(mentions(boxed_tool(cluster, kRecover, 1).err, "open for writing"));
    std::filesystem::rename(lock + ".aside", lock);
  }

  // From another container, a killed server looks like an idle one. A reader is no server.
  server.kill();
  const File backup = File::open(cluster.path("global/pg_control"), O_RDONLY);
  CHECK(mentions(boxed_tool(cluster, kRecover, 1).err, kUndecided));
  CHECK(mentions(boxed_tool(cluster, kTableT + Words{"--check", "--json"}, 0).out, kUndecided));
  if (!sees_all_processes()) remove_path(lock);
  cluster.tool(kRecover);
  intact(cluster, victim_rows_after_recovery());
}

TEST_CASE("inside a container, a lock is stale after a crash there and after a reboot",
          "[containers]") {
  if (!has_containers()) SKIP("new namespaces are not allowed here");
  const Cluster cluster = victim();
  // A server in single-user mode lives for as long as its input is open.
  const std::string script = R"(
      mkfifo "$1/../input"; "$0" --single -D "$1" postgres <>"$1/../input" >"$1/../output" &
      until grep -qs backend "$1/../output"; do sleep 0.01; done
      kill -KILL $!; wait; test -e "$1/postmaster.pid" && "$2" "$1" --recover -d postgres -t t)";
  const Finished crashed =
      attempt(boxed({"sh", "-c", script, server_program("postgres"), cluster.data(), tool_path()}));
  INFO(crashed.err);
  CHECK(crashed.exit_code == 0);

  const std::string lock = cluster.path("postmaster.pid");
  write_file(lock, "");
  CHECK(mentions(boxed_tool(cluster, kTableT, 1).err, "names no process"));
  write_file(lock, fmt::format("1\n{}\n1000\n5432\n\n\n  1  0\nready\n", cluster.data()));
  output_of({"touch", "--date=@1001", lock});
  boxed_tool(cluster, kTableT, 0);
}

TEST_CASE("a run that was killed with its container goes on in a fresh one", "[containers]") {
  if (!has_containers()) SKIP("new namespaces are not allowed here");
  Cluster cluster = victim();
  Process run(boxed(Words{tool_path(), cluster.data()} + kVictimTables + kCrawling));
  wait_until([&] { return cluster.control("Database cluster state") == "in production"; },
             "the run has begun");
  CHECK(mentions(boxed_tool(cluster, kTableT, 1).err, "another pgpvac-offline is running"));
  run.kill();
  REQUIRE(content_of(cluster.path("postmaster.pid")).starts_with("1\n"));
  boxed_tool(cluster, kTableT, 0);
  CHECK(rows(cluster) == victim_rows());

  // The postgres that recovers writes a lock file of its own.
  cluster.start();
  cluster.stop(Shutdown::immediate);
  const std::string bindir = lingering_postgres(cluster);
  Process recovery(
      boxed({"sh", "-c", R"("$@" & until [ -s "$0/output" ]; do sleep 0.01; done
                                         kill -KILL $!; wait; echo killed >&2; sleep 300)",
             bindir, tool_path(), cluster.data(), "--recover", "--pg-bindir", bindir}));
  wait_for_line(recovery, "killed");
  CHECK(mentions(boxed_tool(cluster, kRecover, 1).err, "another pgpvac-offline is running"));
  recovery.kill();
  REQUIRE(content_of(cluster.path("postmaster.pid")).starts_with("-"));
  boxed_tool(cluster, kRecover, 0);
  stopped_cleanly(cluster);
}

TEST_CASE("a server that starts in another container waits until the run has given up",
          "[containers]") {
  if (!has_containers()) SKIP("new namespaces are not allowed here");
  Cluster cluster = victim();
  const auto run = run_midway(cluster);
  const std::vector<int> workers = run->children();
  for (const int worker : workers) ::kill(worker, SIGSTOP);

  Process server(boxed(server_of(cluster)));
  require_held_up(server, cluster);

  for (const int worker : workers) ::kill(worker, SIGCONT);
  const Finished done = run->wait();
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, "a server has started on this data directory"));
  wait_for_line(server, "ready to accept");
  ::kill(server.children().front(), SIGINT);
  server.wait();
  intact(cluster, victim_rows_after_recovery());
}

TEST_CASE("a server that starts in another container waits until the recovery has been ended",
          "[containers]") {
  if (!has_containers()) SKIP("new namespaces are not allowed here");
  Cluster cluster = victim();
  cluster.start();
  cluster.stop(Shutdown::immediate);
  const std::string bindir = lingering_postgres(cluster);
  Process run = cluster.spawn(kTableT + Words{"--recover", "--pg-bindir", bindir});
  wait_until([&] { return !content_of(bindir + "/output").empty(); }, "postgres is running");
  wait_until([&] { return has_lease(cluster, "ACTIVE"); }, "the lease is back after the sync");
  run.signal(SIGSTOP);

  Process server(boxed(server_of(cluster)));
  require_held_up(server, cluster);

  run.signal(SIGCONT);
  const Finished done = run.wait();
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, "the recovery was left to it"));
  wait_for_line(server, "ready to accept");
  ::kill(server.children().front(), SIGINT);
  server.wait();
  intact(cluster, victim_rows_after_recovery());
}

}  // namespace
}  // namespace pgpvac::test
