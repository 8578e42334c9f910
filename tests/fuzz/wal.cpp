// What --deep reads: WAL pages and records that any server may have written, and free space.
#include "base/byte_reader.hpp"
#include "format/checksum.hpp"
#include "format/wal_record.hpp"
#include "modes/export/deep/carver.hpp"
#include "modes/export/deep/page_history.hpp"
#include "support/samples/ensure.hpp"
#include "support/samples/heap.hpp"
#include "target.hpp"

namespace pgpvac::fuzz {
namespace {

using namespace row_export::deep;
using Seeds = std::vector<Item>;

constexpr std::array<ColumnLayout, 3> kColumns{{{4, 4}, {ColumnLayout::kVarlena, 4}, {8, 8}}};
constexpr RelFileLocator kTable{kDefaultTablespace, {5}, {16384}};
constexpr std::size_t kCrcAt = offsetof(xlog_record::Header, crc);

Item sample_row(Xid xmin, OffsetNumber offset) {
  const Item values =
      pack(padded(pack(7, varlena(pglz_sample(), true)), kMaxAlign), std::int64_t{1'000'000});
  return heap_tuple({xmin, {}, kColumns.size(), infomask::kHasVarWidth | infomask::kXmaxInvalid},
                    values, offset);
}

void expect_tuple(const Trace& trace) {
  must_accept([&] {
    Page page;
    const HeapTuple tuple = trace.put_into(page);
    verify_tuple_header(tuple, 1);
    ensure(std::ranges::equal(tuple.bytes(), trace.tuple), "a found tuple fits into a page");
  });
}

// Each record follows its length. All blocks count as one, so that their records meet.
void replay_records(Input& input) {
  const Item all = input.rest();
  PageHistory history({}, expect_tuple);
  ParsedRecord record;
  for (ByteReader reader(all, ProblemCode::state_file); reader.remaining() > 0;) {
    const Item bytes = pack(reader.take(reader.read<std::uint16_t>()));
    parse_record(bytes, input.version(), record);
    transaction_outcome(record, input.version());
    const FoundRecord found{{1}, load<std::uint8_t>(&bytes[kCrcAt]), bytes};
    for (const BlockReference& block : record.blocks) {
      row_changes(record, block);
      history.replay(found, record, block);
    }
  }
  history.finish();
}

// `block` is the header and the contents of block 0, and may be empty.
Item logged(std::uint8_t manager, std::uint8_t info, const std::pair<Item, Item>& block,
            const Item& main_data) {
  const Item rest = pack(block.first, xlog_record::kOrigin, std::uint16_t{1},
                         xlog_record::kTopLevelXid, Xid{8}, xlog_record::kShortMainData,
                         static_cast<std::uint8_t>(main_data.size()), block.second, main_data);
  const auto length = static_cast<std::uint32_t>(kRecordHeaderSize + rest.size());
  return pack(xlog_record::Header{length, {9}, {}, info, ResourceManager{manager}}, rest);
}

std::pair<Item, Item> with_data(const Item& data) {
  return {pack(std::uint8_t{0}, data.empty() ? std::uint8_t{0} : xlog_record::kHasData,
               static_cast<std::uint16_t>(data.size()), kTable, BlockNumber{}),
          data};
}

std::pair<Item, Item> with_image(const Page& page, Compression method, const Version& version) {
  Image image({kTable}, 0, page.view());
  ImageCompressor compressor(1);
  compressor.compress(image, method);
  const bool plain = image.compressed.empty();
  const Item bytes = plain ? joined(image.around_hole()) : pack(image.compressed);
  const std::array<std::uint8_t, 4> flags{0, version.image_pglz_flag(), xlog_record::kLz4,
                                          xlog_record::kZstd};
  return {pack(std::uint8_t{0}, xlog_record::kHasImage, std::uint16_t{0},
               static_cast<std::uint16_t>(bytes.size()), image.hole_offset,
               static_cast<std::uint8_t>(xlog_record::kHasHole |
                                         flags.at(static_cast<std::size_t>(image.compression))),
               plain ? Item{} : pack(image.hole_length), kTable, BlockNumber{}),
          bytes};
}

// An image, an insert, a multi-insert, an update with prefix and suffix, a delete, and a commit.
std::vector<Item> sample_records(const Version& version, Compression method) {
  constexpr std::uint8_t kHeap = 10;
  constexpr std::uint8_t kHeap2 = 9;
  using Short = std::uint16_t;
  using Byte = std::uint8_t;
  const Item row = sample_row({9}, 2);
  const Item sent = pack(Bytes(row).subspan(tuple_field::kInfomask2));
  const auto body_size = static_cast<Short>(row.size() - tuple_field::kNullBitmap);
  const Page page = heap_page(std::vector(12, sample_row({5}, 1)));
  return {
      logged(0, 0xB0, with_image(page, method, version), {}),
      logged(kHeap, 0x00, with_data(sent), pack(Short{20}, Byte{0})),
      logged(kHeap2, 0x50, with_data(pack(body_size, sent)), pack(Short{0}, Short{1}, Short{21})),
      logged(kHeap, 0x40, with_data(pack(Short{4}, Short{8}, sent)),
             pack(Xid{9}, Short{20}, Byte{0}, Byte{0x60}, Xid{}, Short{22})),
      logged(kHeap, 0x10, with_data({}), pack(Xid{9}, Short{1}, Short{0})),
      logged(1, 0x80, {}, pack(std::int64_t{0}, 2U, 1U, Xid{10}))};
}

Seeds record_lists(const Version& version) {
  Seeds seeds;
  for (const Compression method :
       {Compression::none, Compression::pglz, Compression::lz4, Compression::zstd}) {
    if (method > Compression::pglz && !version.has_lz4_and_zstd_images()) continue;
    Item& seed = seeds.emplace_back();
    for (const Item& record : sample_records(version, method))
      append(seed, pack(static_cast<std::uint16_t>(record.size()), record));
  }
  return seeds;
}

void find_records(Input& input) {
  std::size_t found = 0;
  RecordFinder finder(input.version(), [&](const FoundRecord& record) {
    ensure(has_valid_crc(record.bytes) &&
               record.bytes.size() == load<std::uint32_t>(record.bytes.data()),
           "a found record is whole");
    ++found;
  });
  while (!input.at_end()) finder.add_page(input.raw_page().view());
  if (found == 0) throw Damage(ProblemCode::state_file, "there is no whole record");
}

// Enough records that one of them goes on to a second page.
Seeds wal_pages(const Version& version) {
  constexpr Lsn kFirstPage{0x1002000};
  const WalLayout layout(version, history(version).directory.control());
  Item wal;
  Lsn previous{kFirstPage.value - kMaxAlign};
  while (wal.size() <= kPageSize) {
    for (Item record : sample_records(version, Compression::none)) {
      put(record, offsetof(xlog_record::Header, previous), previous);
      put(record, kCrcAt,
          Crc32c()
              .add(Bytes(record).subspan(kRecordHeaderSize))
              .add(Bytes(record).first(kCrcAt))
              .value());
      previous = layout.skip_header(kFirstPage + wal.size());
      for (std::size_t done = 0; done < record.size(); ++done) {
        if (const std::size_t at = wal.size(); at % kPageSize == 0) {
          wal.resize(at + WalLayout::kShortHeaderSize);
          layout.write_page_header(
              &wal[at], kFirstPage + at,
              done == 0 ? 0 : static_cast<std::uint32_t>(record.size() - done));
        }
        wal.push_back(record[done]);
      }
      wal = padded(wal, kMaxAlign);
    }
  }
  return {spelled_file(padded(wal, kPageSize))};
}

void carve_page(Input& input) {
  const Page page = input.raw_page();
  const std::vector<Trace> found = carve(page.view(), {}, {kColumns, Xid{1000}});
  if (found.empty()) throw Damage(ProblemCode::tuple_header, "there is no whole tuple");
  for (const Trace& trace : found) {
    expect_tuple(trace);
    must_accept([&] {
      Page holder;
      ValueCursor cursor(trace.put_into(holder));
      for (const ColumnLayout layout : kColumns) cursor.next(layout);
      ensure(cursor.at_end() && cursor.position() == trace.values().size(),
             "a carved tuple ends with its last value");
    });
  }
}

Seeds pruned_pages(const Version& /*version*/) {
  Page page = heap_page({sample_row({705}, 1), sample_row({706}, 2), sample_row({707}, 3)});
  page.set_upper(page.view().line_pointer(1).position());
  return {spelled(page)};
}

}  // namespace

std::vector<Parser> parsers() {
  return {{"records", replay_records, record_lists},
          {"pages", find_records, wal_pages},
          {"free space", carve_page, pruned_pages}};
}

}  // namespace pgpvac::fuzz
