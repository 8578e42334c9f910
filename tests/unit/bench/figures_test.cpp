#include "bench/figures.hpp"

#include "support/catch.hpp"
#include "support/samples/scratch_folder.hpp"

namespace pgpvac::bench {
namespace {

TEST_CASE("a saved table of figures is read back with its empty cells") {
  const ScratchFolder folder;
  const Table table{.title = "Times",
                    .header = {"Index", "Seconds", "Recall"},
                    .rows = {{"hnsw", "", "0.998"}, {"bloom", "0.168", ""}, {"gin", "", ""}},
                    .origin = "A test"};
  save_table(folder.path("figures.tsv"), table);

  const std::vector<Table> loaded = load_tables(folder.path("figures.tsv"));
  REQUIRE(loaded.size() == 1);
  CHECK(loaded[0].rows == table.rows);
}

}  // namespace
}  // namespace pgpvac::bench
