#include "format/wal_record.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/problem.hpp"
#include "format/checksum.hpp"
#include "format/wal_blocks.hpp"

namespace pgpvac {
namespace {

using xlog_record::kHasHole;
using xlog_record::kHasImage;
using xlog_record::kLongMainData;
using xlog_record::kOrigin;
using xlog_record::kShortMainData;
using xlog_record::kTopLevelXid;

using RecordHeader = xlog_record::Header;
static_assert(sizeof(RecordHeader) == kRecordHeaderSize);
constexpr std::size_t kCrcOffset = offsetof(RecordHeader, crc);

// SizeOfXLogRecordBlockHeader, SizeOfXLogRecordBlockImageHeader, and the block's address.
constexpr std::size_t kBlockHeaderSize = 4 + 5 + sizeof(RelFileLocator) + sizeof(BlockNumber);
constexpr std::size_t kShortDataHeaderSize = 2;  // SizeOfXLogRecordDataHeaderShort
constexpr std::size_t kLongDataHeaderSize = 5;   // SizeOfXLogRecordDataHeaderLong
constexpr std::size_t kLeastFiller = align_up(kRecordHeaderSize + kLongDataHeaderSize, kMaxAlign);

constexpr std::array<std::byte, kPageSize + kLeastFiller> kZeros{};

std::uint8_t flag_of(Compression compression, const Version& version) {
  if (compression > Compression::pglz && !version.has_lz4_and_zstd_images())
    throw std::logic_error("an image is compressed by a method that its major lacks");
  const std::array<std::uint8_t, 4> flags{0, version.image_pglz_flag(), xlog_record::kLz4,
                                          xlog_record::kZstd};
  return flags.at(static_cast<std::size_t>(compression));
}

bool states_hole_length(const Image& image) {
  return !image.compressed.empty() && image.hole_length != 0;
}

std::size_t stored_length(const Image& image) {
  return image.compressed.empty() ? kPageSize - image.hole_length : image.compressed.size();
}

// Where replay would restore only the first of several plain images, they go in the one record type
// that restores all.
RecordType type_in_wal(RecordType type, std::size_t images, const Version& version) {
  if (type != record_type::kFullPageImages || images <= 1 ||
      version.restores_all_full_page_images())
    return type;
  if (images > most_full_page_images(version))
    throw std::logic_error("a record has more images than its major can replay");
  return record_type::kGeneric;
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
             kMaxImagesPerRecord*(kBlockHeaderSize + Image::kHoleLengthSize) + kLongDataHeaderSize>
      bytes_;
  std::size_t size_ = 0;
};

Damage foreign_record() {
  return {ProblemCode::state_file, "a WAL record is not of a kind that this tool writes"};
}

}  // namespace

std::size_t record_length(const WalRecordSpec& spec, std::span<const Image> images) {
  const std::size_t data = spec.main_data().size();
  std::size_t length = kRecordHeaderSize + data;
  if (data > 0) length += data > UINT8_MAX ? kLongDataHeaderSize : kShortDataHeaderSize;
  for (const Image& image : images) {
    length += kBlockHeaderSize + (states_hole_length(image) ? Image::kHoleLengthSize : 0) +
              stored_length(image);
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
  pieces_.clear();
  buffered_ = 0;
  position_ = at;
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
  append_record(type_in_wal(spec.type(), images.size(), layout_.version()), spec.xid(),
                std::span(parts).first(count));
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
  // The first part and the last are the headers and the main data. Those between are images.
  for (const Bytes& part : parts) put(part, &part != &parts.front() && &part != &parts.back());
  put(Bytes(kZeros).first(align_up(length, kMaxAlign) - length));
}

void WalEncoder::put(Bytes bytes, bool outlives_pieces) {
  // Below this, a copy costs less than one more piece.
  constexpr std::size_t kShortestReferred = 512;
  while (!bytes.empty()) {
    if (position_.value % kPageSize == 0) {
      const Lsn page = std::exchange(position_, layout_.skip_header(position_));
      layout_.write_page_header(add_own_piece(position_ - page), page, continued_bytes_);
    }
    const std::size_t count = std::min(bytes.size(), kPageSize - position_.value % kPageSize);
    if (outlives_pieces && count >= kShortestReferred) {
      pieces_.push_back(bytes.first(count));
    } else {
      std::memcpy(add_own_piece(count), bytes.data(), count);
    }
    position_ = position_ + count;
    continued_bytes_ -= std::min(continued_bytes_, static_cast<std::uint32_t>(count));
    bytes = bytes.subspan(count);
  }
}

// Returns room in the buffer. If the last piece ends there, it grows to include that room.
std::byte* WalEncoder::add_own_piece(std::size_t size) {
  std::byte* room = &buffer_[std::exchange(buffered_, buffered_ + size)];
  if (pieces_.empty() || pieces_.back().data() + pieces_.back().size() != room)
    pieces_.emplace_back(room, 0);
  pieces_.back() = {pieces_.back().data(), pieces_.back().size() + size};
  return room;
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
  ParsedRecord parsed;
  parse_record(record, version, parsed);
  if (parsed.blocks.size() > kMaxImagesPerRecord) throw foreign_record();
  DecodedRecord decoded{.type = parsed.type, .xid = parsed.xid, .main_data = parsed.main_data};
  decoded.images.reserve(parsed.blocks.size());
  for (const BlockReference& block : parsed.blocks) {
    if (!block.image || !block.data.empty() || block.initialises) throw foreign_record();
    DecodedImage& image = decoded.images.emplace_back();
    image.address = block.address;
    block.image->restore(image.page);
  }
  return decoded;
}

}  // namespace pgpvac
