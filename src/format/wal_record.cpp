#include "format/wal_record.hpp"

#include <lz4.h>

#include <algorithm>

#include "base/byte_reader.hpp"
#include "format/checksum.hpp"
#include "format/pglz.hpp"

namespace pgpvac {
namespace {

// XLogRecord, xlogrecord.h
struct RecordHeader {
  std::uint32_t length;     // xl_tot_len
  Xid xid;                  // xl_xid
  Lsn previous;             // xl_prev
  std::uint8_t info;        // xl_info
  ResourceManager manager;  // xl_rmid
  std::uint16_t padding;
  std::uint32_t crc;  // xl_crc, which covers the rest of the record and then the fields above
};
static_assert(sizeof(RecordHeader) == kRecordHeaderSize);
constexpr std::size_t kCrcOffset = offsetof(RecordHeader, crc);

constexpr std::uint8_t kHasImage = 0x10;  // BKPBLOCK_HAS_IMAGE
constexpr std::uint8_t kForkBits = 0x03;  // the bits of BKPBLOCK_FORK_MASK that the four forks use
constexpr std::uint8_t kHasHole = 0x01;   // BKPIMAGE_HAS_HOLE
constexpr std::uint8_t kLz4 = 0x08;       // BKPIMAGE_COMPRESS_LZ4

constexpr std::uint8_t kShortMainData = 255;  // XLR_BLOCK_ID_DATA_SHORT
constexpr std::uint8_t kLongMainData = 254;   // XLR_BLOCK_ID_DATA_LONG
constexpr std::uint8_t kOrigin = 253;         // XLR_BLOCK_ID_ORIGIN
constexpr std::uint8_t kTopLevelXid = 252;    // XLR_BLOCK_ID_TOPLEVEL_XID

// SizeOfXLogRecordBlockHeader, SizeOfXLogRecordBlockImageHeader, and the block's address.
constexpr std::size_t kBlockHeaderSize = 4 + 5 + sizeof(RelFileLocator) + sizeof(BlockNumber);
constexpr std::size_t kHoleLengthSize = 2;       // SizeOfXLogRecordBlockCompressHeader
constexpr std::size_t kShortDataHeaderSize = 2;  // SizeOfXLogRecordDataHeaderShort
constexpr std::size_t kLongDataHeaderSize = 5;   // SizeOfXLogRecordDataHeaderLong
constexpr std::size_t kLeastFiller = align_up(kRecordHeaderSize + kLongDataHeaderSize, kMaxAlign);

constexpr std::array<std::byte, kPageSize + kLeastFiller> kZeros{};

std::uint8_t flag_of(Compression compression, const Version& version) {
  if (compression == Compression::none) return 0;
  return compression == Compression::pglz ? version.image_pglz_flag() : kLz4;
}

Compression compression_of(std::uint8_t image_flags, const Version& version) {
  if ((image_flags & version.image_pglz_flag()) != 0) return Compression::pglz;
  return version.has_lz4_images() && (image_flags & kLz4) != 0 ? Compression::lz4
                                                               : Compression::none;
}

bool states_hole_length(const Image& image) {
  return !image.compressed.empty() && image.hole_length != 0;
}

std::size_t stored_length(const Image& image) {
  return image.compressed.empty() ? kPageSize - image.hole_length : image.compressed.size();
}

// The headers between a record's own and its images.
class Headers {
 public:
  template <typename... Fields>
  void add(const Fields&... fields) {
    ((store(bytes_.data() + size_, fields), size_ += sizeof fields), ...);
  }

  void add_block(const Image& image, const Version& version) {
    add(image.id,
        static_cast<std::uint8_t>(static_cast<std::uint8_t>(image.address.fork) | kHasImage),
        std::uint16_t{0}, static_cast<std::uint16_t>(stored_length(image)), image.hole_offset,
        static_cast<std::uint8_t>(version.image_apply_flag() |
                                  (image.hole_length != 0 ? kHasHole : 0) |
                                  flag_of(image.compression, version)));
    if (states_hole_length(image)) add(image.hole_length);
    add(image.address.relation, image.address.block);
  }

