// Building WAL and reading it back. That a server accepts it is for the integration tests.
#include "commit/wal.hpp"

#include <random>

#include "base/error.hpp"
#include "base/problem.hpp"
#include "format/maps.hpp"
#include "format/wal_record.hpp"
#include "unit/commit/empty_cluster.hpp"
#include "workers/pool.hpp"

namespace pgpvac::commit {
namespace {

const BlockAddress kAddress{{{1663}, {5}, {16384}}, Fork::visibility_map, {7}};

// With a hole of that many zeros, and bytes around it that compress somewhat.
Page page_with_hole(std::size_t hole) {
  std::mt19937 random(static_cast<unsigned>(hole));
  Page page;
  for (std::byte& byte : page.bytes) byte = static_cast<std::byte>(1 + random() % 2);
  page.set_lower(kPageHeaderSize);
  page.set_upper(kPageHeaderSize + hole);
  std::fill_n(page.data() + kPageHeaderSize, hole, std::byte{0});
  return page;
}

// Appends to the WAL of an empty cluster, and reads it back.
class WalBench : public EmptyCluster {
 public:
  using EmptyCluster::EmptyCluster;

  Wal open_wal() { return {folder, disk, policy, folder.tail_at_shutdown(), kFirstRecord}; }

  // One record and a filler, as a Batcher logs them.
  Wal::Reservation reserve(Wal& wal, unsigned writer, const Image& image) const {
    const std::size_t bytes = align_up(record_length(record_, {&image, 1}), kMaxAlign);
    return wal.reserve(writer, bytes, bytes, true);
  }
  void write(Wal& wal, unsigned writer, const Wal::Reservation& reserved,
             const Image& image) const {
    WalEncoder encoder(folder.layout());
    encoder.start(reserved.start, reserved.previous_record, 2 * kPageSize);
    encoder.append(record_, {&image, 1});
    encoder.append_filler();
    if (encoder.end() != reserved.end) throw std::logic_error("misfit");
    wal.write(writer, reserved.start, encoder.pieces());
  }
  void log(Wal& wal, unsigned writer, const Page& page) const {
    const Image image(kAddress, 0, page.view());
    write(wal, writer, reserve(wal, writer, image), image);
  }

  std::vector<DecodedImage> read_images() const {
    std::vector<DecodedImage> images;
    WalReader reader = folder.read_from_checkpoint();
    while (const std::optional<Bytes> record = reader.next()) {
      for (const DecodedImage& image : decode_record(*record, directory.version()).images)
        images.push_back(image);
    }
    return images;
  }

  Policy policy{.workers = 4};

