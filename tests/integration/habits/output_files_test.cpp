// --log-file, --report-file and --cluster.
#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <regex>
#include <set>
#include <sstream>

#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// Fails the test unless each line has a time, a PID and no control character.
std::set<std::string> pids_in_log(const std::string& log) {
  const std::regex form(
      R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}[+-]\d\d:\d\d \[(\d+)\] [^\x00-\x1f]+)");
  std::set<std::string> pids;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    std::smatch parts;
    if (!std::regex_match(line, parts, form)) FAIL("not a line of the log: " << line);
    pids.insert(parts[1]);
  }
  return pids;
}

TEST_CASE("the log file has every run's story, whatever the terminal shows") {
  const Cluster cluster = cluster_with(bloated(20'000) + "; create table \"a\nb\"(a int)");
  const Folder folder;
  const Words logged{"--log-file", folder / "log"};
  {
    Process slow = cluster.spawn(logged + kTableT + kCrawling + Words{"--quiet"});
    wait_until(
        [&] {
          return !slow.running() || (path_exists(folder / "log") &&
                                     mentions(content_of(folder / "log"), "progress: "));
        },
        "progress in the log");
    slow.signal(SIGTERM);
    const Finished stopped = slow.wait();
    CHECK(stopped.exit_code == 4);
    CHECK_FALSE(mentions(stopped.err, "progress: "));
  }
  cluster.tool(logged + Words{"-t", "missing"}, 1);
  const Finished done = cluster.tool(logged + Words{"--json", "-v", "-j", "3", "-d", "postgres",
                                                    "--report-file", folder / "report"});
  CHECK(content_of(folder / "report") == done.out);

  const std::string log = content_of(folder / "log");
  CHECK(pids_in_log(log).size() >= 3);
  std::size_t place = 0;
  for (const char* words :
       {"started: ", "progress: ", "exit code 4\n", "error: there is no table missing",
        "exit code 1\n", "Vacuumed ", "exit code 0\n"}) {
    CAPTURE(words, log.substr(0, 4000));
    place = log.find(words, place);
    REQUIRE(place != std::string::npos);
  }
  const Finished text = cluster.tool({"-t", "missing", "--report-file", folder / "report"}, 1);
  CHECK(text.out.find('{') == std::string::npos);
  CHECK(Json::parse(content_of(folder / "report"))["outcome"].text() == "refused");
}

TEST_CASE("no log or report is written into a file that matters") {
  Cluster cluster;
  const std::string space = cluster.folder("space");
  cluster.sql(fmt::format("create tablespace s location '{}'", space));
  const Folder folder;
  std::filesystem::create_symlink(cluster.path("PG_VERSION"), folder / "link");
  std::filesystem::create_symlink(cluster.path("standby.signal"), folder / "dangling");
  std::filesystem::create_hard_link(cluster.path("pg_hba.conf"), folder / "hard");
  write_file(folder / "heap", page_of(cluster.path("global/1262"), 0));
  write_file(folder / "settings", "work_mem = 8MB\n");
  cluster.configure({{"include", folder / "settings"}});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {cluster.path("run.log"), "part of a cluster"},
      {cluster.path("base/../global/pg_control"), "part of a cluster"},
      {space + "/run.log", "part of a cluster"},
      {folder / "link", "part of a cluster"},
      {folder / "dangling", "leads nowhere"},
      {folder / "hard", "hard link"},
      {folder / "heap", "other than text"},
      {folder / "settings", "configuration file"},
      {folder / "new.conf", "configuration file"},
      {folder / "./undo", "also given to --undo-file"},
      {folder.path(), "is a folder"},
      {folder / "missing/log", "could not open"}};
  for (const char* flag : {"--log-file", "--report-file"}) {
    for (const auto& [path, cause] : cases)
      refused(cluster, cause, {flag, path, "--undo-file", folder / "undo"});
  }
  CHECK(content_of(folder / "settings") == "work_mem = 8MB\n");
  CHECK_FALSE(path_exists(folder / "undo"));
  refused(cluster, "also given to --log-file",
          {"--log-file", folder / "log", "--report-file", folder / "log"});
}

TEST_CASE("a log file on a full disk does not harm the run") {
  const Cluster cluster = cluster_with(bloated(2000));
  const Finished run = cluster.tool(kTableT + Words{"--json", "-v", "--log-file", "/dev/full"});
  CHECK(table_in(Json::parse(run.out))["tuples_removed"].number() == 1000);
  CHECK(mentions(run.err, "could not write the log file: No space left on device"));
}

TEST_CASE("root opens the log itself, for the directory's owner") {
  if (!running_as_root()) SKIP("only root becomes another user");
  const Cluster cluster;
  const Folder folder;
  const auto as_root = [&](const std::string& log) {
    return attempt(
        {.words = {tool_path(), cluster.data(), "--dry-run", "-t", "pg_authid", "--log-file", log},
         .as_owner = false});
  };
  std::filesystem::create_directory(folder / "roots");
  REQUIRE(::chmod((folder / "roots").c_str(), 0755) == 0);
  CHECK(as_root(folder / "roots/log").exit_code == 0);
  cluster.tool({"--dry-run", "-t", "pg_authid", "--log-file", folder / "roots/log"});
  const std::string log = content_of(folder / "roots/log");
  CHECK(pids_in_log(log).size() == 2);

  output_of({"/bin/ln", "-s", folder / "roots", folder / "link"});
  CHECK(mentions(as_root(folder / "link/log").err, "another user's link"));
  CHECK(content_of(folder / "roots/log") == log);
}

TEST_CASE("--cluster finds a Debian cluster's files, and recovers it with its settings") {
  Cluster cluster = cluster_with(bloated(2000));
  cluster.start();
  cluster.sql("delete from t");
  cluster.stop(Shutdown::immediate);
  const Folder root;
  const std::string name = fmt::format("{}/my-db", server_major());
  output_of({"/bin/mkdir", "-p", root / name});
  std::filesystem::rename(cluster.path("postgresql.conf"), root / name + "/postgresql.conf");
  append_to_file(root / name + "/postgresql.conf",
                 fmt::format("\ndata_directory = '{}'\n", cluster.data()));
  const auto run = [&](const Words& flags) {
    return attempt({.words = Words{tool_path(), "--json"} + flags,
                    .environment = {"PG_CLUSTER_CONF_ROOT=" + root.path(), "PGDATA=/nowhere"}});
  };
  const Finished done =
      run(kTableT + Words{"--recover", fmt::format("--cluster={}-my-db", server_major())});
  INFO(done.err);
  REQUIRE(done.exit_code == 0);
  CHECK(Json::parse(done.out)["data_directory"].text() == canonical_path(cluster.data()));
  CHECK(table_in(Json::parse(done.out))["tuples_removed"].number() >= 1000);

  const Finished unknown = run({"--cluster", "12/main"});
  CHECK(unknown.exit_code == 1);
  CHECK(mentions(Json::parse(unknown.out)["error"]["next_step"].text(), name));
  CHECK(mentions(run({"--cluster", name, "--log-file", root / name + "/environment"}).err,
                 "part of a cluster"));
}

}  // namespace
}  // namespace pgpvac::test