  Bytes bytes() const { return Bytes(bytes_).first(size_); }

 private:
  std::array<std::byte,
             kMaxImagesPerRecord*(kBlockHeaderSize + kHoleLengthSize) + kLongDataHeaderSize>
      bytes_;
  std::size_t size_ = 0;
};

struct StoredImage {
  BlockAddress address;
  std::size_t length = 0;
  std::size_t hole_offset = 0;
  std::size_t hole_length = 0;
  Compression compression = Compression::none;
};

Damage foreign_record() {
  return {ProblemCode::state_file, "a WAL record is not of a kind that this tool writes"};
}

StoredImage read_block_header(ByteReader& reader, const Version& version) {
  const auto flags = reader.read<std::uint8_t>();
  if ((flags & ~kForkBits) != kHasImage || reader.read<std::uint16_t>() != 0)
    throw foreign_record();
  StoredImage image;
  image.length = reader.read<std::uint16_t>();
  image.hole_offset = reader.read<std::uint16_t>();
  const auto image_flags = reader.read<std::uint8_t>();
  image.compression = compression_of(image_flags, version);
  const bool compressed = image.compression != Compression::none;
  if ((image_flags & kHasHole) != 0) {
    image.hole_length = compressed ? reader.read<std::uint16_t>() : kPageSize - image.length;
  }
  image.address.relation = reader.read<RelFileLocator>();
  image.address.fork = static_cast<Fork>(flags & kForkBits);
  image.address.block = reader.read<BlockNumber>();
  if (image.length > kPageSize || image.hole_offset + image.hole_length > kPageSize ||
      (!compressed && image.length + image.hole_length != kPageSize)) {
    throw foreign_record();
  }
  return image;
}

bool expand(Compression compression, Bytes input, MutableBytes output) {
  if (compression == Compression::pglz) return pglz::expand(input, output);
  const auto size = static_cast<int>(output.size());
  return LZ4_decompress_safe(as_text(input).data(), reinterpret_cast<char*>(output.data()),
                             static_cast<int>(input.size()), size) == size;
}

void restore(const StoredImage& image, Bytes stored, Page& page) {
  Page space;
  if (image.compression != Compression::none) {
    const MutableBytes expanded = MutableBytes(space.bytes).first(kPageSize - image.hole_length);
    if (!expand(image.compression, stored, expanded)) throw foreign_record();
    stored = expanded;
  }
  const Bytes after_hole = stored.subspan(image.hole_offset);
  std::byte* hole = std::copy_n(stored.begin(), image.hole_offset, page.data());
  std::copy(after_hole.begin(), after_hole.end(),
            std::fill_n(hole, image.hole_length, std::byte{0}));
}

// Empty unless compression saves more than the bytes that then state the hole's length.
Bytes pack_lz4(const Image& image, Page& space) {
  Page joined;
  std::byte* end = joined.data();
  for (const Bytes part : image.around_hole()) end = std::copy(part.begin(), part.end(), end);
  const auto size = static_cast<int>(end - joined.data());
  return Bytes(space.bytes)
      .first(LZ4_compress_default(as_text(joined.bytes).data(),
                                  reinterpret_cast<char*>(space.data()), size,
                                  size - int{kHoleLengthSize} - 1));
}

}  // namespace

// The server leaves out everything between pd_lower and pd_upper, and replay fills that hole with
// zeros. But map pages and old metapages keep data there. So our hole is the whole gap only if that
// is all zero, and otherwise the zeros at its end.
Image::Image(const BlockAddress& place, std::uint8_t block_id, PageView bytes)
    : address(place), id(block_id), page(bytes) {
  const std::size_t lower = page.lower();
  const std::size_t upper = page.upper();
  if (lower < kPageHeaderSize || lower >= upper || upper > kPageSize) return;
  std::size_t first = lower;
  if (!all_zero(page.bytes().subspan(lower, upper - lower))) {
    first = upper;
    for (const std::size_t step : {512, 64, 8}) {
      while (first >= lower + step && all_zero(page.bytes().subspan(first - step, step)))
        first -= step;
    }
  }
  if (first == upper) return;
  hole_offset = static_cast<std::uint16_t>(first);
  hole_length = static_cast<std::uint16_t>(upper - first);
}

// Map pages are compressed whatever the settings say. A small table has three pages of free space
// map, which would otherwise make up most of its WAL.
void Image::compress(Page& space, bool may_use_lz4) {
  if (address.fork != Fork::main) {
    const std::size_t worthwhile = (kPageSize - hole_length) / 4;
    compressed = pglz::pack_runs(around_hole(), MutableBytes(space.bytes).first(worthwhile));
    if (!compressed.empty()) compression = Compression::pglz;
  }
  if (compressed.empty() && may_use_lz4) {
    compressed = pack_lz4(*this, space);
    if (!compressed.empty()) compression = Compression::lz4;
  }
}

std::size_t record_length(const WalRecordSpec& spec, std::span<const Image> images) {
  const std::size_t data = spec.main_data().size();
  std::size_t length = kRecordHeaderSize + data;
  if (data > 0) length += data > UINT8_MAX ? kLongDataHeaderSize : kShortDataHeaderSize;
  for (const Image& image : images) {
    length +=
        kBlockHeaderSize + (states_hole_length(image) ? kHoleLengthSize : 0) + stored_length(image);
  }
  return length;
}

std::size_t WalEncoder::filler_length(const WalLayout& layout, Lsn end) {
  const Lsn page_end{align_up(end.value, kPageSize)};
  const std::size_t rest = page_end - end;
  if (rest == 0 || rest >= kLeastFiller) return rest;
  return rest + (page_end + kPageSize - layout.skip_header(page_end));
}

void WalEncoder::start(Lsn at, Lsn previous_record, std::size_t record_bytes) {
  // Page headers add less than one byte in 128, and the rest leaves room for a filler.
  const std::size_t most = record_bytes + record_bytes / 128 + 3 * kPageSize;
  if (buffer_.size() < most) buffer_.resize(most);
  start_ = position_ = at;
  previous_ = previous_record;
}

void WalEncoder::append(const WalRecordSpec& spec, std::span<const Image> images) {
  Headers headers;
  std::array<Bytes, kMaxImagesPerRecord * 2 + 2> parts;
  std::size_t count = 1;
  for (const Image& image : images) {
    headers.add_block(image, layout_.version());
    if (image.compressed.empty()) {
      for (const Bytes part : image.around_hole()) parts[count++] = part;
    } else {
      parts[count++] = image.compressed;
    }
  }
  const Bytes main_data = spec.main_data();
  if (main_data.size() > UINT8_MAX) {
    headers.add(kLongMainData, static_cast<std::uint32_t>(main_data.size()));
  } else if (!main_data.empty()) {
    headers.add(kShortMainData, static_cast<std::uint8_t>(main_data.size()));
  }
  parts[0] = headers.bytes();
  parts[count++] = main_data;
  append_record(spec.type(), spec.xid(), std::span(parts).first(count));
}

void WalEncoder::append_filler() {
  const std::size_t length = filler_length(layout_, position_);
  if (length == 0) return;
  const auto zeros = static_cast<std::uint32_t>(length - kRecordHeaderSize - kLongDataHeaderSize);
  Headers headers;
  headers.add(kLongMainData, zeros);
  append_record(record_type::kNoop, {}, std::array{headers.bytes(), Bytes(kZeros).first(zeros)});
}

void WalEncoder::append_zeros() {
  put(Bytes(kZeros).first(align_up(position_.value, kPageSize) - position_.value));
}

void WalEncoder::append_record(RecordType type, Xid xid, std::span<const Bytes> parts) {
  Crc32c crc;
  std::uint32_t length = kRecordHeaderSize;
  for (const Bytes part : parts) {
    crc.add(part);
    length += static_cast<std::uint32_t>(part.size());
  }
  RecordHeader header{length, xid, previous_, type.info, type.manager, 0, 0};
  header.crc = crc.add(bytes_of(header).first(kCrcOffset)).value();

  previous_ = layout_.skip_header(position_);
  // Records are aligned, so their first 8 bytes lie on one page. If a page header comes before
  // them, it must not say that a record is continued.
  put(bytes_of(header).first(kMaxAlign));
  continued_bytes_ = length - std::uint32_t{kMaxAlign};
  put(bytes_of(header).subspan(kMaxAlign));
  for (const Bytes part : parts) put(part);
  put(Bytes(kZeros).first(align_up(length, kMaxAlign) - length));
}

void WalEncoder::put(Bytes bytes) {
  while (!bytes.empty()) {
    if (position_.value % kPageSize == 0) {
      layout_.write_page_header(&buffer_[position_ - start_], position_, continued_bytes_);
      position_ = layout_.skip_header(position_);
    }
    const std::size_t count = std::min(bytes.size(), kPageSize - position_.value % kPageSize);
    std::memcpy(&buffer_[position_ - start_], bytes.data(), count);
    position_ = position_ + count;
    continued_bytes_ -= std::min(continued_bytes_, static_cast<std::uint32_t>(count));
    bytes = bytes.subspan(count);
  }
}

bool has_valid_crc(Bytes record) {
  return record.size() >= kRecordHeaderSize &&
         Crc32c().add(record.subspan(kRecordHeaderSize)).add(record.first(kCrcOffset)).value() ==
             load<std::uint32_t>(&record[kCrcOffset]);
}

Lsn previous_record(Bytes record) {
  return load<RecordHeader>(record.data()).previous;
}

RecordType operation_of(Bytes record) {
  const auto header = load<RecordHeader>(record.data());
  return RecordType{header.manager, header.info}.operation();
}

Bytes main_data_without_blocks(Bytes record) {
  for (Bytes rest = record.subspan(kRecordHeaderSize); !rest.empty();) {
    const auto id = load<std::uint8_t>(rest.data());
    if (id < kTopLevelXid) break;
    // After the id comes a short length, an origin, or else a long length or an XID.
    const std::size_t field = id == kShortMainData ? sizeof(std::uint8_t)
                              : id == kOrigin      ? sizeof(std::uint16_t)
                                                   : sizeof(std::uint32_t);
    rest = rest.subspan(std::min(1 + field, rest.size()));
    if (id == kShortMainData || id == kLongMainData) return rest;
  }
  return {};
}

DecodedRecord decode_record(Bytes record, const Version& version) {
  ByteReader reader(record, ProblemCode::state_file);
  const auto header = reader.read<RecordHeader>();
  DecodedRecord decoded{.type = {header.manager, header.info}, .xid = header.xid};
  std::vector<StoredImage> images;
  std::size_t announced = 0;
  std::size_t main_length = 0;
  while (reader.remaining() > announced) {
    const auto id = reader.read<std::uint8_t>();
    if (id == kShortMainData || id == kLongMainData) {
      main_length =
          id == kShortMainData ? reader.read<std::uint8_t>() : reader.read<std::uint32_t>();
      break;
    }
    if (id > kMaxImagesPerRecord || images.size() == kMaxImagesPerRecord) throw foreign_record();
    announced += images.emplace_back(read_block_header(reader, version)).length;
  }
  decoded.images.resize(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    decoded.images[i].address = images[i].address;
    restore(images[i], reader.take(images[i].length), decoded.images[i].page);
  }
  decoded.main_data = reader.take(main_length);
  if (reader.remaining() != 0) throw foreign_record();
  return decoded;
}

}  // namespace pgpvac
