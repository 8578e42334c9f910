// "No damage" must mean that the server starts. So each file and folder is taken away in turn.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "patient.hpp"

namespace pgpvac::test {
namespace {

namespace fs = std::filesystem;

enum class Harm { removed, emptied, zeroed };

struct Blow {
  std::string path;
  Harm harm;
  bool hits_relation;
};

// It has one of each kind of file that the server keeps.
Cluster with_all_kinds_of_state() {
  Cluster cluster = small_cluster();
  cluster.configure({{"wal_level", "logical"}, {"track_commit_timestamp", "on"}});
  cluster.sql(R"(
      alter system set work_mem = '5MB';
      select pg_create_physical_replication_slot('physical', true);
      /*10+ select pg_create_logical_replication_slot('logical', 'pgoutput');*/
      select pg_replication_origin_create('origin'); select pg_replication_origin_advance('origin', '1/1');
      create table other(a int);
      begin; insert into other values (1); prepare transaction 'open')");
  return cluster;
}

std::vector<Blow> all_blows(const Cluster& cluster, const std::string& database) {
  std::vector<Blow> blows;
  for (const auto& entry : fs::recursive_directory_iterator(cluster.data())) {
    const std::string path = entry.path().lexically_relative(cluster.data());
    const std::string folder = parent_path(path);
    if (folder.starts_with("base/") && folder != database) continue;
    const bool is_relation =
        (folder == database || folder == "global") && std::isdigit(path[folder.size() + 1]) != 0;
    blows.push_back({path, Harm::removed, is_relation});
    if (fs::is_empty(entry)) continue;
    blows.push_back({path, Harm::emptied, is_relation});
    if (entry.is_regular_file()) blows.push_back({path, Harm::zeroed, is_relation});
  }
  std::ranges::sort(blows, {}, [](const Blow& blow) { return std::tie(blow.path, blow.harm); });
  return blows;
}

void strike(const std::string& path, Harm harm) {
  if (harm == Harm::removed) return remove_path(path);
  if (harm == Harm::zeroed) return zero_file(path);
  if (!fs::is_directory(path)) return write_file(path, "");
  for (const std::string& name : list_directory(path))
    remove_path(fmt::format("{}/{}", path, name));
}

// As many of the cluster's own files as of the catalogs, which far outnumber them.
std::vector<Blow> sample_of(std::vector<Blow> blows, std::uint32_t each, std::uint32_t seed) {
  std::ranges::shuffle(blows, std::mt19937(seed));
  std::array<std::uint32_t, 2> taken{};
  std::erase_if(blows,
                [&](const Blow& blow) { return taken.at(blow.hits_relation ? 1 : 0)++ >= each; });
  return blows;
}

}  // namespace

// PGPVAC_BLOWS=10000 tries them all.
TEST_CASE("a check finds each lost file that keeps the server from starting", "[short]") {
  Cluster original = with_all_kinds_of_state();
  Cluster witness = original.clone();
  const std::string rows_before = rows_of_t(witness);
  const std::string database =
      "base/" + witness.sql("select oid from pg_database where datname = 'postgres'");
  const std::uint32_t seed =
      number_from_environment("PGPVAC_SEED", static_cast<std::uint32_t>(server_major()));
  is_nothing(servers_complaint(original));
  original.tool({"--check"});

  std::size_t found = 0;
  for (const Blow& blow : sample_of(all_blows(original, database),
                                    number_from_environment("PGPVAC_BLOWS", 12), seed)) {
    INFO(fmt::format(
        "{} {}, seed {}", blow.path,
        std::array{"removed", "emptied", "zeroed"}.at(static_cast<std::size_t>(blow.harm)), seed));
    Cluster cluster = original.clone();
    strike(cluster.path(blow.path), blow.harm);
    const Finished check = attempt({{tool_path(), cluster.data(), "--check"}});
    if (check.exit_code == 0) {
      is_nothing(servers_complaint(cluster));
      continue;
    }
    INFO(check.out << check.err);
    CHECK(check.exit_code == 3);
    ++found;
    // What a plain repair calls mended must start, and have all its rows.
    const Folder folder;
    if (blow.hits_relation ||
        attempt({{tool_path(), cluster.data(), "--repair", "--undo-file", folder / "undo"}})
                .exit_code != 0)
      continue;
    is_nothing(servers_complaint(cluster));
    if (!blow.path.ends_with(".conf")) CHECK(rows_of_t(cluster) == rows_before);
  }
  CHECK(found > 0);
}

}  // namespace pgpvac::test
