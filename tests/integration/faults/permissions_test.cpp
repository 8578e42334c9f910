// Files that can be read but not written.
#include "integration/faults/victim.hpp"

namespace pgpvac::test {
namespace {

// The dry run does its work and then ends with the real run's refusal.
void both_are_refused(const Cluster& cluster, const std::string& path, const Words& flags) {
  CAPTURE(path);
  output_of({"chmod", "u-w", path});
  const Finished dry = cluster.tool(flags + Words{"--dry-run"}, 1);
  CHECK(mentions(dry.out, "Free now"));
  CHECK(mentions(dry.err, path));
  refused(cluster, dry.err, flags);
  output_of({"chmod", "u+w", path});
}

TEST_CASE("a vacuum is refused for each file that it could not write, and so is its dry run") {
  Cluster cluster = victim();
  const std::string undo_folder = cluster.folder("undo");
  const Words flags = kVictimTables + Words{"--undo-file", undo_folder + "/file"};
  for (const std::string& path :
       {victim_file(cluster, "t"), parent_path(victim_file(cluster, "t")) + "/1259",
        cluster.path("global/1262"), cluster.path("pg_xact/0000"), undo_folder,
        cluster.path("pg_wal/" + cluster.control("Latest checkpoint's REDO WAL file"))})
    both_are_refused(cluster, path, flags);

  output_of({"chmod", "u-w", victim_file(cluster, "t")});
  const Json salvaged =
      cluster.report(kTableT + Words{"--dry-run", "--salvage", cluster.folder("rows")});
  CHECK(table_in(salvaged)["tuples_salvaged"].number() == 1000);
  CHECK(mentions(salvaged["notes"].dump(), "A real run would be refused"));
}

TEST_CASE("a repair and an undo are refused for a file that they could not write") {
  const Cluster cluster = victim();
  const std::string table = victim_file(cluster, "t");
  overwrite(table, 4000, "damage");
  const std::string undo_file = cluster.folder("undo") + "/file";
  const Words repair = kTableT + Words{"--repair", "--discard-damaged", "--undo-file", undo_file};
  both_are_refused(cluster, table, repair);
  cluster.tool(repair);
  both_are_refused(cluster, table, {"--undo", undo_file});
  cluster.tool({"--undo", undo_file});
}

}  // namespace
}  // namespace pgpvac::test
