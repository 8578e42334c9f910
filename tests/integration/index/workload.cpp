#include "workload.hpp"

#include <fmt/core.h>

#include "index/access_method.hpp"

namespace pgpvac::test {
namespace {

class IndexFile final : public index::PageSource {
 public:
  explicit IndexFile(const std::string& path) : bytes_(content_of(path)) {}

  void read(BlockNumber block, Page& into) override {
    REQUIRE(block.value < bytes_.size() / kPageSize);
    into.copy_from(PageView(text_bytes(bytes_).data() + block.value * kPageSize));
  }

  // "count|sum" of the distinct heap TIDs.
  std::string verified_digest(const index::AccessMethod& method) {
    const index::Context context{find_version(server_major()),
                                 {static_cast<std::uint32_t>(bytes_.size() / kPageSize)}};
    method.verifier->verify_structure(context, *this,
                                      [](const Damage& damage) { FAIL(damage.what()); });
    std::vector<index::Entry> entries;
    Page page;
    for (BlockNumber block; block < context.end; ++block) {
      read(block, page);
      method.verifier->list_entries(context, block, page.view(), entries);
    }
    std::vector<bool> seen;
    std::uint64_t count = 0;
    std::uint64_t sum = 0;
    for (const index::Entry& entry : entries) {
      const std::size_t number = entry.heap_tid.block.value * 512 + entry.heap_tid.offset;
      if (number >= seen.size()) seen.resize(2 * number + 1);
      if (seen[number]) continue;
      seen[number] = true;
      count += 1;
      sum += number;
    }
    return fmt::format("{}|{}", count, sum);
  }

 private:
  std::string bytes_;
};

Words probes_of(const Workload& workload) {
  Words probes;
  for (const std::string& condition : workload.conditions) {
    probes.push_back("select * from t where " + condition);
  }
  return probes;
}

std::string script_of(const Workload& workload, const std::string& kind) {
  return fmt::format(fmt::runtime(workload.table), kind) + ";" + workload.changes;
}

}  // namespace

void indexes_agree(Cluster& cluster, const Words& conditions) {
  const Running server(cluster);
  const Session by_index = cluster.connect();
  const Session by_table = cluster.connect();
  by_index.sql("set enable_seqscan = off; set jit = off");
  by_table.sql("set enable_bitmapscan = off; set enable_indexscan = off");
  for (const std::string& condition : conditions) {
    CAPTURE(condition);
    const std::string query = "select count(*), sum(id) from t where " + condition;
    REQUIRE(mentions(by_index.sql("explain " + query), "Index"));
    REQUIRE(by_index.sql(query) == by_table.sql(query));
  }
}

void entries_match_rows(Cluster& cluster) {
  const Running server(cluster);
  const Session session = cluster.connect();
  const std::string wanted = session.sql(R"(
      checkpoint;
      select count(*), coalesce(sum((p[0] * 512 + p[1])::bigint), 0)
      from (select ctid::text::point p from t offset 0) x)");
  for (const std::string& name :
       session.lines("select indexrelid::regclass from pg_index where indrelid = 't'::regclass")) {
    CAPTURE(name);
    const Handler method{.symbol = session.sql(fmt::format(
                             "select prosrc from pg_class c join pg_am a on a.oid = relam "
                             "join pg_proc p on p.oid = amhandler where relname = '{}'",
                             name))};
    CHECK(IndexFile(cluster.file_of(name)).verified_digest(*index::find_access_method(method)) ==
          wanted);
  }
}

std::int64_t free_pages(Cluster& cluster, const std::string& index) {
  return cluster.number(
      fmt::format("select count(*) from pg_freespace('{}') where avail > 0", index));
}

Trial vacuum_beside_twin_and_standby(const Workload& workload) {
  Cluster primary({.settings = {{"wal_keep_size", "1GB"}}});
  primary.start();
  primary.sql(script_of(workload, ""));
  Cluster standby = primary.standby();
  primary.stop();

  const std::string start = primary.control("Latest checkpoint location");
  same_as_server(primary, kTableT + kThorough, {.probes = probes_of(workload)});
  std::string wal = output_of({server_program("pg_waldump"), "-p", primary.path("pg_wal"), "-s",
                               start, "-e", primary.control("Latest checkpoint location")});

  primary.start();
  entries_match_rows(primary);
  standby.start();
  catch_up(standby, primary);
  indexes_agree(standby, workload.conditions);
  return {std::move(primary), std::move(standby), std::move(wal)};
}

void refill(Trial& trial, const Workload& workload) {
  trial.primary.sql(workload.refill);
  indexes_agree(trial.primary, workload.conditions);
  trial.primary.sql("delete from t where id % 5 = 0; vacuum (index_cleanup on) t");
  entries_match_rows(trial.primary);
  catch_up(trial.standby, trial.primary);
  indexes_agree(trial.standby, workload.conditions);
}

std::int64_t vacuum_unlogged(const Workload& workload) {
  Cluster cluster = cluster_with(script_of(workload, "unlogged"));
  const Json report = cluster.report(kTableT + kThorough + Words{"--memory", "64kB", "-j", "2"});
  stopped_cleanly(cluster);
  cluster.start();
  entries_match_rows(cluster);
  cluster.sql(workload.refill);
  indexes_agree(cluster, workload.conditions);
  return report["tables"][0]["index_passes"].number();
}

}  // namespace pgpvac::test
