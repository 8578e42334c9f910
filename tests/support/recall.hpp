// How well a vector index finds nearest neighbours. The table t has the vectors in its column v,
// and the table q has those that are searched for.
#pragma once

#include <fmt/core.h>

#include "support/server/cluster.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {

// SQL for a function random_vector(), whose numbers lie around zero.
inline std::string random_vector_function(int dimensions) {
  return fmt::format(R"(
      create function random_vector() returns vector volatile language sql
      as 'select array_agg(random() - 0.5)::vector from generate_series(1, {})';)",
                     dimensions);
}

// The share of each query's ten nearest rows that the index finds. A row that is as near as the
// tenth counts, because bit strings have many ties. `distance` is an operator.
inline double recall(Cluster& cluster, const std::string& distance = "<->") {
  const Running server(cluster);
  const Session session = cluster.connect();
  const std::string query = fmt::format(R"(
      select avg((select count(*) from (select v {0} q.v d from t order by 1 limit 10) found
                  where d <= (select (v {0} q.v) + 0 from t order by 1 offset 9 limit 1))) / 10
      from q)",
                                        distance);
  session.sql("set enable_seqscan = off; set jit = off");
  require(session.sql("explain " + query).find("Order By") != std::string::npos,
          "no index serves the search");
  return std::stod(session.sql(query));
}

}  // namespace pgpvac::test
