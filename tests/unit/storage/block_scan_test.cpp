#include "storage/block_scan.hpp"

#include <vector>

#include "format/checksum.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"
#include "support/samples/scratch_folder.hpp"

namespace pgpvac::storage {
namespace {

using Blocks = std::vector<std::uint32_t>;

// Each page has its block number as its LSN. One has a wrong checksum.
struct SampleFork {
  static constexpr BlockNumber kEnd{600};
  static constexpr BlockNumber kDamaged{7};

  SampleFork() {
    const File file = folder.create("1");
    for (BlockNumber block; block < kEnd; ++block) {
      Page page{};
      page.initialise(0);
      page.set_lsn({block.value});
      page.set_checksum(page_checksum(page.view(), block == kDamaged ? kEnd : block));
      file.write(block.value * kPageSize, page.bytes);
    }
  }

  ScratchFolder folder;
  PageReader reader{folder.path("1"), kEnd, true};
  workers::Requests requests{std::nullopt};
  workers::Pacer pacer{requests};
};

}  // namespace

TEST_CASE("a scan hands over just the wanted blocks, each verified or as damage") {
  SampleFork fork;
  const Blocks wanted{2, 3, SampleFork::kDamaged.value, 40, 255, 256, 599};
  Blocks sound;
  BlockRange range{{}, SampleFork::kEnd};
  CHECK(scan_blocks(
      fork.reader, range, fork.pacer,
      [&](BlockNumber block) { return std::ranges::binary_search(wanted, block.value); },
      [&](const PageOrDamage& read) {
        if (read.block() == SampleFork::kDamaged) {
          CHECK(damage_of([&] { read.page(); }) == "page_checksum");
        } else {
          sound.push_back(static_cast<std::uint32_t>(read.page().lsn().value));
        }
        return true;
      }));
  CHECK(sound == Blocks{2, 3, 40, 255, 256, 599});
  CHECK(range.empty());
}

TEST_CASE("a scan that ends early leaves the range at the first block that is not done") {
  SampleFork fork;
  const bool by_request = GENERATE(false, true);
  BlockRange range{{100}, SampleFork::kEnd};
  CHECK_FALSE(scan_blocks(fork.reader, range, fork.pacer, [&](const PageOrDamage& read) {
    if (by_request && read.block().value == 299) workers::Requests::stop();
    return by_request || read.block().value != 300;
  }));
  CHECK(range.first.value == 300);
}

TEST_CASE("a link past the fork's end is damage") {
  SampleFork fork;
  Page page;
  CHECK(damage_of([&] { fork.reader.read(SampleFork::kEnd, page); }) == "index_structure");
}

}  // namespace pgpvac::storage
