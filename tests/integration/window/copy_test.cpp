// maintenance-window --promote --copy-to: the copy starts, and leaves the standby's files alone.
#include <fmt/core.h>

#include "support/server/window_script.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// Runs the command that the script has printed.
void start_as_told(const Finished& done) {
  const std::string words = "start the copy with: ";
  INFO(done.err);
  REQUIRE(mentions(done.err, words));
  const std::size_t start = done.err.find(words) + words.size();
  REQUIRE(succeeds_as_caller(
      {"sh", "-c", "cd / && " + done.err.substr(start, done.err.find('\n', start) - start)}));
}

// The settings of a running server, and the files that it has read them from, that name a folder.
std::string settings_that_name(const Service& server, const std::string& folder) {
  return server.sql(fmt::format(R"(
      select name from pg_settings where strpos(setting || coalesce(sourcefile, ''), '{}') > 0)",
                                folder));
}

// It writes, archives, and is restarted from its postmaster.opts.
void put_to_work(const Service& copy) {
  CHECK(copy.is_vacuumed());
  copy.sql(kRefill + "; select pg_switch_wal()");
  output_of(
      {server_program("pg_ctl"), "restart", "-D", copy.cluster.data(), "-l", copy.notes + "/log"});
  CHECK(copy.sql("show data_directory") == copy.cluster.data());
}

}  // namespace

TEST_CASE("the promoted copy of a Debian standby is ready to take over", "[short]") {
  if (!server_bindir().starts_with("/usr/lib/postgresql/"))
    SKIP("pg_createcluster needs Debian's server");
  Cluster primary = cluster_with(bloated(1000));
  primary.start();
  const Service standby(Cluster::blank());
  const std::string major = std::to_string(server_major());
  const std::string etc = fmt::format("{}/{}/cold", standby.notes, major);
  const Words environment{"PG_CLUSTER_CONF_ROOT=" + standby.notes};
  const auto debian = [&](const Words& words) {
    Finished done = attempt(
        {.words = words, .environment = environment, .as_owner = words.front() != window_script()});
    INFO(done.out << done.err);
    REQUIRE(done.exit_code == 0);
    return done;
  };
  debian({"pg_createcluster", major, "cold", "--datadir", standby.cluster.data(), "--port",
          standby.port(), "--socketdir", scratch_root(), "--logfile", standby.notes + "/log",

          "--pgoption", "ssl=off", "--pgoption", "external_pid_file=" + standby.notes + "/pid",
          "--", "--no-sync", "--auth=trust"});
  remove_path(standby.cluster.data());
  output_of(Words{server_program("pg_basebackup"), "--pgdata", standby.cluster.data(), "-R",
                  "--no-sync", "--checkpoint=fast"} +
            primary.address());
  for (const char* name : {"postgresql.conf", "pg_hba.conf", "pg_ident.conf"})
    remove_path(standby.cluster.path(name));
  write_file(etc + "/conf.d/site.conf",
             "listen_addresses = ''\nmax_prepared_transactions = 8\nwork_mem = 7MB\nfsync = off\n");
  write_file(etc + "/pg_hba.conf", "local all @admins trust\n");
  write_file(etc + "/admins", "postgres\n");
  debian({"pg_ctlcluster", major, "cold", "start"});

  const Service copy(Cluster::blank());
  const Finished done =
      debian(Words{window_script(), "--cluster", major + "/cold", "-U", "postgres", "--promote",
                   "--copy-to", copy.cluster.data(), "--port", copy.port(), "--"} +
             kTableT);
  const std::string pid = content_of(standby.notes + "/pid");
  start_as_told(done);
  put_to_work(copy);
  CHECK(copy.sql("show work_mem") == "7MB");
  CHECK(settings_that_name(copy, parent_path(standby.notes) + "/").empty());
  copy.stop();
  CHECK(content_of(standby.notes + "/pid") == pid);
  CHECK(standby.sql("select pg_is_in_recovery()") == "t");

  // Debian's tools can adopt it.
  debian({"pg_createcluster", major, "next", "--datadir", copy.cluster.data(), "--port",
          copy.port(), "--socketdir", scratch_root(), "--logfile", copy.notes + "/log",
          "--pgoption", "external_pid_file=" + copy.notes + "/pid"});
  debian({"pg_ctlcluster", major, "next", "start"});
  CHECK(copy.sql("show work_mem") == "7MB");
  CHECK(copy.sql("show listen_addresses").empty());
}

