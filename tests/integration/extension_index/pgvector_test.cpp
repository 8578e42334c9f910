#include <array>

#include "support/recall.hpp"
#include "trial.hpp"

namespace pgpvac::test {
namespace {

constexpr double kTolerance = 0.01;

// An index scan that looks at every entry that it can reach.
const std::string kWholeIndex = R"(
    set enable_seqscan = off; set hnsw.ef_search = 1000; set ivfflat.probes = 100;)";
const std::string kNearest = "select array(select a from t order by v <-> q.v limit 10) from q";

std::string random_rows(int first, int last) {
  return fmt::format("insert into t select a, random_vector() from generate_series({}, {}) a;",
                     first, last);
}

// `kind` may be "unlogged".
std::string vector_table(int dimensions, int rows, const std::string& kind = "") {
  return random_vector_function(dimensions) +
         fmt::format(R"(create {} table t(a int, v vector({}));
                        create table q as select random_vector() v from generate_series(1, 300);)",
                     kind, dimensions) +
         random_rows(1, rows);
}

// The table has fewer rows than a scan can return.
void finds_every_row(Cluster& cluster) {
  const Running server(cluster);
  const std::string scan = R"(select count(*), sum(a) from
      (select a from t order by v <-> (select v from q limit 1) limit 1000) found)";
  REQUIRE(mentions(cluster.sql(kWholeIndex + "explain " + scan), "Index Scan using i"));
  CHECK(cluster.sql(kWholeIndex + scan) ==
        cluster.sql("select count(*), sum(a) from t where v is not null"));
}

TEST_CASE("hnsw: recall after a vacuum or a rewrite is that after the server's VACUUM") {
  // Of the 40 elements that a scan looks at, only 8 have a row that stays.
  std::optional<Cluster> loaded = cluster_with_extension("vector", vector_table(16, 4000) + R"(
      create index i on t using hnsw(v vector_l2_ops) with (m = 8, ef_construction = 32);
      delete from t where a % 5 > 0)");
  if (!loaded) SKIP("this server has no pgvector");
  const std::string more_work = "select setseed(0.25);" + random_rows(5001, 5400);
  const auto recalls = [&](Cluster& cluster) {
    const Running server(cluster);
    const double first = recall(cluster);
    cluster.sql(more_work);
    const double second = recall(cluster);
    cluster.sql("delete from t where a % 3 = 0; vacuum t");
    return std::array{first, second, recall(cluster)};
  };
  Cluster twin = loaded->clone();
  twin.start();
  REQUIRE(recall(twin) < 0.9);
  twin.sql("vacuum t");
  const std::array theirs = recalls(twin);

  for (const Words& flags : {Words{}, Words{"--full"}}) {
    CAPTURE(flags);
    Cluster cluster = loaded->clone();
    cluster.tool(kTableT + flags);
    const std::array ours = recalls(cluster);
    for (std::size_t step = 0; step < ours.size(); ++step)
      CHECK(ours.at(step) >= theirs.at(step) - kTolerance);
    cluster.tool(kTableT + Words{"--check"});
  }
}

TEST_CASE("pgvector: a standby replays a vacuum and a rewrite, and answers the same", "[short]") {
  const std::string method = GENERATE("hnsw(v vector_l2_ops)", "ivfflat(v) with (lists = 5)");
  CAPTURE(method);
  // Rows with equal vectors share an element.
  std::optional<Cluster> cluster = cluster_with_extension("vector", vector_table(8, 500) + R"(
      insert into t select 1000 + n * 20 + a, v from t, generate_series(0, 14) n where a <= 20;
      insert into t values (2001, null), (2002, null);
      create index i on t using )" + method + "; delete from t where a % 3 = 0");
  if (!cluster) SKIP("this server has no pgvector");
  Cluster standby = standby_of(*cluster);

  const Json report = cluster->report(kTableT + kThorough);
  CHECK(index_in(report)["entries_removed"].number() == 266);
  CHECK(table_in(report)["dead_pointers_kept"].number() == 0);
  CHECK(index_in(cluster->report(kTableT))["pages_written"].number() == 0);
  {
    const Running server(*cluster);
    answers_alike(*cluster, standby, kNearest);
    cluster->sql(random_rows(3001, 3100));
    finds_every_row(*cluster);
    cluster->sql("delete from t where a % 2 = 0");
  }

  CHECK(index_in(cluster->report(kTableT + Words{"--full"}))["rewritten"].flag());
  cluster->tool(kTableT + Words{"--check"});
  const Running server(*cluster);
  answers_alike(*cluster, standby, kNearest);
  finds_every_row(*cluster);
}

TEST_CASE("hnsw: rows that are inserted where all others were deleted are found") {
  std::optional<Cluster> cluster = cluster_with_extension("vector", vector_table(2, 900) + R"(
      create index i on t using hnsw(v vector_l2_ops);
      delete from t where (v::real[])[1] > -0.3)");
  if (!cluster) SKIP("this server has no pgvector");
  for (const Words& flags : {Words{}, Words{}, Words{"--full", "--low-space"}}) {
    cluster->tool(kTableT + flags);
    const Running server(*cluster);
    cluster->sql(random_rows(1, 150));
    finds_every_row(*cluster);
    cluster->sql("delete from t");
  }
}

