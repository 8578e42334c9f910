#include "base/file.hpp"

#include <catch2/catch.hpp>

#include "support/samples/scratch_folder.hpp"

namespace pgpvac {

TEST_CASE("a shortcut tells apart files of one name in folders of similar names") {
  const ScratchFolder scratch;
  const std::vector<std::string> names{"5/1", "55/1", "5/5/1", "1", "5/1"};
  for (const std::string& name : names) scratch.create(name).resize(name.size());
  FolderShortcut shortcut;
  for (const std::string& name : names) {
    CHECK(File::open(shortcut, scratch.path(name), O_RDONLY).size() == name.size());
    CHECK(file_status(scratch.path(name), &shortcut).value().size == name.size());
  }
}

TEST_CASE("a shortcut does not take a missing folder for the one before") {
  const ScratchFolder scratch;
  scratch.create("5/1");
  FolderShortcut shortcut;
  REQUIRE(file_status(scratch.path("5/1"), &shortcut));
  CHECK_FALSE(file_status(scratch.path("6/1"), &shortcut));
  CHECK_THROWS_WITH(File::open(shortcut, scratch.path("6/1"), O_RDWR | O_CREAT),
                    Catch::Contains(scratch.path("6/1")));
}

}  // namespace pgpvac
