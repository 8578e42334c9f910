// --export beside the two other ways to get a table's rows into a file.
#include <fcntl.h>
#include <fmt/core.h>

#include "base/text.hpp"
#include "bench/contenders.hpp"
#include "bench/suites.hpp"
#include "support/server/fixtures.hpp"

namespace pgpvac::bench {
namespace {

constexpr const char* kFiledump = "/usr/bin/pg_filedump";

// Only types that pg_filedump decodes. The vacuum spares the server the setting of hint bits.
std::string orders_script(std::uint64_t rows) {
  return fmt::format(R"(
      create table t(id bigint, customer int, placed timestamp, due date, paid boolean, note text);
      insert into t select i, hashint8(i), timestamp '2020-01-01' + i * interval '1.001 s',
          date '2020-01-01' + (i % 2000)::int, i % 3 = 0, md5(i::text)
        from generate_series(1::bigint, {}) i;
      vacuum freeze t)",
                     rows);
}

// A new folder beside the data directory, on the same storage.
class OutputFolder {
 public:
  explicit OutputFolder(const Cluster& cluster) : path_(canonical_path(cluster.data()) + "-out") {
    test::output_of({"mkdir", path_});
  }
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder() { test::remove_path(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string digest_of(const std::string& path) {
  return test::output_of({"sh", "-c", R"(cksum <"$0")", path});
}

// `digest` is set by the first side that runs, and the others must write the same bytes.
void require_same_rows(const std::string& path, std::string& digest) {
  const std::string found = digest_of(path);
  if (digest.empty()) digest = found;
  require(found == digest, "--export and COPY have written different files");
}

Timing copy_to_file(Cluster& cluster, bool syncs, std::string& digest) {
  const OutputFolder out(cluster);
  const std::string path = out.path() + "/t.copy";
  cluster.configure({{"synchronize_seqscans", "off"}});
  const test::Running server(cluster);
  const test::Session session = cluster.connect();
  const double seconds = seconds_of([&] {
    session.sql("copy t to " + sql_literal(path));
    if (syncs) File::open(path, O_RDONLY).sync();
  });
  require_same_rows(path, digest);
  return {seconds};
}

// It prints more than the rows, and they are not yet filtered out of that.
Timing dump_file(Cluster& cluster, std::uint64_t rows) {
  const OutputFolder out(cluster);
  const std::string path = out.path() + "/t.dump";
  double seconds = 0;
  for (const std::string& segment : segments_of(cluster.file_of("t"))) {
    seconds += program_seconds({"sh", "-c", R"(exec "$@" >>"$0")", path, kFiledump, "-D",
                                "bigint,int,timestamp,date,bool,text", segment});
  }
  require(std::stoull(test::output_of({"grep", "-c", "^COPY: ", path})) == rows,
          "pg_filedump has not decoded every row");
  return {seconds};
}

Timing export_table(Cluster& cluster, unsigned jobs, const Words& flags, std::string& digest) {
  const OutputFolder out(cluster);
  Timing timing = tool(jobs, test::kTableT + Words{"--export", out.path()} + flags, "")(cluster);
  require_same_rows(out.path() + "/postgres.public.t.copy", digest);
  return timing;
}

void measure_export_speed(Lab& lab) {
  const std::uint64_t rows = lab.plan().rows;
  const unsigned jobs = lab.plan().jobs;
  std::string digest;
  const std::vector<std::pair<std::string, Contender>> sides = {
      {"`COPY TO`", [&](Cluster& cluster) { return copy_to_file(cluster, false, digest); }},
      {"`COPY TO`, then a sync",
       [&](Cluster& cluster) { return copy_to_file(cluster, true, digest); }},
      {"`pg_filedump -D`", [&](Cluster& cluster) { return dump_file(cluster, rows); }},
      {"`--export`", [&](Cluster& cluster) { return export_table(cluster, jobs, {}, digest); }},
      {"`--export --no-sync`",
       [&](Cluster& cluster) { return export_table(cluster, jobs, {"--no-sync"}, digest); }}};
  for (const Storage& storage : lab.storages()) {
    const Timings timings =
        compete(lab.loaded(orders_script(rows)), storage, {sides.begin(), sides.end()});
    Table table{"Export on the " + storage.name,
                {"Run", "Seconds", "Over `COPY TO`", "Over `pg_filedump`"}};
    for (const auto& [name, contender] : sides) {
      const double seconds = timings.at(name).seconds;
      table.rows.push_back({name, seconds_cell(seconds),
                            ratio_cell(timings.at("`COPY TO`").seconds / seconds),
                            ratio_cell(timings.at("`pg_filedump -D`").seconds / seconds)});
    }
    lab.publish(table, storage.runs);
  }
}

void measure_export_memory(Lab& lab) {
  Table table{"Memory of an export", {"Rows", "Private MB"}};
  for (const std::uint64_t rows : {lab.plan().rows / 10, lab.plan().rows}) {
    {
      Copy copy(lab.loaded(orders_script(rows)), lab.storages().front());
      const Cluster& cluster = copy.fresh();
      const OutputFolder out(cluster);
      const double peak = peak_private_bytes(cluster, lab.plan().jobs,
                                             test::kTableT + Words{"--export", out.path()});
      table.rows.push_back({std::to_string(rows), megabytes_cell(peak)});
    }
    lab.release(orders_script(rows));
  }
  lab.publish(table, 1);
}

}  // namespace

void measure_export(Lab& lab) {
  require(path_exists(kFiledump), "pg_filedump is missing; Debian has it in postgresql-filedump");
  measure_export_speed(lab);
  measure_export_memory(lab);
}

}  // namespace pgpvac::bench