TEST_CASE("a promoted copy has the standby's settings, and none of its paths") {
  Cluster primary = cluster_with(bloated(1000));
  primary.start();
  const Service standby(primary.standby());
  const Cluster& cluster = standby.cluster;
  const std::string outside = cluster.folder("it is outside");
  output_of({"mkdir", cluster.path("conf.d"), outside + "/archive", outside + "/logs",
             outside + "/stats"});
  output_of({"mv", cluster.path("pg_hba.conf"), outside});
  write_file(cluster.path("conf.d/a.conf"),
             fmt::format("DATA_DIRECTORY '{}'\ninclude '{}/more.conf'\n", cluster.data(), outside));
  write_file(outside + "/more.conf", "work_mem = 7MB\ninclude_if_exists = 'absent.conf'\n");
  cluster.configure({{"include_dir", cluster.path("conf.d")},
                     {"hba_file", outside + "/pg_hba.conf"},
                     {"external_pid_file", outside + "/pid"},
                     {"logging_collector", "on"},
                     {"log_directory", outside + "/logs"},
                     {"ssl_cert_file", cluster.path("own.crt")},
                     {"archive_mode", "on"}});
  if (server_major() < 15) cluster.configure({{"stats_temp_directory", outside + "/stats"}});
  append_to_file(cluster.path("postgresql.auto.conf"),
                 fmt::format("archive_command = 'cp %p \"{}/archive/%f\"'\n", outside));
  output_of({"sh", "-c", standby.pg_ctl("start") + " -o '--temp-buffers=9MB -N 30'"});
  standby.stop();
  const std::string home = parent_path(cluster.data());
  const Fingerprint before = fingerprint_of(home);

  const Service copy(Cluster::blank());
  const Finished done = standby.run(
      Words{"--promote", "--copy-to", copy.cluster.data(), "--port", copy.port(), "--"} + kTableT,
      0);
  CHECK(mentions(done.err, "the copy does not archive"));
  start_as_told(done);
  put_to_work(copy);
  CHECK(copy.sql(R"(select current_setting('work_mem'), current_setting('temp_buffers'),
                           current_setting('max_connections'), current_setting('ssl_cert_file'))") ==
        "7MB|9MB|30|own.crt");
  CHECK(settings_that_name(copy, home + "/").empty());
  copy.stop();
  CHECK(differences(before, fingerprint_of(home)).empty());
}

TEST_CASE("a standby whose tablespace lies where a copy's would can be copied") {
  Cluster primary = cluster_with(bloated(1000));
  primary.start();
  const Service standby(primary.standby());
  // The server does not mind a tablespace that its catalog lacks.
  const std::string space = standby.cluster.path("tablespace_99999");
  output_of({"mkdir", "-p", space + "/lost+found"});
  output_of({"ln", "-s", space, standby.cluster.path("pg_tblspc/99999")});
  standby.cluster.configure({{"synchronous_standby_names", "other"}});
  const Service copy(Cluster::blank());
  const Words arguments =
      Words{"--promote", "--pg-bindir", server_bindir(), "--copy-to", copy.cluster.data(), "--"} +
      kTableT;

  output_of({"chmod", "0", space + "/lost+found"});
  CHECK(mentions(standby.run(arguments, 1).err, "so it could not be copied"));
  output_of({"chmod", "700", space + "/lost+found"});
  CHECK(mentions(standby.run(arguments, 0).err, "its commits wait"));
  CHECK(
      mentions(output_of({"readlink", copy.cluster.path("pg_tblspc/99999")}), copy.cluster.data()));
}

TEST_CASE("the copy of a standby that was started from its configuration's folder starts") {
  Cluster primary = cluster_with(bloated(1000));
  primary.start();
  const Service standby(primary.standby());
  standby.cluster.configure({{"data_directory", standby.cluster.data()}});
  for (const char* name : {"postgresql.conf", "pg_hba.conf", "pg_ident.conf"})
    output_of({"mv", standby.cluster.path(name), standby.notes});
  output_of({"sh", "-c", standby.pg_ctl("start") + " -D " + standby.notes});

  const Service copy(Cluster::blank());
  start_as_told(standby.run(
      Words{"--promote", "--copy-to", copy.cluster.data(), "--port", copy.port(), "--"} + kTableT,
      0));
  put_to_work(copy);
  CHECK(settings_that_name(copy, standby.notes).empty());
}

}  // namespace pgpvac::test
