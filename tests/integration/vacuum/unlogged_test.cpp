// Unlogged tables, whose segments are written anew where most of their pages change.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "format/page.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

// Two in three of its pages have dead rows.
Cluster with_unlogged_table() {
  return Cluster::from_template("mostly dead unlogged table", [] {
    return cluster_with(R"(
        create unlogged table t as select generate_series(1, 200000) a;
        create index t_a on t(a); vacuum freeze t;
        delete from t where a % 5 = 0 and a / 1000 % 3 <> 0)");
  });
}

// A shadow is another file than the segment whose place it takes. The old one then has no name.
class FileIdentity {
 public:
  explicit FileIdentity(const std::string& path) : old_(File::open(path, O_RDONLY)) {}

  bool is_replaced() const {
    struct stat status {};
    REQUIRE(::fstat(old_.descriptor(), &status) == 0);
    return status.st_nlink == 0;
  }

 private:
  File old_;
};

}  // namespace

TEST_CASE("an unlogged table that mostly changes is written anew, as the server would leave it",
          "[short]") {
  Cluster cluster = with_unlogged_table();
  const FileIdentity heap(cluster.file_of("t"));
  const FileIdentity index(cluster.file_of("t_a"));
  same_as_server(cluster, kTableT + kThorough + Words{"-j", GENERATE(as<std::string>(), "1", "3")});
  CHECK(heap.is_replaced());
  CHECK(index.is_replaced());
  keeps_working(cluster, "insert into t select generate_series(-50000, -1)");
}

TEST_CASE("an unlogged table is changed in place where a new file would cost or break something") {
  Cluster cluster = with_unlogged_table();
  const std::string path = cluster.file_of("t");
  const Folder folder;
  Words flags = kTableT + kThorough;
  SECTION("few pages change") {
    cluster.sql("vacuum t; delete from t where a < 20000");
  }
  SECTION("an undo file needs the old pages anyway") {
    flags = flags + Words{"--undo-file", folder / "undo"};
  }
  SECTION("a time limit must be kept") {
    flags = flags + Words{"--time-limit", "1h"};
  }
  SECTION("its file has permissions of its own") {
    REQUIRE(::chmod(path.c_str(), 0644) == 0);
  }
  SECTION("its file is a link") {
    REQUIRE(::rename(path.c_str(), (folder / "moved").c_str()) == 0);
    REQUIRE(::symlink((folder / "moved").c_str(), path.c_str()) == 0);
  }
  const FileIdentity heap(path);
  const auto content = std::hash<std::string>()(content_of(path));
  CHECK(table_in(cluster.report(flags))["tuples_removed"].number() > 10'000);
  CHECK_FALSE(heap.is_replaced());
  CHECK(std::hash<std::string>()(content_of(path)) != content);
  CHECK(std::filesystem::is_symlink(path) == path_exists(folder / "moved"));
  sound(cluster);
}

TEST_CASE("a damaged page of an unlogged table goes into the new file as it is") {
  Cluster cluster = with_unlogged_table();
  const std::string path = cluster.file_of("t");
  overwrite(path, 7 * kPageSize + 5000, "damage");
  const std::string damaged = page_of(path, 7);
  const FileIdentity heap(path);
  const Json report = cluster.report(kTableT + kThorough, 3);
  CHECK(report["problems"].size() == 1);
  CHECK(heap.is_replaced());
  CHECK((page_of(path, 7) == damaged));
}

TEST_CASE("a shadow is completed after a stop, and removed after a kill", "[short]") {
  Cluster cluster = with_unlogged_table();
  const std::string before = rows_of_copy(cluster);
  const std::string shadow = cluster.file_of("t_a") + ".1000000";
  Process run =
      cluster.spawn(kTableT + kThorough + Words{"--cost-delay", "10", "--cost-limit", "200"});
  wait_until([&] { return path_exists(shadow) || !run.running(); }, "the shadow is made");
  if (GENERATE(false, true)) {
    run.signal(SIGINT);
    CHECK(run.wait().exit_code == 4);
  } else {
    run.kill();
    REQUIRE(path_exists(shadow));
    Cluster served = cluster.clone();
    CHECK(served.number("select count(*) from t") == 0);
    CHECK_FALSE(path_exists(served.file_of("t_a") + ".1000000"));
    cluster.tool(kTableT + kThorough);
  }
  CHECK_FALSE(path_exists(shadow));
  stopped_cleanly(cluster);
  intact(cluster, before);
}

}  // namespace pgpvac::test
