// The files in testdata/.
#include <fmt/core.h>

#include "damage.hpp"

namespace pgpvac::test {

TEST_CASE("each broken page in testdata is found, and loses no more than it must") {
  struct Sample {
    std::string name;
    std::string code;
    std::string rows_left;
  };
  const std::vector<Sample> samples{
      {"blank-header", "page_header", "12345"},      {"special-space", "page_header", "12345"},
      {"pointer-past-page", "line_pointer", "1245"}, {"redirect-to-itself", "hot_chain", "1245"},
      {"orphaned-version", "hot_chain", "12345"},    {"surplus-columns", "tuple_header", "1245"}};
  REQUIRE(samples.size() == list_directory(PGPVAC_TESTDATA "/pages").size());
  Cluster cluster({.checksums = false});
  std::map<std::string, std::string> files;
  cluster.start();
  for (const Sample& sample : samples) {
    cluster.sql(fmt::format(R"(create table "{}"(a int, b text))", sample.name));
    files[sample.name] = cluster.file_of(sample.name);
  }
  cluster.stop();
  for (const auto& [name, file] : files) {
    write_file(file, content_of(PGPVAC_TESTDATA "/pages/" + name + ".page"));
    write_file(file + "_vm", "");
  }

  const Json found = cluster.report({"--check"}, 3);
  repair(cluster, {"--discard-damaged"});
  is_mended(cluster);
  cluster.start();
  for (const Sample& sample : samples) {
    INFO(sample.name);
    CHECK(codes_of(problems_of(found, sample.name)) == Codes{sample.code});
    CHECK(cluster.sql(fmt::format(R"(select string_agg(a::text, '') from "{}")", sample.name)) ==
          sample.rows_left);
  }
}

TEST_CASE("an undo file of format 1 still works") {
  const std::string sample = PGPVAC_TESTDATA "/undo-format-1";
  const Cluster cluster = Cluster::blank();
  for (const char* folder : {"data", "data/base", "data/base/5", "data/global", "data/pg_wal"})
    cluster.folder(folder);
  const std::string after_folder = sample + "/after/";
  const Fingerprint after = fingerprint_of(sample + "/after");
  for (const auto& [name, hash] : after)
    write_file(cluster.path(name), content_of(after_folder + name));
  const std::string undo = cluster.folder("out") + "/undo";
  write_file(undo, content_of(sample + "/undo"));

  cluster.tool({"--undo", undo});
  // The sample leaves the WAL and the catalogs out.
  Fingerprint restored = cluster.fingerprint();
  std::erase_if(restored, [&](const auto& file) { return !after.contains(file.first); });
  CHECK(differences(fingerprint_of(sample + "/before"), restored).empty());
  CHECK(restored != after);
}

}  // namespace pgpvac::test
