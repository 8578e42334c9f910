// Runs on a data disk that is nearly full: the refusal, its ways out, and --force.
#include <fcntl.h>
#include <unistd.h>

#include "integration/faults/small_disk.hpp"
#include "support/server/templates.hpp"

namespace pgpvac::test {
namespace {

const Words kAll{"-d", "postgres", "--schema", "public", "--freeze", "-j", "2"};

// Each kind of new space is several megabytes: maps for the small tables, the journal for u, WAL
// and an undo file for t, whose second half is cut off.
Cluster space_hungry_cluster() {
  return Cluster::from_template("space-hungry", [] {
    return cluster_with(
        R"(create table t as select i a, repeat('x', 500) pad from generate_series(1, 24000) i;
           create unlogged table u as select * from t where a <= 8000;
           create index on t(a); delete from t where a % 8 = 0 or a > 12000;
           do $$ begin for i in 1..120 loop
             execute format('create table small%s as select 1 a', i); end loop; end $$;)",
        {.initdb_flags = {"--wal-segsize=1"},
         .settings = {{"max_wal_size", "4MB"}, {"min_wal_size", "2MB"}, {"wal_recycle", "off"}}});
  });
}

std::string space_hungry_rows() {
  return template_text("space-hungry rows", [] { return rows_of_copy(space_hungry_cluster()); });
}

// Returns the flag that says that the link is this copy's own.
Words move_wal(const Cluster& cluster) {
  const std::string elsewhere = cluster.folder("other_disk") + "/pg_wal";
  output_of({"mv", cluster.path("pg_wal"), elsewhere});
  output_of({"ln", "-s", elsewhere, cluster.path("pg_wal")});
  return {"--follow-links"};
}

void stops_for_space(const Cluster& cluster, const Words& flags) {
  CHECK(mentions(cluster.tool(flags + Words{"--dry-run"}).out, "may stop early"));
  CHECK(mentions(cluster.tool(flags, 4).out, "nearly full"));
  stopped_cleanly(cluster);
}

TEST_CASE("--force stops cleanly, whatever fills the disk") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  const std::string filler = GENERATE("maps", "maps without WAL", "journal", "WAL and maps",
                                      "undo file", "undo file without WAL");
  CAPTURE(filler);
  Cluster cluster = space_hungry_cluster();
  const std::string undo_folder = cluster.folder("undo");
  const bool undoes = filler.starts_with("undo");
  Words flags =
      filler == "journal" ? Words{"-d", "postgres", "-t", "u", "--freeze", "-j", "2"} : kAll;
  if (filler.ends_with("without WAL")) flags.emplace_back("--no-wal");
  if (undoes) flags = flags + Words{"--undo-file", undo_folder + "/file"};
  if (filler == "maps") flags = flags + Words{"--index-cleanup", "off"};

  SmallDisk disk(undoes ? undo_folder : filler == "maps" ? cluster.path("base") : cluster.data());
  if (filler == "journal") flags = flags + move_wal(cluster);
  disk.leave_free(filler == "WAL and maps" || undoes ? 8 * kMegabyte : 5 * kMegabyte / 2);
  const Finished dry = cluster.tool(flags + Words{"--dry-run"}, 1);
  CHECK(mentions(dry.err, "--force goes ahead"));
  refused(cluster, dry.err, flags);
  stops_for_space(cluster, flags + Words{"--force"});
  disk.leave_free(32 * kMegabyte);
  intact(cluster, space_hungry_rows());
}

TEST_CASE("each way out that a refusal for space names works") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  const std::string way = GENERATE("move pg_wal", "--no-wal", "--undo-file on another disk");
  Cluster cluster = space_hungry_cluster();
  cluster.configure({{"archive_mode", "on"}});
  SmallDisk disk(cluster.data());
  disk.leave_free(10 * kMegabyte);
  refused(cluster, way, kAll);

  Words flags = kAll + Words{"--no-wal", "--force"};
  if (way == "move pg_wal") {
    flags = kAll + move_wal(cluster);
    disk.leave_free(10 * kMegabyte);
  } else if (way != "--no-wal") {
    flags = flags + Words{"--undo-file", cluster.folder("undo") + "/file"};
  }
  const Json plan = cluster.report(flags + Words{"--dry-run"});
  CHECK(plan["disks"].size() == (way == "--no-wal" ? 1 : 2));
  CHECK(plan["disks"][0]["free_bytes"].number() == 10 * kMegabyte);
  cluster.tool(flags);
  const auto taken =
      10 * kMegabyte - static_cast<std::int64_t>(filesystem_of(cluster.data()).available_bytes);
  CHECK(plan["disks"][0]["needed_bytes"].number() >= taken);
  stopped_cleanly(cluster);
}

