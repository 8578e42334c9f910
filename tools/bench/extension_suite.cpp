// Tables with an extension's index, beside the server's VACUUM and VACUUM FULL.
#include <fmt/core.h>

#include "bench/contenders.hpp"
#include "bench/suites.hpp"
#include "support/recall.hpp"

namespace pgpvac::bench {
namespace {

struct IndexedTable {
  std::string name;
  std::string extension;
  std::string script;
};

// Real embeddings fill a space of far fewer dimensions than they have. Each of these is a sum of 16
// fixed directions. With 128 independent numbers, no index would have a recall worth comparing.
std::string embeddings(std::uint64_t rows) {
  return fmt::format(R"(create extension vector; select setseed(0.5);
      create table axes as
        select array(select random() - 0.5 + 0 * n from generate_series(1, 128))::vector axis
        from generate_series(1, 16) n;
      create function embedding() returns vector volatile language sql
        as 'select sum(axis * array_fill(random() - 0.5, array[128])::vector) from axes';
      create table t as select a, embedding()::vector(128) v from generate_series(1, {}) a;
      create table q as select embedding() v from generate_series(1, 200);)",
                     rows);
}

std::vector<IndexedTable> indexed_tables(std::uint64_t rows) {
  const std::string graph =
      embeddings(rows / 1000) + "create index on t using hnsw(v vector_l2_ops);";
  const std::string every_fifth = "delete from t where a % 5 = 0";
  return {{"hnsw, 2% dead", "vector", graph + "delete from t where a % 50 = 0"},
          {"hnsw, 20% dead", "vector", graph + every_fifth},
          {"hnsw, 80% dead", "vector", graph + "delete from t where a % 5 > 0"},
          {"ivfflat, 20% dead", "vector",
           embeddings(rows / 100) + R"(create index on t using ivfflat(v);
           alter database postgres set ivfflat.probes = 10;)" +
               every_fifth},
          {"bloom, 20% dead", "bloom",
           fmt::format(R"(create extension bloom;
           create table t as select a, a % 1000 b from generate_series(1, {}) a;
           create index on t using bloom(a, b);)",
                       rows / 2) +
               every_fifth}};
}

// Also measures the recall after the contender's first run.
Contender with_recall(const Contender& contender, std::optional<double>& recall) {
  return [contender, &recall](Cluster& cluster) {
    Timing timing = contender(cluster);
    if (!recall) recall = test::recall(cluster);
    return timing;
  };
}

Row measure_run(const Lab& lab, const Cluster& source, const IndexedTable& table, bool is_full) {
  const Words flags = is_full ? Words{"--full"} : Words{"--freeze", "--index-cleanup", "on"};
  Contenders contenders{
      {"server", servers(is_full ? "full" : "freeze, index_cleanup on").at("tuned")},
      {"tool", tool(lab.plan().jobs, Words{"-d", "postgres", "-t", "t"} + flags, "")}};
  std::map<std::string, std::optional<double>> recalls;
  if (table.extension == "vector") {
    for (auto& [name, contender] : contenders) contender = with_recall(contender, recalls[name]);
  }
  const Timings timings = compete(source, lab.storages().front(), contenders);
  const auto recall_cell = [&](const char* name) {
    return recalls[name] ? fmt::format("{:.3f}", *recalls[name]) : "";
  };
  const double theirs = timings.at("server").seconds;
  const double ours = timings.at("tool").seconds;
  return {table.name,         is_full ? "`--full`" : "Vacuum", seconds_cell(theirs),
          seconds_cell(ours), ratio_cell(theirs / ours),       recall_cell("server"),
          recall_cell("tool")};
}

}  // namespace

void measure_extension_indexes(Lab& lab) {
  const Storage& storage = lab.storages().front();
  Table figures{"Extensions' indexes on the " + storage.name,
                {"Index", "Run", "Server", "Tool", "Speed-up", "Server's recall", "Tool's recall"}};
  const std::string available = Cluster().sql("select name from pg_available_extensions") + "\n";
  for (const IndexedTable& table : indexed_tables(lab.plan().rows)) {
    if (available.find(table.extension + "\n") == std::string::npos) {
      announce(fmt::format("{} is left out: the server lacks {}", table.name, table.extension));
      continue;
    }
    announce(table.name);
    for (const bool is_full : {false, true})
      figures.rows.push_back(measure_run(lab, lab.loaded(table.script), table, is_full));
    lab.release(table.script);
  }
  lab.publish(figures, storage.runs);
}

}  // namespace pgpvac::bench
