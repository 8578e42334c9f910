// What maintenance-window does before the stop and after the start.
#include <fmt/core.h>

#include "support/server/window_script.hpp"

namespace pgpvac::test {
namespace {

// A stand-in for the tool that runs it, and then edits its report with a script for sed.
std::string tool_with_edited_report(const Service& service, const std::string& edit) {
  write_file(service.notes + "/edit", edit);
  return write_program(service.notes + "/tool", fmt::format(R"(#!/bin/sh
{} "$@"; code=$?
for word; do [ "$previous" = --report-file ] && report=$word; previous=$word; done
[ -f "$report" ] && sed -E -i -f {}/edit "$report"
exit $code
)",
                                                            tool_path(), service.notes));
}

}  // namespace

TEST_CASE("a window is planned while the server runs, so a wrong name costs no restart",
          "[short]") {
  const Service service{Cluster()};
  service.start();
  service.sql(bloated(1000));  // in the server's buffers only
  const std::string started = service.start_time();

  const Finished planned = service.run(Words{"--plan", "--"} + kTableT, 0);
  CHECK(mentions(planned.err, "Nothing was stopped"));
  CHECK_FALSE(mentions(planned.err, "but the time limit is"));
  CHECK(planned.out.empty());
  CHECK(mentions(service.run({"--", "-t", "no_such_table"}, 1).err, "no_such_table"));
  CHECK(mentions(service.run({"--", "-d", "no_such_database"}, 1).err, "no_such_database"));
  service.run({"--", "--undo-file", service.notes + "/log"}, 1);
  service.run({"--log-file", service.cluster.path("postgresql.auto.conf")}, 1);
  service.run({"--analyze", "--username", "stranger"}, 1);
  for (const Words& arguments : std::vector<Words>{{"--follow-up", "analyse"},
                                                   {"--sequences"},
                                                   {"--subscribe"},
                                                   {"--catch-up", "--analyze"},
                                                   {"--port", "5"}}) {
    service.run(arguments, 2);
  }

  const std::string slow =
      tool_with_edited_report(service, R"(s/"estimated_seconds":[^,]*/"estimated_seconds":90.5/)");
  CHECK(mentions(
      service.run(Words{"--plan", "--time-limit=1min", "--tool", slow, "--"} + kTableT, 0).err,
      "may take 91 s, but the time limit is 60 s"));
  CHECK(service.start_time() == started);
}

TEST_CASE("a window that was too short to keep any work promises no progress") {
  const Service service(cluster_with(bloated(1000)));
  const std::string hopeless = tool_with_edited_report(
      service, R"(s/"time_limit_needed_seconds":[^,]*/"time_limit_needed_seconds":500/)");
  const std::string told =
      service
          .run(Words{"--no-estimate", "--time-limit=2s", "--tool", hopeless, "--", "--freeze"} +
                   kCrawling,
               4)
          .err;
  INFO(told);
  CHECK(mentions(told, "Give a --time-limit of at least 50"));
  CHECK_FALSE(mentions(told, "the next window goes on"));
}

TEST_CASE("a Ctrl-C that ends a look at the server does not keep it from being started") {
  const Folder folder;
  const std::string script =
      content_of(parent_path(PGPVAC_TESTDATA) + "/scripts/window/server.sh") + R"(
      cd "$0" && echo down >state
      patience=5
      say() { :; }
      finish_interrupted_run() { :; }
      control_server() { echo ready >state; }
      server_state() { if [[ -e asked ]]; then rm asked; else touch asked && cat state; fi; }
      bring_up && cat state)";
  CHECK(mentions(output_of({"bash", "-c", script, folder / "."}), "ready"));
}

TEST_CASE("after the start, a window runs what the report has left to the server") {
  const std::string database = R"(é'; \! $(x) :y)";
  const std::string table = R"x("é'""; \q $(x) :y")x";
  const Service service{Cluster()};
  service.start();
  service.sql(fmt::format(R"(create database "{}")", database));
  service.sql(fmt::format(R"(
      create table {0} as select i a from generate_series(1, 20000) i;
      create index ranges on {0} using brin (a) with (pages_per_range = 1);
      delete from {0} where a % 2 = 0)",
                          table),
              database);
  // Its ANALYZE fails, since the statistics need a value that cannot be computed.
  service.sql(R"(
      create function f(int) returns int immutable language plpgsql as $$ begin return $1; end $$;
      create table broken as select i a from generate_series(1, 1000) i;
      create index on broken(f(a));
      create or replace function f(int) returns int immutable language plpgsql as $$ begin return 1 / 0; end $$;
      delete from broken where a % 2 = 0;)" +
              bloated(1000));
  const std::string analyzed =
      R"(select string_agg(distinct attname, '' order by attname) from pg_stats
                                  where schemaname = 'public')";
  const std::string log_file = service.notes + "/window.log";

  const Finished done = service.run({"--follow-up", "all", "--log-file", log_file, "--", "--full",
                                     "--min-bloat", "0", "--schema", "public"},
                                    3);
  INFO(done.err);
  CHECK(mentions(done.out, "Rewrote"));
  CHECK(mentions(done.err, "division by zero"));
  CHECK(service.sql(analyzed) == "abcd");
  CHECK(service.sql(analyzed, database) == "a");
  CHECK(service.sql("select brin_summarize_new_values('ranges')", database) == "0");
  const std::string log = content_of(log_file);
  CHECK(log.find("stopping the server") < log.find("Rewrote"));
  CHECK(log.find("Rewrote") < log.find("division by zero"));
  CHECK(mentions(log, "division by zero"));

  // Only the kinds that were asked for are run, and the user's flags for the tool still work.
  service.sql(fmt::format("delete from {} where a % 3 = 0", table), database);
  const std::string own_log = service.notes + "/tool.log";
  const Finished quiet = service.run({"--analyze", "--", "--full", "-d", database, "-t", table,
                                      "--json", "-q", "--log-file", own_log},
                                     0);
  CHECK(Json::parse(quiet.out)["full"].flag());
  CHECK(mentions(content_of(own_log), "Rewrote"));
  CHECK(service.sql("select brin_summarize_new_values('ranges') > 0", database) == "t");
}

}  // namespace pgpvac::test
