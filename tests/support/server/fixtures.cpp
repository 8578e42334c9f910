#include "support/server/fixtures.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "base/text.hpp"
#include "format/control_file.hpp"
#include "support/server/oracle.hpp"

namespace pgpvac::test {
namespace {

// After a jump, the server expects each of its logs to reach that far.
void extend_log(const Cluster& cluster, const std::string& folder, std::uint32_t entry,
                std::uint32_t entries_per_page) {
  constexpr std::uint32_t kPagesPerSegment = 32;
  constexpr std::size_t kSegmentBytes = kPagesPerSegment * 8192;
  const std::string segment =
      cluster.path(fmt::format("{}/{:04X}", folder, entry / entries_per_page / kPagesPerSegment));
  append_to_file(segment, std::string(kSegmentBytes - file_size(segment).value_or(0), '\0'));
}

}  // namespace

std::string bloated(int rows, const std::string& kind) {
  return fmt::format(R"(
      create {} table t(a int, b int, c int, d text);
      insert into t select i, i % 100, hashint4(i), md5(i::text) from generate_series(1, {}) i;
      create unique index on t(a); create index on t(b); create index on t(c); create index on t(d);
      delete from t where a % 2 = 0;)",
                     kind, rows);
}

ClusterOptions without_truncation() {
  if (server_major() >= 12) return {};
  return {.settings = {{"old_snapshot_threshold", "60d"}}};
}

std::uint32_t number_from_environment(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? static_cast<std::uint32_t>(std::stoul(text)) : otherwise;
}

Cluster cluster_with(const std::string& script, const ClusterOptions& options) {
  Cluster cluster(options);
  cluster.sql(script);
  return cluster;
}

Json table_in(const Json& report, const std::string& name) {
  return report["tables"].find("name", name);
}

Words wal_compressions(Cluster cluster) {
  cluster.start();
  return Words{"pglz"} + cluster.connect().lines(R"(
      select method from pg_settings, unnest(enumvals) method
      where name = 'wal_compression' and method in ('lz4', 'zstd'))");
}

std::string spend_xids(int count) {
  if (server_major() < 11) {
    std::string statements;
    for (int i = 0; i < count; ++i) statements += "select txid_current();";
    return statements;
  }
  return fmt::format(
      "do $$ begin for i in 1..{} loop perform txid_current(); commit; end loop; end $$;", count);
}

std::int64_t dead_pointers(Cluster& cluster, const std::string& table) {
  const Running server(cluster);
  install_inspectors(cluster.connect());
  return cluster.number(fmt::format(R"(
      select count(*) from generate_series(0, pg_relation_size('{0}')::int / 8192 - 1) block,
                           heap_page_items(get_raw_page('{0}', block)) where lp_flags = 3)",
                                    table));
}

void wait_for(Cluster& cluster, const std::string& condition) {
  const Session session = cluster.connect();
  wait_until([&] { return session.sql("select " + condition) == "t"; }, condition);
}

void catch_up(Cluster& standby, Cluster& primary) {
  wait_for(standby, fmt::format("pg_last_wal_replay_lsn() >= '{}'",
                                primary.sql("select pg_current_wal_flush_lsn()")));
}

std::uint32_t next_xid(const Cluster& cluster) {
  const std::string with_epoch = cluster.control("Latest checkpoint's NextXID");
  return static_cast<std::uint32_t>(std::stoul(with_epoch.substr(with_epoch.find(':') + 1)));
}

std::uint32_t oldest_xid(const Cluster& cluster) {
  return static_cast<std::uint32_t>(std::stoul(cluster.control("Latest checkpoint's oldestXID")));
}

void jump_to_xid(const Cluster& cluster, std::uint32_t xid) {
  const std::uint32_t oldest = oldest_xid(cluster);
  const Words command{server_program("pg_resetwal"), "-x", std::to_string(xid)};
  if (server_major() >= 13) {
    output_of(command + Words{"-u", std::to_string(oldest), cluster.data()});
  } else {
    // These releases have no -u, and make the oldest XID up. It is put back in pg_control, and the
    // next pg_resetwal carries it into the WAL.
    const Oid database{static_cast<std::uint32_t>(
        std::stoul(cluster.control("Latest checkpoint's oldestXID's DB")))};
    output_of(command + Words{cluster.data()});
    const Version& version = *find_version(server_major());
    const std::string path = cluster.path(ControlFile::kPath);
    ControlData data = ControlFile(text_bytes(content_of(path)), version, path).data();
    data.checkpoint.oldest_xid = Xid{oldest};
    data.checkpoint.oldest_xid_database = database;
    write_file(path, std::string(as_text(ControlFile(data, version).bytes())));
    output_of({server_program("pg_resetwal"), cluster.data()});
  }
  extend_log(cluster, "pg_xact", xid, 32768);
}

void jump_to_multixact(const Cluster& cluster, std::uint32_t multixact) {
  const std::string oldest = cluster.control("Latest checkpoint's oldestMultiXid");
  output_of({server_program("pg_resetwal"), "-m", fmt::format("{},{}", multixact, oldest),
             cluster.data()});
  extend_log(cluster, "pg_multixact/offsets", multixact, 2048);
}

void jump_to_member_offset(const Cluster& cluster, std::uint32_t offset) {
  output_of({server_program("pg_resetwal"), "-O", std::to_string(offset), cluster.data()});
  extend_log(cluster, "pg_multixact/members", offset, 1636);
}

void jump_to_stop_limit(const Cluster& cluster) {
  jump_to_xid(cluster, oldest_xid(cluster) + (1U << 31) - 500'000);
}

}  // namespace pgpvac::test