TEST_CASE("hnsw: a rewrite drops the elements without rows, also with pairs on two pages") {
  // The largest vector leaves no room for its neighbor tuple. The server has deleted a third of the
  // elements, and the tool's vacuum leaves another third hollow.
  std::optional<Cluster> cluster =
      cluster_with_extension("vector", vector_table(2000, 60, "unlogged") + R"(
      create index i on t using hnsw(v vector_l2_ops);
      delete from t where a % 3 = 0; vacuum t; delete from t where a % 3 = 1)");
  if (!cluster) SKIP("this server has no pgvector");
  cluster->tool(kTableT);
  cluster->tool(kTableT + Words{"--full", "--only-indexes"});
  cluster->start();
  CHECK(index_pages(*cluster) == 1 + 2 * 20);
  finds_every_row(*cluster);

  // After a crash, the index starts anew from its init fork.
  cluster->stop(Shutdown::immediate);
  cluster->start();
  cluster->sql(random_rows(1, 5));
  finds_every_row(*cluster);
}

TEST_CASE("hnsw: a graph that cannot be relinked is left to the server's vacuum") {
  std::optional<Cluster> cluster = cluster_with_extension("vector", vector_table(4, 300) + R"(
      create function own_distance(vector, vector) returns float8 as '$libdir/vector', 'l2_distance'
        language c immutable strict;
      create operator class own for type vector using hnsw
        as operator 1 <-> for order by float_ops, function 1 own_distance(vector, vector);
      create index i on t using hnsw(v own); delete from t where a % 3 > 0)");
  if (!cluster) SKIP("this server has no pgvector");
  const Json report = cluster->report(kTableT);
  CHECK(table_in(report)["dead_pointers_kept"].number() == 200);
  const Running server(*cluster);
  CHECK(cluster->number("select pg_stat_get_dead_tuples('t'::regclass)") == 200);
  cluster->sql(report["follow_ups"].find("kind", "vacuum")["sql"].text());
  CHECK(recall(*cluster) >= 0.99);
}

TEST_CASE("ivfflat: insertions reuse the room that a vacuum or a rewrite has made") {
  // The lists' centres fill several pages.
  std::optional<Cluster> cluster = cluster_with_extension("vector", vector_table(500, 400) + R"(
      create table saved as table t;
      create index i on t using ivfflat(v) with (lists = 10))");
  if (!cluster) SKIP("this server has no pgvector");
  const std::int64_t pages = index_pages(*cluster);
  for (const Words& flags : {Words{}, Words{"--full"}}) {
    cluster->sql("delete from t where a % 4 > 0");
    cluster->tool(kTableT + flags);
    const Running server(*cluster);
    cluster->sql("insert into t select * from saved where a % 4 > 0");
    CHECK(index_pages(*cluster) == pages);
    finds_every_row(*cluster);
  }
}

TEST_CASE("pgvector: the indexes of every type and operator class keep their recall") {
  struct Class {
    std::string type;
    std::string name;
    std::string distance;
  };
  std::vector<Class> classes{{"bit(24)", "bit_hamming", "<~>"}, {"bit(24)", "bit_jaccard", "<%>"}};
  for (const std::string type : {"vector", "halfvec", "sparsevec"}) {
    for (const auto& [name, distance] :
         Settings{{"_l2", "<->"}, {"_ip", "<#>"}, {"_cosine", "<=>"}, {"_l1", "<+>"}})
      classes.push_back({type + "(24)", type + name, distance});
  }
  // Each class has a schema with its own t and q. The zero vector has no cosine distance.
  std::string script = R"(
      create table source as
      select a, array(select case when a > 0 and random() < 0.6 then random() - 0.5 else 0 end
                      from generate_series(1, 24))::vector v
      from generate_series(0, 430) a;)";
  for (const auto& [type, name, distance] : classes) {
    script += fmt::format(R"(create schema {0};
        create table {0}.t as select a, {2}(v)::{1} v from source where a <= 400;
        create table {0}.q as select {2}(v)::{1} v from source where a > 400;
        create index on {0}.t using hnsw(v {0}_ops) with (m = 8, ef_construction = 32);
        delete from {0}.t where a % 5 > 0;)",
                          name, type, type == "bit(24)" ? "binary_quantize" : "");
  }
  script += R"(create schema lists;
      create table lists.t as select a, v::halfvec(24) v, binary_quantize(v)::bit(24) b from source;
      create table lists.q as table halfvec_cosine.q;
      create index on lists.t using ivfflat(v halfvec_cosine_ops) with (lists = 1);
      create index on lists.t using ivfflat(b bit_hamming_ops) with (lists = 3);
      delete from lists.t where a % 5 > 0)";
  classes.push_back({.name = "lists", .distance = "<=>"});
  std::optional<Cluster> loaded = cluster_with_extension("vector", script);
  if (!loaded) SKIP("this server has no pgvector");

  for (const Words& flags : {Words{}, Words{"--full", "-N", "pg_catalog"}}) {
    Cluster cluster = loaded->clone();
    cluster.tool(Words{"-d", "postgres"} + flags);
    cluster.tool({"-d", "postgres", "--check", "-N", "pg_catalog"});
    const Running server(cluster);
    for (const Class& each : classes) {
      CAPTURE(flags, each.name);
      cluster.sql("alter database postgres set search_path = " + each.name + ", public");
      CHECK(recall(cluster, each.distance) >= 0.98);
    }
  }
}

}  // namespace
}  // namespace pgpvac::test
