#include "integration/faults/rewritten.hpp"

#include <fmt/core.h>

#include "support/server/require.hpp"

namespace pgpvac::test {

std::string contents(Cluster& cluster) {
  const Running server(cluster);
  const Session session = cluster.connect();
  std::string digests;
  for (const std::string& table : session.lines("select oid::regclass from pg_class where relkind "
                                                "= 'r' and oid >= 16384 order by oid")) {
    const std::string query =
        fmt::format("select count(*), sum(hashtext(x_::text)) from {} x_", table);
    digests += fmt::format("{}: {}\n", table, session.sql(query));
  }
  return digests;
}

void whole_and_tidy(Cluster& cluster, const std::string& contents_before) {
  stopped_cleanly(cluster);
  for (const std::string& name : list_directory(cluster.data()))
    require(!name.starts_with("pgpvac"), "a file is left over: " + name);
  const Running server(cluster);
  has_no_stray_files(cluster);
  sound(cluster);
  const std::string now = contents(cluster);
  require(now == contents_before,
          fmt::format("the rows are\n{}and should be\n{}", now, contents_before));
}

}  // namespace pgpvac::test
