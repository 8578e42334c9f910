#include "support/server/oracle.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {
namespace {

constexpr const char* kUserTables = R"(
    select oid::regclass from pg_class
    where oid >= 16384 and relkind in ('r', 'm', 't') and relpersistence <> 't')";
constexpr const char* kBtrees = R"(
    select indexrelid::regclass from pg_index join pg_class on oid = indexrelid
    where relam = 403 and relkind = 'i' and indisvalid and relpersistence <> 't')";

std::string blocks_of(const std::string& literal, int first) {
  return fmt::format("generate_series({}, (pg_relation_size({}) / 8192)::int - 1) block", first,
                     literal);
}

std::string line_pointer_digest(const std::string& table) {
  return fmt::format(R"(
      select count(*) filter (where lp_flags = 1) || ' normal',
             count(*) filter (where lp_flags = 2) || ' redirecting',
             count(*) filter (where lp_flags = 3) || ' dead',
             sum(hashtext((block, lp, lp_flags, lp_len, lp_off * (lp_flags = 2)::int)::text))
      from {}, heap_page_items(get_raw_page({}, block)) where lp_flags <> 0)",
                     blocks_of(table, 0), table);
}

// The first item of a leaf with a right sibling is its high key.
std::string btree_entry_digest(const std::string& index) {
  return fmt::format(R"(
      with leaves as materialized (
          select block, 1 + (btpo_next::text <> '0')::int as first_entry
          from {0}, bt_page_stats({1}, block) where type = 'l')
      select count(*), sum(hashtext(tid::text))
      from leaves, bt_page_items({1}, block), unnest({2}) tid
      where itemoffset >= first_entry)",
                     blocks_of(index, 1), index,
                     server_major() >= 13 ? "coalesce(tids, array[ctid])" : "array[ctid]");
}

struct Sides {
  Session ours;
  Session servers;

  void equal(const std::string& what, const std::string& query) const {
    const std::string got = ours.sql(query);
    const std::string wanted = servers.sql(query);
    require(got == wanted, fmt::format("{}: {}, but the server has {}", what, got, wanted));
  }

  void no_more(const std::string& what, const std::string& query, double tolerance = 1) const {
    const std::int64_t got = ours.number(query);
    const std::int64_t wanted = servers.number(query);
    require(static_cast<double>(got) <= static_cast<double>(wanted) * tolerance,
            fmt::format("{}: {}, but the server has {}", what, got, wanted));
  }

  void compare_table(const std::string& name) const {
    const std::string table = sql_literal(name);
    equal("line pointers of " + name, line_pointer_digest(table));
    for (const std::string& index :
         servers.lines(fmt::format("{} and indrelid = {}::regclass", kBtrees, table))) {
      equal("entries of " + index, btree_entry_digest(sql_literal(index)));
    }
    for (const char* bit : {"all_visible", "all_frozen"}) {
      no_more(fmt::format("pages of {} that are not {}", name, bit),
              fmt::format("select count(*) from pg_visibility_map({}) where not {}", table, bit));
    }
    no_more("bytes in use by the free space map of " + name,
            fmt::format("select coalesce(sum(8192 - avail), 0) from pg_freespace({})", table),
            1.02);
  }
};

std::int64_t bitmap_hits(const Json& plan, int& scans) {
  std::int64_t hits = 0;
  if (plan["Node Type"].text() == "Bitmap Index Scan") {
    hits = plan["Actual Rows"].number();
    ++scans;
  }
  if (!plan.has("Plans")) return hits;
  for (const Json& child : plan["Plans"].items()) hits += bitmap_hits(child, scans);
  return hits;
}

// The scans go along the leaves in both directions, and down from the root for some keys. Those
// that need only the key also rely on the visibility map.
void require_btrees_to_find_all_rows(const Session& session) {
  const Words indexes = session.lines(fmt::format(R"(
      select indrelid::regclass || '|' || pg_get_indexdef(indexrelid, 1, false) from pg_index
      where indexrelid in ({}) and (indrelid >= 16384 or indrelid in (1247, 1249, 1259)) and indpred is null and indoption[0] = 0
        and (select opcdefault from pg_opclass where oid = indclass[0])
        and indrelid not in (select relation from pg_locks where pid is null and relation > 0
                             and mode = 'AccessExclusiveLock'))",
                                                  kBtrees));
  std::string query = "select 0";
  for (const std::string& index : indexes) {
    const std::string table = index.substr(0, index.find('|'));
    const std::string key = index.substr(table.size() + 1);
    query += fmt::format(R"(,
        (select sum(hashtext(ctid::text)) from (select ctid from only {0} order by {1}) x),
        (select count(*) from (select {1} from only {0} order by {1} desc) x),
        (select sum((select count(*) from only {0} where {1} = key_))
         from (select {1} key_ from only {0} order by ctid limit 3) x))",
                         table, key);
  }
  const auto without = [&](const char* first, const char* second) {
    session.sql(fmt::format("begin; set local {} = off; set local {} = off", first, second));
    std::string sums = session.sql(query);
    session.sql("commit");
    return sums;
  };
  require(
      without("enable_seqscan", "enable_sort") == without("enable_indexscan", "enable_bitmapscan"),
      "a btree and its table have different rows");
}

}  // namespace

