// Random work, then the tool here and the server on a twin, round after round. Every third
// round ends with --full beside VACUUM FULL, where the major has that, and the others with a plain
// vacuum. PGPVAC_WORKLOAD_ROUNDS makes it longer, and PGPVAC_WORKLOAD_SEED makes it different.
#include <fmt/core.h>

#include <array>
#include <random>

#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

constexpr const char* kSchema = R"(
    create sequence ids;
    create table t(id int primary key default nextval('ids'), version int, kind int, tags int[],
                   place point, name text, body text) with (fillfactor = 80);
    alter table t alter body set storage external;
    create index on t(kind); create index on t(name{}) where kind < 10;
    create index on t using hash(kind); create index on t using brin(id);
    create index on t using gin(tags) with (gin_pending_list_limit = 64);
    create index on t using gist(place); create index on t using spgist(name))";

const Words kProbes{
    "select from t where tags @> '{3}'",        "select from t where tags && '{17, 150, 299}'",
    "select from t where name ~<~ 'b'",         "select from t where place <@ box '(0,0),(150,99)'",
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
    Words flags = Words{"--index-cleanup", "on"} + division_of_work();
    std::string options = "index_cleanup on";
    const auto sometimes = [&](const Words& flag, const std::string& option) {
      if (below(3) > 0) return;
      flags = flags + flag;
      options += option;
    };
    sometimes({"--freeze"}, ", freeze");
    if (server_major() >= 12) sometimes({"--no-truncate"}, ", truncate off");
    sometimes({"--disable-page-skipping"}, ", disable_page_skipping");
    sometimes({"--memory", "64kB"}, "");
    sometimes({"--no-wal"}, "");
    sometimes(kTableT, "");
    return {flags, "vacuum (" + options + ") t"};
  }

  // One of the ways to ask for a rewrite of t.
  Words rewrite() {
    Words flags = Words{"--full"} + kTableT + division_of_work();
    for (const Words& flag : {Words{"--low-space"}, Words{"--no-wal"}, Words{"--memory", "64kB"}}) {
      if (below(3) == 0) flags = flags + flag;
    }
    return flags;
  }

 private:
  // Not a distribution of <random>, whose results differ between standard libraries.
  unsigned below(unsigned end) { return static_cast<unsigned>(random_() % end); }

  Words division_of_work() {
    return {"-j", std::to_string(1 + below(5)), "--chunk-blocks", std::to_string(1 + below(40))};
  }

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

// A relation of ours may exceed the server's by a share, and by some pages.
struct SizeLimit {
  const char* relation;  // as SQL
  double factor;
  int spare_pages;
};

// GiST, SP-GiST and hash keep their pages, so they have no limit. GIN keeps its pending list.
constexpr auto kSizeLimits = std::to_array<SizeLimit>({
    {"'t'", 1.02, 1},
    {"(select reltoastrelid from pg_class where relname = 't')", 1.02, 1},
    {"'t_pkey'", 1.1, 1},
    {"'t_kind_idx'", 1.1, 1},
    {"'t_name_kind_idx'", 1.1, 1},
    {"'t_tags_idx'", 1.1, 9},
});

// Rows get other TIDs on each side, so same_as_server cannot judge a rewrite.
void rewrites_like_twin(Cluster& cluster, const Words& flags) {
  Cluster twin = cluster.clone();
  CHECK(table_in(cluster.report(flags))["rewritten"].flag());
  stopped_cleanly(cluster);

  const Running server(cluster);
  CHECK_FALSE(mentions(cluster.log(), "redo starts"));
  twin.start();
  const Session ours = cluster.connect();
  const Session servers = twin.connect();
  servers.sql("vacuum full t");
  const std::string contents = "select count(*), sum(hashtext(t::text)) from t";
  CHECK(ours.sql(contents) == servers.sql(contents));
  for (const std::string& probe : kProbes) {
    CAPTURE(probe);
    CHECK(index_hits(ours, probe) == index_hits(servers, probe));
  }
  for (const SizeLimit& limit : kSizeLimits) {
    const std::string pages = fmt::format("select pg_relation_size({}) / 8192", limit.relation);
    CAPTURE(pages);
    const double most = std::stod(servers.sql(pages)) * limit.factor + limit.spare_pages;
    CHECK(std::stod(ours.sql(pages)) <= most);
  }
  sound(cluster);
  CHECK(ours.number("select count(*) from pg_visibility_map('t') where not all_frozen") == 0);
}

}  // namespace

TEST_CASE("random work over every index kind ends as on the server", "[workload][short]") {
  const unsigned seed = number_from_environment("PGPVAC_WORKLOAD_SEED", server_major());
  const unsigned rounds = number_from_environment("PGPVAC_WORKLOAD_ROUNDS", 7);
  RandomWork workload(seed);
  Cluster cluster =
      cluster_with(fmt::format(kSchema, server_major() >= 11 ? ") include (kind" : ", kind"),
                   {.checksums = seed % 3 != 1});
  for (unsigned round = 1; round <= rounds; ++round) {
    workload.run_round(cluster);
    CAPTURE(seed, round);
    if (round % 3 == 0 && server_major() >= 12) {
      const Words flags = workload.rewrite();
      CAPTURE(flags);
      rewrites_like_twin(cluster, flags);
      continue;
    }
    const auto [flags, vacuum] = workload.vacuum();
    CAPTURE(flags);
    const Json report = same_as_server(cluster, flags, {vacuum, kProbes});
    CHECK(table_in(report)["index_passes"].number() > 0);
  }
}

}  // namespace pgpvac::test
