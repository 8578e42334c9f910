// scripts/maintenance-window.
#include <fmt/core.h>

#include <csignal>

#include "followers.hpp"
#include "support/server/window_script.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

const Words kOnT = Words{"--"} + kTableT;

Cluster cluster_for_a_window() {
  Cluster cluster = lean_cluster();
  cluster.sql(bloated(1000) + "create unlogged table u as select 7 a");
  return cluster;
}

void await_writing(const Service& service, Process& window) {
  wait_until(
      [&] {
        return !window.running() || path_exists(service.cluster.path("pgpvac-offline.unfinished"));
      },
      "the run writes");
}

int tool_pid(const Service& service) {
  const int pid = std::stoi(content_of(service.cluster.path("postmaster.pid")));
  REQUIRE(pid > 1);
  return pid;
}

}  // namespace

TEST_CASE("a window vacuums, and starts the server as it ran before") {
  const Service service(cluster_for_a_window());
  service.start();
  const std::string verify = server_program("pg_isready") +
                             fmt::format(" -h {} -p {} >{}/verified", service.cluster.address()[1],
                                         service.cluster.address()[3], service.notes);
  const Finished done = service.run(Words{"--verify-command", verify} + kOnT + Words{"--json"}, 0);
  CHECK(table_in(Json::parse(done.out))["tuples_removed"].number() == 500);
  CHECK(service.is_vacuumed());
  CHECK(mentions(content_of(service.notes + "/verified"), "accepting connections"));
  const std::string log = content_of(service.notes + "/log");
  CHECK(log.rfind("ready to accept") > log.rfind("is shut down"));

  CHECK(mentions(service.run(Words{"--verify-command=false"} + kOnT, 1).err, "verify-command"));
  CHECK(mentions(service.run({"--no-estimate", "--", "-t", "no_such"}, 1).err, "server is up"));
  CHECK(service.sql("table u") == "7");
}

TEST_CASE("a mistake in a window's arguments costs no restart") {
  const Service service(cluster_for_a_window());
  service.start();
  const std::string started = service.start_time();
  for (const Words& arguments : std::vector<Words>{{"--freeze"},
                                                   {"--time-limit", "soon"},
                                                   {"--log"},
                                                   {"--stop-command", "true"},
                                                   {"--copy-to", service.notes + "/copy"},
                                                   {"--tool", service.notes + "/missing"},
                                                   {"--", "--jobs", "many"},
                                                   {"--", "--no-wal"}}) {
    service.run(arguments, 2);
  }
  service.run({"--pg-bindir", service.notes}, 1);
  service.run({"--log", service.notes + "/missing/log"}, 1);
  service.run({"--stop-command", "false", "--start-command", "false"}, 1);
  CHECK(service.start_time() == started);
}

TEST_CASE("the server is up again after the time limit, a signal, or the death of the run") {
  const Service service(cluster_for_a_window());
  service.start();
  const Words crawl = Words{"--", "--freeze"} + kCrawling;
  service.run(Words{"--time-limit", "1s"} + crawl, 4);

  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    CAPTURE(signal);
    Process window(service.window(crawl));
    await_writing(service, window);
    if (signal == SIGTERM) CHECK(mentions(service.run({}, 1).err, "another maintenance window"));
    // A terminal signals the whole group.
    REQUIRE(window.pid() > 1);
    ::kill(signal == SIGTERM ? window.pid() : -window.pid(), signal);
    CHECK(window.wait().exit_code == 4);
    CHECK(service.sql("table u") == "7");
  }

  // The unlogged row shows that the server did not have to recover.
  for (const int signal : {SIGKILL, SIGSTOP}) {
    CAPTURE(signal);
    Process window(service.window(
        (signal == SIGSTOP ? Words{"--time-limit", "2s", "--patience", "2s"} : Words{}) + crawl));
    await_writing(service, window);
    if (signal == SIGSTOP && !window.running())
      SKIP("the time was up before the run could be hung");
    REQUIRE(window.running());
    ::kill(tool_pid(service), signal);
    const Finished done = window.wait();
    INFO(done.err);
    CHECK(done.exit_code == 1);
    CHECK(service.sql("table u") == "7");
  }
}

