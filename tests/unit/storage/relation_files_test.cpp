#include "storage/relation_files.hpp"

#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/refusal.hpp"
#include "support/samples/scratch_folder.hpp"
#include "support/samples/state_files.hpp"

namespace pgpvac::storage {
namespace {

// Table `n` has n % 5 pages. Every third has a visibility map, and every fourth a free space map.
class Tables {
 public:
  explicit Tables(std::uint32_t count) : directory_(write_control()), measurer_(directory_, count) {
    for (std::uint32_t n = 0; n < count; ++n) {
      folder_.create(name(n)).resize(n % 5 * kPageSize);
      if (n % 3 == 0) folder_.create(name(n) + "_vm").resize(kPageSize);
      if (n % 4 == 0) folder_.create(name(n) + "_fsm").resize(3 * kPageSize);
    }
  }

  std::string path(std::uint32_t n) const { return folder_.path(name(n)); }

  RelationFiles measure(std::uint32_t n) {
    return measurer_.measure({kDefaultTablespace, {5 + n % 2}, {n}}, true);
  }

 private:
  static std::string name(std::uint32_t n) { return fmt::format("base/{}/{}", 5 + n % 2, n); }

  std::string write_control() const {
    folder_.write("PG_VERSION", text_bytes("18\n"));
    folder_.write(ControlFile::kPath, control_file(*find_version(18)));
    return folder_.root();
  }

  ScratchFolder folder_;
  datadir::DataDirectory directory_;
  RelationMeasurer measurer_;
};

}  // namespace

TEST_CASE("each relation gets its own sizes, whether or not its folder is listed") {
  const std::uint32_t count = GENERATE(20, 300);
  Tables tables(count);
  for (std::uint32_t n = 0; n < count; ++n) {
    const RelationFiles files = tables.measure(n);
    const auto map_end = [n](std::uint32_t every, std::uint32_t pages) {
      return n % every == 0 && n % 5 != 0 ? std::optional(BlockNumber{pages}) : std::nullopt;
    };
    CAPTURE(n);
    REQUIRE(files.path == tables.path(n));
    REQUIRE(files.end.value == n % 5);
    REQUIRE((files.visibility_map_end == map_end(3, 1)));
    REQUIRE((files.free_space_map_end == map_end(4, 3)));
  }
}

TEST_CASE("a missing file is damage, and one that cannot be examined is an error") {
  Tables tables(GENERATE(20, 300));
  std::filesystem::remove(tables.path(11));
  std::filesystem::create_symlink(tables.path(13) + "_vm", tables.path(13) + "_vm");
  CHECK(damage_of([&] { tables.measure(11); }) == "file_missing");
  CHECK_THAT(error_of([&] { tables.measure(13); }), Catch::Contains("symbolic links"));
  CHECK(tables.measure(12).end.value == 2);
}

}  // namespace pgpvac::storage
