// Reading from a disk with bad sectors.
#include <cerrno>

#include "base/error.hpp"
#include "storage/surviving_reader.hpp"
#include "support/catch.hpp"
#include "support/samples/heap.hpp"
#include "support/samples/scratch_folder.hpp"

namespace pgpvac::storage {

TEST_CASE("an unreadable sector costs only the tuples that lie in it") {
  // Each tuple takes 32 bytes, so that a sector holds 16.
  std::vector<Item> tuples;
  for (OffsetNumber offset = 1; offset <= 64; ++offset)
    tuples.push_back(heap_tuple({{2}, {}, 1, infomask::kXminFrozen}, pack(int{offset}), offset));
  const Page page = heap_page(tuples);
  const ScratchFolder folder;
  folder.write("1", pack(page.bytes, page.bytes));
  const SurvivingFork fork = ForkFinder().find(folder.path("1"), false);

  const auto failing_at = [&](std::size_t sector, int error_number) {
    return SurvivingReader(fork, {{4, 4}},
                           [=](const File& file, std::uint64_t offset, MutableBytes into) {
                             const std::size_t bad = sector * kSectorSize;
                             if (offset <= bad && bad < offset + into.size())
                               throw system_error("read", file.path(), error_number);
                             return file.read_some(offset, into);
                           });
  };
  const auto sum_of_values = [](const SurvivingPage& read) {
    int sum = 0;
    read.for_each_tuple(
        [&](OffsetNumber, const HeapTuple& tuple) { sum += load<int>(tuple.values().data()); });
    return sum;
  };
  constexpr int kAll = 64 * 65 / 2;

  SurvivingReader last_sector = failing_at(15, EIO);
  const SurvivingPage& hit = last_sector.read({0}, {2});
  CHECK(hit.state == SurvivingPage::State::damaged);
  CHECK(hit.damage.value().code() == ProblemCode::pages_lost);
  CHECK(hit.remains.lost == 16);
  CHECK(sum_of_values(hit) == kAll - 16 * 17 / 2);
  CHECK(last_sector.read({1}).state == SurvivingPage::State::sound);

  // The first has the header and all line pointers.
  SurvivingReader first_sector = failing_at(0, EIO);
  CHECK(first_sector.read({0}).remains.carved.size() == 64);
  CHECK(sum_of_values(first_sector.read({0})) == kAll);

  CHECK_THROWS_AS(failing_at(0, ENOMEM).read({0}), Error);
}

}  // namespace pgpvac::storage
