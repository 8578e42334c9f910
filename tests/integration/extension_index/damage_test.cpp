#include "format/page.hpp"
#include "support/recall.hpp"
#include "trial.hpp"

namespace pgpvac::test {
namespace {

// The cluster has no checksums, so only the method's own code can notice damage.
std::optional<Cluster> cluster_with_method(const std::string& method) {
  const bool is_bloom = method == "bloom";
  const std::string table = is_bloom
                                ? "create table t as select a, a v from generate_series(1, 600) a;"
                                : random_vector_function(4) + R"(create table t as
                     select a, random_vector()::vector(4) v from generate_series(1, 600) a;)";
  return cluster_with_extension(
      is_bloom ? "bloom" : "vector",
      table + fmt::format("create index i on t using {}(v {}); delete from t where a % 2 = 0",
                          method, is_bloom ? "" : "vector_l2_ops"),
      false);
}

struct Harm {
  std::size_t at;  // in the index's file
  std::string bytes;
  std::string code;
};

std::vector<Harm> harms_for(const std::string& method) {
  const Harm magic{kPageHeaderSize, "x", "index_page"};
  const Harm later_version{kPageHeaderSize + 4, "\2", "index_page"};
  // The special area of block 1 starts with bloom's count of tuples, or with the next block.
  constexpr std::size_t kSpecial = 2 * kPageSize - 8;
  if (method == "bloom") return {magic, {kSpecial, std::string("\xFF\0", 2), "index_page"}};
  return {later_version, {kSpecial, std::string("\1\0\0\0", 4), "index_structure"}};
}

TEST_CASE("an extension's index that is damaged, or of a later version, keeps the dead pointers") {
  const std::string method = GENERATE("bloom", "ivfflat", "hnsw");
  std::optional<Cluster> loaded = cluster_with_method(method);
  if (!loaded) SKIP("this server lacks " + method);
  const std::string file = loaded->file_of("i").substr(loaded->data().size() + 1);
  for (const Harm& harm : harms_for(method)) {
    CAPTURE(method, harm.at);
    const Cluster cluster = loaded->clone();
    overwrite(cluster.path(file), harm.at, harm.bytes);
    const std::string damaged = content_of(cluster.path(file));
    const auto problem_of = [&](const Json& report) {
      return report["problems"].find("relation", "public.i")["code"].text();
    };

    CHECK(problem_of(cluster.report(kTableT + Words{"--check"}, 3)) == harm.code);
    if (server_major() >= kFirstMajorWithFull)
      CHECK(problem_of(cluster.report(kTableT + Words{"--full"}, 3)) == harm.code);
    CHECK(content_of(cluster.path(file)) == damaged);
    const Json vacuum = cluster.report(kTableT, 3);
    CHECK(problem_of(vacuum) == harm.code);
    CHECK(table_in(vacuum)["dead_pointers_kept"].number() == 300);
    // Beside a wrong link, the sound pages may lose dead entries.
    if (harm.code == "index_page") CHECK(content_of(cluster.path(file)) == damaged);
  }
}

TEST_CASE("a repair removes the entries of an extension's index that lead to no row") {
  const std::string method = GENERATE("bloom", "ivfflat", "hnsw");
  CAPTURE(method);
  std::optional<Cluster> cluster = cluster_with_method(method);
  if (!cluster) SKIP("this server lacks " + method);
  // The index misses a vacuum.
  const std::string file = cluster->file_of("i");
  const std::string stale = content_of(file);
  cluster->tool(kTableT);
  write_file(file, stale);

  CHECK(mentions(cluster->report(kTableT + Words{"--check"}, 3).dump(), "index_entry_dangling"));
  const Words repair{"--repair", "--undo-file", cluster->folder("undo") + "/file"};
  CHECK(index_in(cluster->report(kTableT + repair))["entries_removed"].number() == 300);
  cluster->tool(kTableT + Words{"--check"});
  // The links around HNSW's hollow elements are the next vacuum's work.
  if (method == "hnsw") CHECK(index_in(cluster->report(kTableT))["pages_written"].number() > 0);
}

}  // namespace
}  // namespace pgpvac::test