TEST_CASE("a window uses custom commands, tries a start again, and says if the server is down") {
  Service service(cluster_for_a_window());
  service.as_owner = true;
  service.start();
  const std::string second_time =
      fmt::format("mkdir {}/tried 2>/dev/null && exit 1; ", service.notes);
  service.run(Words{"--stop-command", service.pg_ctl("stop --no-wait"), "--start-command",
                    second_time + service.pg_ctl("start --no-wait")} +
                  kOnT,
              0);
  CHECK(service.is_vacuumed());

  const Finished done = service.run(
      Words{"--stop-command", service.pg_ctl("stop"), "--start-command", "false"} + kOnT, 5);
  CHECK(mentions(done.err, "THE SERVER IS DOWN"));

  // What it finds stopped, it leaves stopped.
  CHECK(mentions(service.run(kOnT, 0).err, "checking"));
  stopped_cleanly(service.cluster);
}

TEST_CASE("a window stops and starts a Debian cluster", "[short]") {
  if (!server_bindir().starts_with("/usr/lib/postgresql/"))
    SKIP("pg_ctlcluster needs Debian's server");
  const Service service(cluster_for_a_window());
  const Cluster& cluster = service.cluster;
  const std::string name = fmt::format("{}/shop", server_major());
  const std::string etc = service.notes + "/" + name;
  output_of({"mkdir", "-p", etc});
  cluster.configure({{"data_directory", cluster.data()},
                     {"hba_file", cluster.path("pg_hba.conf")},
                     {"ident_file", cluster.path("pg_ident.conf")},
                     {"external_pid_file", service.notes + "/pid"},
                     {"port", cluster.address()[3]}});
  output_of({"mv", cluster.path("postgresql.conf"), etc});
  write_file(service.notes + "/log", "");
  output_of({"ln", "-s", service.notes + "/log", etc + "/log"});
  const Words environment{"PG_CLUSTER_CONF_ROOT=" + service.notes};
  output_of(
      {"sh", "-c", service.pg_ctl("start") + " -o '-c config_file=" + etc + "/postgresql.conf'"});

  const Finished done = attempt({Words{window_script(), "--cluster", name} + kOnT, environment});
  INFO(done.err);
  CHECK(done.exit_code == 0);
  CHECK(service.is_vacuumed());
  CHECK(attempt({{window_script(), "--cluster", name + "s"}, environment}).exit_code == 1);
}

TEST_CASE("a window makes a vacuumed primary of a copy of a standby, or of the standby") {
  Cluster primary = lean_cluster();
  primary.start();
  const std::string space = primary.folder("space");
  primary.sql(fmt::format("create tablespace s location '{}'; set default_tablespace = s; {}",
                          space, bloated(1000)));
  const Folder outside;
  const Service standby(
      base_backup(primary, {"--write-recovery-conf", "--waldir", outside / "wal",
                            "--tablespace-mapping", space + "=" + outside / "space"}));
  standby.start();
  CHECK(mentions(standby.run({}, 1).err, "is a standby"));
  standby.run({"--promote", "--copy-to", standby.notes}, 1);

  Cluster copy = Cluster::blank();
  standby.run({"--promote", "--copy-to", copy.data(), "--", "-d", "postgres"}, 0);
  CHECK(copy.control("Latest checkpoint's TimeLineID") == "2");
  copy.start();
  CHECK(index_hits(copy.connect(), "select * from t where b >= 0") == 500);
  intact(copy, rows(primary));
  CHECK_FALSE(path_exists(outside / "wal/00000002.history"));
  CHECK_FALSE(standby.is_vacuumed());
  CHECK(standby.sql("select pg_is_in_recovery()") == "t");

  // A copy's lock file names the original's server, which must not be stopped.
  const std::string started = standby.start_time();
  const Service snapshot(Cluster::blank());
  copy_folder(standby.cluster.data(), snapshot.cluster.data());
  CHECK(mentions(snapshot.run({"--promote"}, 1).err, "--follow-links"));
  remove_path(snapshot.cluster.path("postmaster.pid"));
  CHECK(standby.start_time() == started);

  standby.run(Words{"--promote"} + kOnT, 0);
  CHECK(standby.is_vacuumed());
  CHECK(standby.sql("select pg_is_in_recovery()") == "f");
}

}  // namespace pgpvac::test
