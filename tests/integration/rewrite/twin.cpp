#include "twin.hpp"

#include <fmt/core.h>

namespace pgpvac::test {

std::string noise(int md5s) {
  return fmt::format("(select string_agg(md5(i || '/' || j), '') from generate_series(1, {}) j)",
                     md5s);
}

std::string row_contents(Cluster& cluster, const std::string& database) {
  const Running server(cluster);
  const Session session = cluster.connect(database);
  std::string text;
  for (const std::string& table : session.lines(R"(
           select oid::regclass from pg_class
           where oid >= 16384 and relkind in ('r', 'm') and relispopulated order by oid)")) {
    text += session.sql(fmt::format(
        "select '{0}', count(*), sum(hashtext(x::text)::numeric) from only {0} x", table));
    text += '\n';
  }
  return text;
}

Json same_as_vacuum_full(Cluster& cluster, const Words& flags, const std::string& rewrite) {
  Cluster twin = cluster.clone();
  Json report = cluster.report(flags);
  stopped_cleanly(cluster);
  CHECK_FALSE(path_exists(cluster.path("pgpvac-offline.rewrite")));

  const Running ours(cluster);
  const Running theirs(twin);
  twin.sql(rewrite);
  has_no_stray_files(cluster);
  for (const std::string& name : cluster.connect().lines(
           "select oid::regclass from pg_class where oid >= 16384 and relam in (2, 403) "
           "and relkind in ('r', 'm', 't', 'i')")) {
    CAPTURE(name);
    const std::string size = fmt::format("select pg_relation_size('{}') / 8192", name);
    const bool is_heap = cluster.number(fmt::format(
                             "select relam from pg_class where oid = '{}'::regclass", name)) == 2;
    CHECK(cluster.number(size) <= twin.number(size) * (is_heap ? 102 : 110) / 100 + 1);
  }
  CHECK(row_contents(cluster) == row_contents(twin));
  sound(cluster);
  return report;
}

}  // namespace pgpvac::test
