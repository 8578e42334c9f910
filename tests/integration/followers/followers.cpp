#include "followers.hpp"

#include <fmt/core.h>

#include "support/server/dialect.hpp"

namespace pgpvac::test {
namespace {

Cluster make_lean_cluster(bool checksums) {
  // Before 11, the size of a segment is compiled in.
  Cluster cluster(server_major() >= 11
                      ? ClusterOptions{checksums,
                                       {"--wal-segsize=1"},
                                       {{"min_wal_size", "2MB"}, {"max_wal_size", "2MB"}}}
                      : ClusterOptions{checksums});
  cluster.start();
  install_inspectors(cluster.connect());
  cluster.sql(R"(update pg_database set datistemplate = false;
                 drop database template0; drop database template1)");
  cluster.stop();
  cluster.configure({{"max_wal_size", "1GB"}});
  cluster.configure(kFollowed);
  return cluster;
}

}  // namespace

Cluster lean_cluster(const Settings& settings, bool checksums) {
  Cluster cluster = Cluster::from_template(checksums ? "lean" : "lean without checksums",
                                           [&] { return make_lean_cluster(checksums); });
  cluster.configure(settings);
  return cluster;
}

Cluster busy_primary(Cluster cluster) {
  cluster.start();
  cluster.sql(bloated(kRowsKept + kRowsRemoved) + "delete from t where a > 9000");
  return cluster;
}

Json vacuum_between_starts(Cluster& primary, const Words& flags) {
  primary.stop();
  Json report = primary.report(flags + Words{"-j", "2"});
  primary.start();
  return report;
}

Cluster base_backup(const Cluster& primary, const Words& flags) {
  Cluster backup = Cluster::blank();
  primary.back_up_into(backup, flags);
  return backup;
}

Cluster running_standby(Cluster& primary, const Settings& settings) {
  Cluster standby = primary.standby();
  standby.configure(settings);
  standby.start();
  catch_up(standby, primary);
  return standby;
}

void promote(Cluster& standby) {
  standby.promote();
}

std::string archive_of(const Cluster& cluster) {
  std::string archive = cluster.folder("archive");
  // A file that is sent twice must be the same both times.
  cluster.configure(
      {{"archive_mode", "on"},
       {"archive_command",
        fmt::format("cmp -s %p {0}/%f || {{ test ! -e {0}/%f && cp %p {0}/%f; }}", archive)}});
  return archive;
}

void finish_archiving(Cluster& primary) {
  primary.sql("select pg_switch_wal()");
  wait_for(
      primary,
      fmt::format("count(*) = 0 from pg_ls_dir('{}/archive_status') name where name like '%.ready'",
                  path_in_dialect("pg_wal")));
}

void restore(Cluster& backup, const std::string& archive, const Settings& target) {
  backup.configure({{"archive_mode", "off"},
                    {"restore_command", fmt::format("cp {}/%f %p", archive)},
                    {"recovery_target_action", "promote"}});
  backup.configure(target);
  backup.signal_recovery();
  backup.start();
  wait_for(backup, "not pg_is_in_recovery()");
}

std::string state_of(Cluster& cluster) {
  const Session session = cluster.connect();
  session.sql("checkpoint");  // for inspectors that read the files
  std::string state = session.sql(R"(
      select 'items', count(*), sum(hashtext((block, lp, lp_flags, lp_off, t_infomask & 768 = 768)::text))
      from generate_series(0, pg_relation_size('t')::int / 8192 - 1) block,
           heap_page_items(get_raw_page('t', block))
      union all select 'map', count(*), sum(hashtext(bits::text)) from pg_visibility('t') bits
      union all select relname, relpages, reltuples::int from pg_class where relname in ('t', 't_a_idx')
      union all select 'table', relfrozenxid::text::int, 0 from pg_class where relname = 't'
      union all select datname, datfrozenxid::text::int, 0 from pg_database order by 1)");
  for (const char* condition : {"a <= 99999", "b >= 0", "c is not null", "d > ''"}) {
    state += fmt::format("\n{}: {}", condition,
                         index_hits(session, fmt::format("select * from t where {}", condition)));
  }
  return state + "\n" + rows(cluster);
}

void follows(Cluster& standby, Cluster& primary) {
  CHECK(dead_pointers(primary) == 0);
  catch_up(standby, primary);
  CHECK(index_hits(standby.connect(), "select * from t where b >= 0") == kRowsKept);
  CHECK(state_of(standby) == state_of(primary));
  primary.sql(kRefill);
  catch_up(standby, primary);
  promote(standby);
  intact(standby, rows(primary));
  standby.stop();
  stopped_cleanly(standby);
}

}  // namespace pgpvac::test