std::string rows(Cluster& cluster, const std::string& database) {
  const Running server(cluster);
  const Session session = cluster.connect(database);
  std::string digests;
  for (const std::string& table :
       session.lines(fmt::format("{} and relkind <> 't' order by oid", kUserTables))) {
    const std::string query = fmt::format(
        "select count(*), sum(hashtext(x_.ctid::text || x_::text)) from only {} x_", table);
    digests += fmt::format("{}: {}\n", table, session.sql(query));
  }
  return digests;
}

std::string rows_of_copy(const Cluster& cluster, const std::string& database) {
  Cluster copy = cluster.clone();
  return rows(copy, database);
}

std::int64_t index_hits(const Session& session, const std::string& query) {
  session.sql(R"(begin; set local enable_seqscan = off; set local enable_indexscan = off;
                 set local work_mem = '256MB')");
  const Json plan = Json::parse(session.sql("explain (analyze, format json) " + query));
  session.sql("commit");
  int scans = 0;
  const std::int64_t hits = bitmap_hits(plan[0]["Plan"], scans);
  require(scans > 0, "no index serves: " + query);
  return hits;
}

void sound(Cluster& cluster, const std::string& database) {
  const Running server(cluster);
  const Session session = cluster.connect(database);
  install_inspectors(session);
  if (!has_extension("amcheck")) return require_btrees_to_find_all_rows(session);
  // A prepared transaction's locks would keep the stronger check waiting.
  const bool may_lock = session.number("select count(*) from pg_prepared_xacts") == 0;
  session.sql(fmt::format("select {}(i{}{}) from ({}) x(i)",
                          may_lock ? "bt_index_parent_check" : "bt_index_check",
                          server_major() >= 11 ? ", true" : "",              // heapallindexed
                          server_major() >= 12 && may_lock ? ", true" : "",  // rootdescend
                          kBtrees));

  Words checkers{"pg_check_visible", "pg_check_frozen"};
  if (server_major() >= 14) checkers.emplace_back("verify_heapam");
  for (const std::string& checker : checkers) {
    const std::string found = session.sql(fmt::format(
        R"(select c.oid::regclass, finding from pg_class c, {}(c.oid) finding
           where relkind in ('r', 'm', 't') and relpersistence <> 't' limit 5)",
        checker));
    require(found.empty(), fmt::format("{} finds:\n{}", checker, found));
  }
}

std::string stray_files(Cluster& cluster) {
  return cluster.sql(R"(
      select folder, name
      from unnest(array[substring(pg_relation_filepath('pg_class') from '^base/\d+'), 'global']) folder,
           pg_ls_dir(folder) name
      where folder || '/' || substring(name from '^\d+') not in
            (select path from pg_class, pg_relation_filepath(oid) path where path is not null))");
}

void has_no_stray_files(Cluster& cluster) {
  const std::string strays = stray_files(cluster);
  require(strays.empty(), "files are left over: " + strays);
}

void stopped_cleanly(const Cluster& cluster) {
  const std::string state = cluster.control("Database cluster state");
  require(state == "shut down", "the cluster is left in the state: " + state);
  require(!path_exists(cluster.path("postmaster.pid")), "postmaster.pid is left behind");
  if (server_major() >= 11 && cluster.control("Data page checksum version") != "0")
    output_of({server_program("pg_checksums"), cluster.data()});
}

void intact(Cluster& cluster, const std::string& rows_before, const std::string& database) {
  const Running server(cluster);
  sound(cluster, database);
  const std::string now = rows(cluster, database);
  require(now == rows_before, fmt::format("the rows are\n{}and should be\n{}", now, rows_before));
}

void keeps_working(Cluster& cluster, const std::string& work) {
  const Running server(cluster);
  // Deleted index pages are reused only once later transactions have passed.
  cluster.sql("select txid_current(); select txid_current(); vacuum;" + work + "; vacuum");
  sound(cluster);
}

Json same_as_server(Cluster& cluster, const Words& flags, const Twin& twin) {
  Cluster other = cluster.clone();
  Json report = cluster.report(flags, twin.expected_exit);
  stopped_cleanly(cluster);

  const Running server(cluster);
  require(cluster.log().find("redo starts") == std::string::npos, "the server needed recovery");
  other.start();
  const Sides sides{cluster.connect(twin.database), other.connect(twin.database)};
  sides.servers.sql(twin.vacuum);
  install_inspectors(sides.ours);
  install_inspectors(sides.servers);
  for (const std::string& table : sides.servers.lines(kUserTables)) sides.compare_table(table);
  for (const std::string& probe : twin.probes) {
    const std::int64_t got = index_hits(sides.ours, probe);
    const std::int64_t wanted = index_hits(sides.servers, probe);
    require(got == wanted, fmt::format("{} hits, but the server has {}: {}", got, wanted, probe));
  }
  intact(cluster, rows(other, twin.database), twin.database);
  return report;
}

void refused(const Cluster& cluster, const std::string& cause, const Words& flags) {
  const Fingerprint before = cluster.fingerprint();
  const std::string message = cluster.tool(flags, 1).err;
  require(message.find(cause) != std::string::npos,
          fmt::format("the refusal does not say \"{}\":\n{}", cause, message));
  const std::string changed = differences(before, cluster.fingerprint());
  require(changed.empty(), "a refused run changed:\n" + changed);
}

}  // namespace pgpvac::test
