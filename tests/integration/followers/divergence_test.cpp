// A standby's files may differ from its primary's wherever the server writes without WAL.
#include <fmt/core.h>

#include "commit/horizons.hpp"
#include "commit/local_disk.hpp"
#include "commit/transaction.hpp"
#include "followers.hpp"
#include "mvcc/transactions.hpp"

namespace pgpvac::test {

TEST_CASE("a standby gets the all-visible flag with its map bit") {
  Cluster primary = lean_cluster({}, false);
  primary.start();
  primary.sql("create table t as select generate_series(1, 100) a");
  primary.sql("vacuum freeze t");
  primary.sql("select pg_truncate_visibility_map('t')");
  Cluster standby = primary.standby();
  const std::string standby_file = standby.path(primary.sql("select pg_relation_filepath('t')"));
  // As if the flag had reached the primary's disk, and a crash had taken its record.
  constexpr std::size_t kFlagsOffset = 10;
  REQUIRE(page_of(standby_file, 0)[kFlagsOffset] == page_flag::kAllVisible);
  overwrite(standby_file, kFlagsOffset, std::string(1, '\0'));
  standby.start();
  const std::string state = "select all_visible, pd_all_visible from pg_visibility('t')";
  REQUIRE(standby.sql(state) == "f|f");

  vacuum_between_starts(primary, kTableT + kThorough);
  catch_up(standby, primary);
  CHECK(standby.sql(state) == "t|t");
}

TEST_CASE("a standby gets the blocks that its free space maps offer") {
  Cluster primary = busy_primary(lean_cluster({}, false));
  Cluster standby = running_standby(primary);
  const Words files{primary.file_of("t"), primary.file_of("t_a_idx")};
  primary.stop();
  for (const std::string& file : files) append_to_file(file, std::string(3 * kPageSize, '\0'));
  const Words flags = kTableT + kThorough + Words{"--no-truncate"};
  primary.tool(flags);
  CHECK(table_in(primary.report(flags))["map_pages_written"].number() == 0);
  primary.start();

  catch_up(standby, primary);
  const std::string sizes = "select pg_relation_size('t'), pg_relation_size('t_a_idx')";
  CHECK(standby.sql(sizes) == primary.sql(sizes));
  promote(standby);
  standby.sql(kRefill);
  sound(standby);
}

TEST_CASE("no checkpoint tells of a change before its record") {
  constexpr std::uint32_t kFirstOfSegment = 2 << 20;
  Cluster cluster = lean_cluster();
  jump_to_xid(cluster, kFirstOfSegment);
  cluster.sql("select");  // the jump leaves wal_level at minimal until a server has run
  const std::string start = cluster.control("Latest checkpoint location");
  {
    const datadir::DataDirectory directory(cluster.data());
    mvcc::Transactions transactions(directory);
    commit::LocalDisk disk(0644, false);
    // A checkpoint is always due.
    commit::Session session(directory, {.checkpoint_bytes = 0, .retention = {.summaries = true}},
                            disk, disk);
    session.begin();
    commit::Batcher writer(session, 0);
    commit::abort_transaction(session, writer);
    commit::advance_horizons(session, writer, {{kFirstOfSegment}, Oid{1}, {1}, Oid{1}},
                             transactions.multixacts());
    writer.flush();
    session.finish();
  }
  const std::string wal =
      output_of({server_program("pg_waldump"), "-p", cluster.path("pg_wal"), "-s", start, "-e",
                 cluster.control("Latest checkpoint location")});
  CAPTURE(wal);
  CHECK(wal.find("ZEROPAGE") < wal.find(fmt::format("; xid 0:{};", kFirstOfSegment + 1)));
  CHECK(wal.find("TRUNCATE") < wal.find(fmt::format("oldest xid {} ", kFirstOfSegment)));
}

}  // namespace pgpvac::test