 private:
  WalRecordSpec record_ = heap_prune_record(directory.version(), {100}, false);
};

TEST_CASE("records of every length are read back, wherever pages and segments end") {
  WalBench bench(GENERATE(13, 18));
  Wal wal = bench.open_wal();
  std::vector<Page> pages;
  for (std::size_t hole = 0; hole <= kPageSize - kPageHeaderSize; hole += hole < 200 ? 1 : 24) {
    bench.log(wal, 0, pages.emplace_back(page_with_hole(hole)));
    REQUIRE(wal.end().value % kPageSize == 0);
  }
  CHECK(wal.end() - kFirstRecord > 4 * kSegment);
  const std::vector<DecodedImage> images = bench.read_images();
  REQUIRE(images.size() == pages.size());
  for (std::size_t i = 0; i < pages.size(); ++i) REQUIRE((images[i].page.bytes == pages[i].bytes));
  CHECK(images[0].address.relation == kAddress.relation);
  CHECK(images[0].address.fork == kAddress.fork);
  CHECK(images[0].address.block == kAddress.block);
}

TEST_CASE("an image keeps what lies between lower and upper, compressed or not") {
  WalBench bench;
  Wal wal = bench.open_wal();
  Page page = page_with_hole(4000);
  page.bytes[1000] = std::byte{9};
  Image image(kAddress, 0, page.view());
  CHECK(image.hole_offset == 1008);
  CHECK(image.hole_length == kPageHeaderSize + 4000 - 1008);
  ImageCompressor compressor(1);
  const Compression method = GENERATE(Compression::pglz, Compression::lz4, Compression::zstd);
  if (GENERATE(false, true)) {
    compressor.compress(image, method);
    CHECK(image.compression == method);
  }
  bench.write(wal, 0, bench.reserve(wal, 0, image), image);
  CHECK((bench.read_images().at(0).page.bytes == page.bytes));
}

TEST_CASE("the image of a sparse map page is packed, for every major") {
  WalBench bench(GENERATE(13, 14, 15, 18));
  Wal wal = bench.open_wal();
  Page page;
  free_space_map::encode(std::vector<std::uint8_t>(GENERATE(1, 300, 4069), 7), page);
  ImageCompressor compressor(1);
  Image in_table({kAddress.relation, Fork::main}, 0, page.view());
  compressor.compress(in_table, Compression::none);
  CHECK(in_table.compression == Compression::none);

  Image image({kAddress.relation, Fork::free_space_map}, 0, page.view());
  compressor.compress(image, Compression::none);
  CHECK(image.compression == Compression::pglz);
  CHECK(image.compressed.size() < 200);
  bench.write(wal, 0, bench.reserve(wal, 0, image), image);
  CHECK((bench.read_images().at(0).page.bytes == page.bytes));
}

TEST_CASE("workers that log at once make one chain") {
  WalBench bench;
  Wal wal = bench.open_wal();
  workers::run_pool(bench.policy.workers, [&](unsigned rank) {
    for (std::size_t i = 0; i < 100; ++i) {
      bench.log(wal, rank, page_with_hole(i * 70 + rank));
      if (i % 10 == 9) wal.make_durable(wal.end());
    }
  });
  CHECK(wal.durable() == wal.end());
  CHECK(bench.read_images().size() == 400);
}

TEST_CASE("nothing beyond a gap is durable or read, and once wiped it cannot join up again") {
  WalBench bench;
  Wal wal = bench.open_wal();
  const Page page = page_with_hole(100);
  const Image image(kAddress, 0, page.view());
  const Wal::Reservation gap = bench.reserve(wal, 0, image);
  for (int i = 0; i < 200; ++i) bench.log(wal, 1, page);
  wal.sync_if_idle();
  CHECK(wal.durable() == gap.start);
  CHECK(bench.read_images().empty());

  const bool wipes = GENERATE(false, true);
  if (wipes) bench.folder.wipe_after(bench.disk, gap.start);
  bench.write(wal, 0, gap, image);
  CHECK(bench.read_images().size() == (wipes ? 1 : 201));
}

TEST_CASE("reading ends before a record with a torn sector") {
  WalBench bench;
  Wal wal = bench.open_wal();
  const Page page = page_with_hole(0);
  bench.log(wal, 0, page);
  const Lsn second = wal.end();
  bench.log(wal, 0, page);
  bench.log(wal, 0, page);
  const std::size_t sector = GENERATE(0, 1, 15, 16);
  bench.disk.write_at(bench.folder.segment_path(1), second.value % kSegment + sector * 512,
                      std::array<std::byte, 512>{});
  CHECK(bench.read_images().size() == 1);
  CHECK_THROWS_AS(bench.folder.tail_at_shutdown(), Error);
}

TEST_CASE("segments are marked ready once complete and durable, and recycled once needless") {
  WalBench bench;
  Retention& retention = bench.policy.retention;
  retention.archive = true;
  Wal wal = bench.open_wal();
  while (wal.end() < Lsn{4 * kSegment + 1}) bench.log(wal, 0, page_with_hole(0));
  const auto status = [&](std::uint64_t segment, const char* suffix) {
    return bench.scratch.path("pg_wal/archive_status/" +
                              bench.folder.layout().segment_name(segment) + suffix);
  };
  CHECK_FALSE(path_exists(status(1, ".ready")));
  wal.make_durable(wal.end());
  CHECK_FALSE(path_exists(status(4, ".ready")));
  for (const std::uint64_t segment : {1, 3})
    bench.disk.rename(status(segment, ".ready"), status(segment, ".done"));

  using Segments = std::vector<std::uint64_t>;
  const auto after_recycling = [&] {
    bench.folder.recycle(bench.disk, wal.end(),
                         bench.folder.obsolete_segments(wal.end(), retention));
    return bench.folder.segments_from(0);
  };
  retention.summaries = true;
  CHECK(after_recycling() == Segments{1, 2, 3, 4});
  retention = {.archive = true, .oldest_slot = {2 * kSegment - 8}};
  CHECK(after_recycling() == Segments{1, 2, 3, 4});
  retention = {.archive = true, .keep_bytes = kSegment};
  CHECK(after_recycling() == Segments{2, 3, 4, 5});
  retention = {.archive = true};
  CHECK(after_recycling() == Segments{2, 4, 5, 6});
  CHECK_FALSE(path_exists(status(3, ".done")));
}

TEST_CASE("a record that this tool cannot have written is not decoded") {
  const Version& version = *find_version(18);
  const WalLayout layout(version, sample_control(version));
  const Page page = page_with_hole(8000);
  const Image image(kAddress, 0, page.view());
  WalEncoder encoder(layout);
  encoder.start(kFirstRecord, {}, kPageSize);
  encoder.append(full_page_images_record(), {&image, 1});
  const std::vector<std::byte> wal = joined(encoder.pieces());
  const Bytes record = Bytes(wal).first(record_length(full_page_images_record(), {&image, 1}));
  CHECK(decode_record(record, version).images.size() == 1);

  // The block's id, its flags, its data's length, its image's length and its hole's offset.
  for (const std::size_t at : {24, 25, 26, 29, 31}) {
    std::vector changed(record.begin(), record.end());
    changed[at] ^= std::byte{0x40};
    CHECK_THROWS_AS(decode_record(changed, version), Damage);
  }
  CHECK_THROWS_AS(decode_record(record.first(record.size() - 1), version), Damage);
}

}  // namespace
}  // namespace pgpvac::commit
