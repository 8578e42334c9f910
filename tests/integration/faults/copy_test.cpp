// A run on a copy never reaches the original's files, however the copy was made.
#include <fmt/core.h>

#include <csignal>
#include <ctime>

#include "integration/faults/mounts.hpp"
#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

const Words kQuickRun = kTableT + Words{"--no-sync"};

// It is small, and t lies in the tablespace at `space`.
Cluster with_tablespace(const Folder& space) {
  Cluster cluster({.initdb_flags = {"--wal-segsize=1"},
                   .settings = {{"min_wal_size", "2MB"}, {"max_wal_size", "2MB"}}});
  const Running server(cluster);
  cluster.sql(fmt::format("create tablespace s location '{}'", space.path()));
  cluster.sql("set default_tablespace = s;" + bloated(100));
  cluster.sql(R"(update pg_database set datistemplate = false;
                 drop database template0; drop database template1; checkpoint)");
  return cluster;
}

// So that postmaster.opts has no full path.
void start_and_stop(const Cluster& cluster, bool by_pgdata) {
  const Words words{server_program("postgres"), "-p", cluster.address()[3]};
  Process server(by_pgdata ? Command{words, {"PGDATA=" + cluster.data()}}
                           : Command{.words = words + Words{"-D", "data"},
                                     .directory = parent_path(cluster.data())});
  wait_until([&] { return mentions(server.err(), "ready to accept"); }, "the server starts");
  server.signal(SIGINT);
  REQUIRE(server.wait().exit_code == 0);
}

Cluster copied(const Cluster& original, const std::string& script) {
  Cluster copy = Cluster::blank();
  output_of({"sh", "-c", script, original.data(), copy.data()});
  return copy;
}

TEST_CASE("a copy is known without a path in postmaster.opts, and the original needs no flag") {
  const Folder space;
  const Cluster original = with_tablespace(space);
  for (const bool by_pgdata : {true, false}) {
    CAPTURE(by_pgdata);
    start_and_stop(original, by_pgdata);
    for (const char* script : {R"(cp -a "$0" "$1")", R"(cp -r "$0" "$1")",
                               R"(mkdir "$1"; tar -cf - -C "$0" . | tar -xf - -C "$1")"}) {
      CAPTURE(script);
      const Cluster copy = copied(original, script);
      refused(copy, "a link in it leads outside, to " + space.path(), kQuickRun);
      refused(copy, "--follow-links", kQuickRun + Words{"--dry-run"});
      original.tool(kQuickRun);
    }
  }

  // A change of owner does not make it a copy.
  output_of({"chown", "-R", "--reference", original.data(), original.data()});
  original.tool(kQuickRun);

  const Cluster copy = copied(original, R"(cp -a "$0" "$1")");
  const Folder rescued;
  copy.tool(kTableT + Words{"--dry-run", "--salvage", rescued / "rows"});
  const Words undo{"--undo-file", rescued / "undo"};
  copy.tool(kQuickRun + undo + Words{"--follow-links"});
  refused(copy, "--follow-links", kQuickRun);
  refused(copy, "--follow-links", {"--undo", rescued / "undo", "--dry-run"});

  const Cluster linked = copied(original, R"(cp -al "$0" "$1")");
  refused(linked, "made of hard links", kQuickRun + Words{"--follow-links"});
  original.tool(kQuickRun);
  // The two share postmaster.opts, so the original's next start looks like the copy's own.
  start_and_stop(original, true);
  refused(linked, "made of hard links", kQuickRun + Words{"--follow-links"});
  original.tool(kQuickRun);
}

TEST_CASE(
    "without postmaster.opts, a link that came with a copy needs the flag, and a new one not") {
  const Cluster original = cluster_with(bloated(100));
  remove_path(original.path("postmaster.opts"));
  const Folder elsewhere;
  const Cluster restored =
      copied(original, fmt::format(R"(cp -a "$0" "$1"; mv "$1/pg_wal" {0}; ln -s {0} "$1/pg_wal")",
                                   elsewhere / "wal"));
  restored.tool(kQuickRun);
  refused(copied(restored, R"(cp -a "$0" "$1")"), "was copied, and a link in it", kQuickRun);
  refused(copied(original, R"(cp -al "$0" "$1")"), "made of hard links", kQuickRun);
}

// A snapshot has all the times of its original, so the original can stand in for one.
TEST_CASE("a snapshot is known by the original's lock file, or by what that has written since",
          "[containers]") {
  const Folder space;
  const Cluster cluster = with_tablespace(space);
  start_and_stop(cluster, true);
  const Folder original;
  const std::string lock = cluster.path("postmaster.pid");
  write_file(original / "postmaster.pid", fmt::format("1\n{}\n{}\n5432\n\n\n 1 0\nready\n",
                                                      original.path(), std::time(nullptr)));
  write_file(lock, content_of(original / "postmaster.pid"));
  refused(cluster, "copied or moved from " + original.path(), kQuickRun);
  remove_path(lock);

  output_of({"find", space.path(), "-type", "f", "-exec", "touch", "--date=1 second", "{}", "+"});
  refused(cluster, "was written after this cluster had shut down", kQuickRun);
  cluster.tool(kQuickRun + Words{"--follow-links"});
}

TEST_CASE("a dry run on a read-only mount shows its plan and the refusal, and still salvages") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  const Cluster cluster = cluster_with(bloated(100));
  const std::string data = cluster.data();
  REQUIRE(::mount(data.c_str(), data.c_str(), nullptr, MS_BIND, nullptr) == 0);
  CHECK(::mount(nullptr, data.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr) == 0);
  const Folder rescued;
  const Finished dry = cluster.spawn(kTableT + Words{"--dry-run", "--json"}).wait();
  const Finished salvage =
      cluster.spawn(kTableT + Words{"--dry-run", "--salvage", rescued / "rows"}).wait();
  ::umount(data.c_str());

  CHECK(dry.exit_code == 1);
  CHECK(mentions(dry.err, "Read-only file system"));
  CHECK(table_in(Json::parse(dry.out))["tuples_removed"].number() == 50);
  CHECK(salvage.exit_code == 0);
}

}  // namespace
}  // namespace pgpvac::test
