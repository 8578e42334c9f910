// Random work, then the tool here and the server on a twin, round after round.
// PGPVAC_WORKLOAD_ROUNDS makes it longer, and PGPVAC_WORKLOAD_SEED makes it different.
#include <fmt/core.h>

#include <random>

#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

constexpr const char* kSchema = R"(
    create sequence ids;
    create table t(id int primary key default nextval('ids'), version int, kind int, tags int[],
                   place point, name text, body text) with (fillfactor = 80);
    alter table t alter body set storage external;
    create index on t(kind); create index on t(name) include (kind) where kind < 10;
    create index on t using hash(kind); create index on t using brin(id);
    create index on t using gin(tags) with (gin_pending_list_limit = 64);
    create index on t using gist(place); create index on t using spgist(name))";

const Words kProbes{
    "select from t where tags @> '{3}'",        "select from t where tags && '{17, 150, 299}'",
    "select from t where name ^@ 'a'",          "select from t where place <@ box '(0,0),(150,99)'",
    "select from t where kind = any('{1,15}')",
};

class RandomWork {
 public:
  explicit RandomWork(unsigned seed) : random_(seed) {}

  void run_round(Cluster& cluster) {
    const Running server(cluster);
    const Session writer = cluster.connect();
    const Session locker = cluster.connect();
    writer.sql(insertion(1500));
    for (int step = 0; step < 25; ++step) {
      if (below(4) > 0) {
        writer.sql(transaction());
        continue;
      }
      // This lock and a change to no key get along, and make multixacts.
      locker.sql(fmt::format("begin; select from t where {} for key share", some_rows()));
      writer.sql(fmt::format("begin; {}; {}", hot_update(), ending()));
      locker.sql(ending());
    }
  }

  // One of the many ways to ask for a vacuum, and the server's words for it.
  std::pair<Words, std::string> vacuum() {
    Words flags{"--index-cleanup",
                "on",
                "-j",
                std::to_string(1 + below(5)),
                "--chunk-blocks",
                std::to_string(1 + below(40))};
    std::string options = "index_cleanup on";
    const auto sometimes = [&](const Words& flag, const std::string& option) {
      if (below(3) > 0) return;
      flags = flags + flag;
      options += option;
    };
    sometimes({"--freeze"}, ", freeze");
    sometimes({"--no-truncate"}, ", truncate off");
    sometimes({"--disable-page-skipping"}, ", disable_page_skipping");
    sometimes({"--memory", "64kB"}, "");
    sometimes({"--no-wal"}, "");
    sometimes(kTableT, "");
    return {flags, "vacuum (" + options + ") t"};
  }

 private:
  // Not a distribution of <random>, whose results differ between standard libraries.
  unsigned below(unsigned end) { return static_cast<unsigned>(random_() % end); }

  const char* ending() { return below(4) == 0 ? "rollback" : "commit"; }

  // Scattered rows, or a stretch, which empties whole pages.
  std::string some_rows() {
    const unsigned pick = below(1000);
    if (below(2) == 0) return fmt::format("id % {0} = {1} % {0}", 5 + below(30), pick);
    return fmt::format("(select max(id) from t) - id - {} * 2 between 0 and {}",
                       pick < 200 ? 0 : pick, below(500));
  }

  std::string insertion(unsigned count) {
    return fmt::format(R"(
        insert into t(version, kind, tags, place, name, body)
        select 0, i % 20, array[i % 7, i % 300], point(i % 301, i % 97), md5(i::text),
               case when i % 50 = 0 then repeat(md5(i::text), 200) end
        from generate_series({0}, {0} + {1}) i)",
                       below(1'000'000), count);
  }

  std::string hot_update() { return "update t set version = version + 1 where " + some_rows(); }

  std::string statement() {
    switch (below(7)) {
      case 0:
      case 1:
        return insertion(below(400));
      case 2:
        return hot_update();
      case 3:
        return "update t set kind = (kind + 1) % 20, tags = tags[1:2] || version, body = body || "
               "'!' "
               "where " +
               some_rows();
      case 4:
        return "select from t where " + some_rows() + " for share";
      case 5:
        return "select from t where " + some_rows() + " for update";
      default:
        return "delete from t where " + some_rows();
    }
  }

  std::string transaction() {
    std::string script = "begin; savepoint s;";
    for (unsigned left = 1 + below(4); left > 0; --left) {
      script += statement() + ";";
      const unsigned turn = below(5);
      if (turn == 0) script += "rollback to s;";
      if (turn == 1 || turn == 2) script += "savepoint s;";
    }
    return script + ending();
  }

  std::mt19937 random_;
};

}  // namespace

TEST_CASE("random work over every index kind ends as on the server", "[workload][short]") {
  const unsigned seed = number_from_environment("PGPVAC_WORKLOAD_SEED", server_major());
  const unsigned rounds = number_from_environment("PGPVAC_WORKLOAD_ROUNDS", 5);
  RandomWork workload(seed);
  Cluster cluster = cluster_with(kSchema, {.checksums = seed % 3 != 1});
  for (unsigned round = 1; round <= rounds; ++round) {
    workload.run_round(cluster);
    const auto [flags, vacuum] = workload.vacuum();
    CAPTURE(seed, round, flags);
    const Json report = same_as_server(cluster, flags, {vacuum, kProbes});
    CHECK(table_in(report)["index_passes"].number() > 0);
  }
}

}  // namespace pgpvac::test