TEST_CASE("a lack of inodes for new maps is refused") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  const Cluster cluster = space_hungry_cluster();
  const SmallDisk disk(cluster.path("base"));
  disk.leave_inodes(100);
  refused(cluster, "too few inodes", kAll + Words{"--force"});
}

TEST_CASE("an undo is refused where a table that was cut has no room to grow back") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  const Cluster cluster = space_hungry_cluster();
  SmallDisk disk(cluster.path("base"));
  const Fingerprint before = cluster.fingerprint();
  const std::string undo_file = cluster.folder("undo") + "/file";
  cluster.tool(kTableT + Words{"--undo-file", undo_file});
  disk.leave_free(4 * kMegabyte);
  refused(cluster, "too little disk space", {"--undo", undo_file, "--dry-run"});
  refused(cluster, "too little disk space", {"--undo", undo_file});
  disk.leave_free(8 * kMegabyte);
  cluster.tool({"--undo", undo_file});
  CHECK(differences(before, cluster.fingerprint()).empty());
}

// Puts a cluster on an XFS of its own, where a copy shares every extent with it.
class ReflinkedCluster {
 public:
  explicit ReflinkedCluster(const Cluster& cluster) : data_(cluster.data()) {
    File::open(aside_ / "image", O_RDWR | O_CREAT).resize(300 * kMegabyte);  // the smallest XFS
    REQUIRE(succeeds_as_caller({"/sbin/mkfs.xfs", "-q", aside_ / "image"}));
    if (!succeeds_as_caller({"mount", "-o", "loop", aside_ / "image", disk_.path()})) return;
    give_to_owner(disk_.path());
    copy_folder(data_, disk_ / "original");
    output_of({"cp", "-a", "--reflink=always", disk_ / "original", disk_ / "copy"});
    REQUIRE(::mount((disk_ / "copy").c_str(), data_.c_str(), nullptr, MS_BIND, nullptr) == 0);
    mounted_ = true;
  }
  ReflinkedCluster(const ReflinkedCluster&) = delete;
  ReflinkedCluster& operator=(const ReflinkedCluster&) = delete;
  ~ReflinkedCluster() {
    for (const std::string& mount : {data_, disk_.path()}) ::umount2(mount.c_str(), MNT_DETACH);
  }

  bool is_there() const { return mounted_; }
  void leave_free(std::int64_t bytes) const {
    const File filler = File::open(disk_ / "filler", O_RDWR | O_CREAT | O_TRUNC);
    REQUIRE(::syncfs(filler.descriptor()) == 0);
    const auto available = static_cast<std::int64_t>(filesystem_of(data_).available_bytes);
    REQUIRE(::fallocate(filler.descriptor(), 0, 0, available - bytes) == 0);
  }

 private:
  std::string data_;
  Folder aside_;
  Folder disk_;
  bool mounted_ = false;
};

TEST_CASE("pages that a reflinked copy shares need new space") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  Cluster cluster = space_hungry_cluster();
  const ReflinkedCluster disk(cluster);
  if (!disk.is_there()) SKIP("it needs a loop device and XFS");
  const Words flags = kTableT + Words{"--freeze", "--no-wal", "-j", "2"};
  disk.leave_free(8 * kMegabyte);
  refused(cluster, "copies on write", flags);
  stops_for_space(cluster, flags + Words{"--force"});

  disk.leave_free(32 * kMegabyte);
  cluster.tool(flags);
  intact(cluster, space_hungry_rows());
}

}  // namespace
}  // namespace pgpvac::test
