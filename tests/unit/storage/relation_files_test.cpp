#include "modes/vacuum/relation_files.hpp"

#include <catch2/catch.hpp>

#include "support/refusal.hpp"
#include "support/samples/history.hpp"

namespace pgpvac::vacuum {
namespace {

// Table `n` has n % 5 pages. Every third has a visibility map, and every fourth a free space map.
class Tables {
 public:
  explicit Tables(std::uint32_t count) : relations_(count) {
    for (std::uint32_t n = 0; n < count; ++n) {
      relations_[n].locator = {kDefaultTablespace, {5 + n % 2}, {n}};
      history_.folder.create(name(n)).resize(n % 5 * kPageSize);
      if (n % 3 == 0) history_.folder.create(name(n) + "_vm").resize(kPageSize);
      if (n % 4 == 0) history_.folder.create(name(n) + "_fsm").resize(3 * kPageSize);
    }
  }

  std::string path(std::uint32_t n) const { return history_.folder.path(name(n)); }

  std::vector<Measured> measure(unsigned threads) const {
    std::vector<const catalog::Relation*> all;
    all.reserve(relations_.size());
    for (const catalog::Relation& relation : relations_) all.push_back(&relation);
    return measure_relations(history_.directory, all, threads);
  }

 private:
  static std::string name(std::uint32_t n) { return fmt::format("base/{}/{}", 5 + n % 2, n); }

  History history_;
  std::vector<catalog::Relation> relations_;
};

}  // namespace

TEST_CASE("each relation gets its own sizes, however many there are and whoever measures them") {
  const Tables tables(GENERATE(20, 1601));
  const std::vector<Measured> measured = tables.measure(GENERATE(1, 3));
  for (std::uint32_t n = 0; n < measured.size(); ++n) {
    const auto& [files, failure] = measured[n];
    const auto map_end = [n](std::uint32_t every, std::uint32_t pages) {
      return n % every == 0 && n % 5 != 0 ? std::optional(BlockNumber{pages}) : std::nullopt;
    };
    CAPTURE(n);
    REQUIRE_FALSE(failure);
    REQUIRE(files.path == tables.path(n));
    REQUIRE(files.end.value == n % 5);
    REQUIRE((files.visibility_map_end == map_end(3, 1)));
    REQUIRE((files.free_space_map_end == map_end(4, 3)));
  }
}

TEST_CASE("a failure stays with its relation, also from another thread") {
  const Tables tables(1100);
  std::filesystem::remove(tables.path(1001));
  std::filesystem::create_symlink(tables.path(1003) + "_vm", tables.path(1003) + "_vm");
  const std::vector<Measured> measured = tables.measure(2);
  REQUIRE(std::ranges::count(measured, nullptr, &Measured::failure) == 1098);
  CHECK(damage_of([&] { std::rethrow_exception(measured[1001].failure); }) == "file_missing");
  CHECK_THAT(error_of([&] { std::rethrow_exception(measured[1003].failure); }),
             Catch::Contains("symbolic links"));
}

}  // namespace pgpvac::vacuum
