// The program as a shell sees it: streams, exit codes, signals and the JSON report.
#include <csignal>
#include <nlohmann/json.hpp>

#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

// Slow enough to be caught midway, however busy the machine.
const Words kCrawl = kTableT + Words{"-P", "--cost-delay", "100", "--cost-limit", "1"};

// Readers of the report must allow for new keys. Here, none may be missing from the schema or from
// the page that explains it.
std::string strict_schema() {
  const std::string docs = parent_path(PGPVAC_TESTDATA) + "/docs";
  const std::string page = content_of(docs + "/json-report.md");
  const auto tighten = [&](nlohmann::json& part) {
    if (!part.contains("properties")) return;
    part["additionalProperties"] = false;
    for (const auto& property : part["properties"].items()) {
      CAPTURE(property.key());
      CHECK(mentions(page, "`" + property.key() + "`"));
    }
  };
  nlohmann::json schema = nlohmann::json::parse(content_of(docs + "/report.schema.json"));
  tighten(schema);
  for (nlohmann::json& part : schema.at("$defs")) tighten(part);
  return schema.dump();
}

Finished validate(const std::string& report) {
  const Folder folder;
  write_file(folder / "schema.json", strict_schema());
  return attempt(
      {.words = {"/usr/bin/python3", "-m", "jsonschema", folder / "schema.json"}, .input = report});
}

Json valid(const Finished& run) {
  const Finished verdict = validate(run.out);
  INFO(verdict.err);
  CHECK(verdict.exit_code == 0);
  return Json::parse(run.out);
}

// In `script`, "$@" is the tool with its data directory and `flags`.
Command in_shell(const std::string& script, const Cluster& cluster, const Words& flags) {
  return {Words{"/bin/sh", "-c", script, "sh", tool_path(), cluster.data()} + flags};
}

void wait_for_progress(Process& run) {
  wait_until([&] { return mentions(run.err(), "progress: ") || !run.running(); }, "progress");
}

TEST_CASE("every outcome gives a report that fits the schema") {
  Cluster cluster = cluster_with(bloated(20'000));
  const std::string file = cluster.file_of("t");
  cluster.sql("begin; create table other(); prepare transaction 'pending'");

  const Finished plan = cluster.tool({"--json", "--dry-run", "-t", "t"});
  CHECK(valid(plan)["tables"][0]["slices"].size() > 0);
  std::string wrong = plan.out;
  CHECK(validate(wrong.replace(wrong.find("wal_bytes"), 3, "log")).exit_code != 0);

  CHECK(valid(cluster.tool(kCrawl + Words{"--json", "--time-limit", "1s"}, 4))["outcome"].text() ==
        "stopped");

  const Json done = valid(cluster.tool(kTableT + Words{"--json"}));
  CHECK(done["tables"][0]["indexes"].size() == 4);
  CHECK(done["blockers"][0]["name"].text() == "pending");

  const Finished refused = cluster.tool({"--json", "--rel", "99999"}, 1);
  CHECK(mentions(refused.err, valid(refused)["error"]["cause"].text()));
  CHECK(mentions(refused.err, "next: "));

  overwrite(file, 5 * 8192 + 4000, "damage");
  const Json partial = valid(cluster.tool(kTableT + Words{"--json", "--disable-page-skipping"}, 3));
  CHECK(partial["problems"][0]["block"].number() == 5);

  const Finished usage = cluster.tool({"--json", "--jobs", "many"}, 2);
  CHECK(usage.out.empty());
  CHECK(mentions(usage.err, "--jobs"));
}

TEST_CASE("names that are not UTF-8 leave the output valid") {
  Cluster cluster = cluster_with(
      R"(do $$ begin execute format('create table %I as select 1', E'caf\351\033'); end $$)",
      {.initdb_flags = {"--encoding=SQL_ASCII", "--locale=C"}});
  CHECK(valid(cluster.tool({"--rel", "16384", "--json"}))["tables"][0]["name"].text() ==
        R"(caf\xe9\x1b)");
  CHECK(mentions(cluster.tool({"--rel", "16384", "-v"}).out, R"(public.caf\xe9\x1b)"));
}

TEST_CASE("signals stop a run cleanly") {
  Cluster cluster = cluster_with(bloated(100'000));
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGHUP}) {
    CAPTURE(signal);
    Process run = cluster.spawn(kCrawl);
    wait_for_progress(run);
    run.signal(signal);
    const Finished stopped = run.wait();
    CHECK(stopped.exit_code == 4);
    CHECK(stopped.out.starts_with("Stopped early."));
    CHECK(mentions(stopped.err, "progress: postgres.public.t ("));
    CHECK(cluster.control("Database cluster state") == "shut down");
  }

  INFO("Under nohup a hang-up is ignored, and the failsafe ends the cost delay.");
  Process run(in_shell(R"(exec nohup "$@")", cluster, kCrawl + Words{"--json"}));
  wait_for_progress(run);
  for (const int signal : {SIGHUP, SIGPIPE, SIGUSR2}) run.signal(signal);
  const Finished finished = run.wait();
  CHECK(finished.exit_code == 0);
  CHECK(Json::parse(finished.out)["tables"][0]["failsafe"].flag());
  CHECK(cluster.number("select count(*) from t") == 50'000);
}

TEST_CASE("closed and full streams do no harm") {
  Cluster cluster = cluster_with(bloated(20'000));
  CHECK(attempt(in_shell(R"(exec "$@" <&- >&- 2>&-)", cluster, {"-v", "-P"})).exit_code == 0);
  output_of({server_program("pg_checksums"), "--check", cluster.data()});

  const Finished full = attempt(in_shell(R"(exec "$@" >/dev/full)", cluster, kTableT));
  CHECK(full.exit_code == 1);
  CHECK(mentions(full.err, "standard output"));
  CHECK(cluster.number("select count(*) from t") == 10'000);
}

TEST_CASE("the directory may come from PGDATA, and -q prints nothing") {
  const Cluster cluster = cluster_with(bloated(20'000));
  const Finished plan = attempt({.words = {tool_path(), "--dry-run", "-t", "t"},
                                 .environment = {"PGDATA=" + cluster.data(), "LC_ALL=C"}});
  CHECK(mentions(plan.out, "To remove   10,000 dead rows"));
  CHECK(mentions(plan.out, "public.t  ################"));

  const Finished quiet = attempt(
      {.words = {tool_path(), "-q", "-D", "data/"}, .directory = parent_path(cluster.data())});
  CHECK(quiet.exit_code == 0);
  CHECK(quiet.out.empty());
  CHECK(quiet.err.empty());
}

}  // namespace
}  // namespace pgpvac::test
