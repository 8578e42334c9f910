// --undo-file and --undo.
#include <filesystem>

#include "damage.hpp"

namespace pgpvac::test {
namespace {

namespace fs = std::filesystem;

// A vacuum of it edits and truncates tables, makes maps, and fills several WAL segments.
Cluster busy_cluster() {
  Cluster cluster({.initdb_flags = {"--wal-segsize=1"}});
  cluster.sql("create tablespace other location '" + cluster.folder("other") + "';" +
              bloated(10000) + thousand_rows("u", "unlogged") + R"(
      alter table u set tablespace other; delete from u where a > 300; delete from t where a > 8000)");
  return cluster;
}

}  // namespace

TEST_CASE("undo puts every byte back", "[short]") {
  Cluster cluster = busy_cluster();
  const Folder out;
  const auto undone = [&](const std::string& name, const Words& flags) {
    INFO(name);
    const Fingerprint before = cluster.fingerprint();
    cluster.tool(flags + Words{"--undo-file", out / name, "-j", "3"});
    const Fingerprint changed = cluster.fingerprint();
    REQUIRE(changed != before);
    cluster.tool({"--undo", out / name, "--dry-run"});
    CHECK(differences(changed, cluster.fingerprint()).empty());
    cluster.tool({"--undo", out / name});
    CHECK(differences(before, cluster.fingerprint()).empty());
    cluster.tool({"--undo", out / name});
    CHECK(differences(before, cluster.fingerprint()).empty());
  };
  undone("vacuum", kThorough);
  undone("without-wal", {"--no-wal"});
  const std::string file = cluster.file_of("t");
  scribble(file, 5);
  scribble(cluster.file_of("pg_class") + "_vm", 0);
  undone("repair", {"--repair", "--discard-damaged"});
}

TEST_CASE("undo takes back a run that was killed, and can itself be interrupted") {
  Cluster cluster = busy_cluster();
  const std::string table = cluster.file_of("t");
  const Fingerprint before = cluster.fingerprint();
  const Folder out;
  Process crawling = cluster.spawn(
      {"--undo-file", out / "killed", "--freeze", "--cost-delay", "10", "--cost-limit", "200"});
  wait_until([&] { return file_size(out / "killed").value_or(0) > 200'000; },
             "some pages to be written");
  REQUIRE(crawling.kill().exit_code != 0);
  cluster.tool({"--undo", out / "killed"});
  CHECK(differences(before, cluster.fingerprint()).empty());

  cluster.tool({"--undo-file", out / "whole"});
  fs::permissions(table, fs::perms::owner_write, fs::perm_options::remove);
  refused(cluster, "Permission denied", {"--undo", out / "whole"});
  fs::permissions(table, fs::perms::owner_write, fs::perm_options::add);
  // The undo removes this file last, and cannot remove a folder.
  const std::string obstacle = cluster.folder("data/pgpvac-offline.unfinished");
  CHECK(cluster.report({"--undo", out / "whole"}, 1)["outcome"].text() == "failed");
  remove_path(obstacle);
  refused(cluster, "--undo again");
  CHECK(attempt({{server_program("postgres"), "--single", "-D", cluster.data(), "postgres"}})
            .exit_code != 0);
  cluster.tool({"--undo", out / "whole"});
  CHECK(differences(before, cluster.fingerprint()).empty());
}

TEST_CASE("undo refuses a damaged file, another cluster, and one that has moved on") {
  Cluster cluster = cluster_with(bloated(1000));
  const Folder out;
  cluster.tool(kTableT + Words{"--undo-file", out / "first"});
  const std::string good = content_of(out / "first");
  const auto flipped = [&](std::size_t place) {
    std::string bytes = good;
    bytes[place] ^= 1;
    return bytes;
  };
  for (const std::string& bad :
       {flipped(30), flipped(good.size() / 2), flipped(good.size() - 1),
        good.substr(0, good.size() - 1), good.substr(0, 64), std::string()}) {
    write_file(out / "bad", bad);
    refused(cluster, "damaged", {"--undo", out / "bad"});
  }
  // Clusters with other flags come from another initdb, and so have another system identifier.
  refused(Cluster({.initdb_flags = {"--wal-segsize=1"}}), "another cluster",
          {"--undo", out / "first"});

  cluster.tool({"--freeze", "--undo-file", out / "second"});
  refused(cluster, "newest first", {"--undo", out / "first"});
  Cluster started = cluster.clone();
  started.sql("select");
  refused(started, "has been started", {"--undo", out / "second"});
  cluster.tool({"--undo", out / "second"});
  cluster.tool({"--undo", out / "first"});
  CHECK(cluster.report(kTableT)["tables"][0]["tuples_removed"].number() == 500);
}

TEST_CASE("an undo file is new, lies outside the cluster, and covers no recovery") {
  Cluster cluster;
  const std::string tablespace = cluster.folder("other");
  cluster.sql("create tablespace other location '" + tablespace + "'");
  const std::string wal = cluster.folder("wal") + "/pg_wal";
  fs::rename(cluster.path("pg_wal"), wal);
  fs::create_directory_symlink(wal, cluster.path("pg_wal"));
  const Folder out;
  write_file(out / "taken", "evidence");
  fs::create_directory_symlink(cluster.path("base"), out / "link");

  for (const Words& mode : {Words{}, Words{"--repair"}}) {
    refused(cluster, "exists", mode + Words{"--undo-file", out / "taken"});
    for (const std::string& folder :
         {cluster.data(), out / "link", tablespace, wal, wal + "/archive_status"})
      refused(cluster, "inside", mode + Words{"--undo-file", folder + "/undo"});
  }
  CHECK(content_of(out / "taken") == "evidence");
  for (const char* flag : {"--recover", "--promote"})
    CHECK(mentions(cluster.tool({flag, "--undo-file", out / "new"}, 2).err, "cannot be undone"));
}

}  // namespace pgpvac::test
