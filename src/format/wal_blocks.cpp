#include "format/wal_blocks.hpp"

#include <algorithm>

#include "base/byte_reader.hpp"

namespace pgpvac {
namespace {

Damage malformed_record() {
  return {ProblemCode::state_file, "a WAL record's headers do not fit its contents"};
}

Compression image_compression(std::uint8_t image_flags, const Version& version) {
  if ((image_flags & version.image_pglz_flag()) != 0) return Compression::pglz;
  if (!version.has_lz4_and_zstd_images()) return Compression::none;
  if ((image_flags & xlog_record::kLz4) != 0) return Compression::lz4;
  return (image_flags & xlog_record::kZstd) != 0 ? Compression::zstd : Compression::none;
}

// What a block's header announces of the bytes that come after all headers.
struct AnnouncedSizes {
  std::size_t image = 0;
  std::size_t data = 0;
};

// XLogRecordBlockImageHeader, and XLogRecordBlockCompressHeader where the hole's length does not
// follow from the image's.
StoredImage read_image_header(ByteReader& reader, const Version& version, std::size_t& length) {
  StoredImage image;
  length = reader.read<std::uint16_t>();
  image.hole_offset = reader.read<std::uint16_t>();
  const auto flags = reader.read<std::uint8_t>();
  if (length > kPageSize) throw malformed_record();
  image.compression = image_compression(flags, version);
  const bool compressed = image.compression != Compression::none;
  if ((flags & xlog_record::kHasHole) != 0)
    image.hole_length = compressed ? reader.read<std::uint16_t>() : kPageSize - length;
  if (image.hole_offset + image.hole_length > kPageSize ||
      (!compressed && length + image.hole_length != kPageSize))
    throw malformed_record();
  return image;
}

// XLogRecordBlockHeader, after its id.
AnnouncedSizes read_block_reference(ByteReader& reader, const Version& version, std::uint8_t id,
                                    std::vector<BlockReference>& blocks) {
  const auto flags = reader.read<std::uint8_t>();
  AnnouncedSizes sizes{.data = reader.read<std::uint16_t>()};
  const bool same_relation = (flags & xlog_record::kSameRelation) != 0;
  BlockReference block{.id = id, .initialises = (flags & xlog_record::kInitialises) != 0};
  block.address.fork = static_cast<Fork>(flags & xlog_record::kForkBits);
  if (block.address.fork > Fork::init ||
      ((flags & xlog_record::kHasData) != 0) != (sizes.data != 0) ||
      (same_relation && blocks.empty()))
    throw malformed_record();
  if ((flags & xlog_record::kHasImage) != 0)
    block.image = read_image_header(reader, version, sizes.image);
  block.address.relation =
      same_relation ? blocks.back().address.relation : reader.read<RelFileLocator>();
  block.address.block = reader.read<BlockNumber>();
  blocks.push_back(block);
  return sizes;
}

}  // namespace

void StoredImage::restore(Page& page) const {
  Page space;
  Bytes plain = bytes;
  if (compression != Compression::none) {
    const MutableBytes expanded = MutableBytes(space.bytes).first(kPageSize - hole_length);
    if (!expand_image(compression, bytes, expanded)) throw malformed_record();
    plain = expanded;
  }
  const Bytes after_hole = plain.subspan(hole_offset);
  std::byte* hole = std::copy_n(plain.begin(), hole_offset, page.data());
  std::copy(after_hole.begin(), after_hole.end(), std::fill_n(hole, hole_length, std::byte{0}));
}

void parse_record(Bytes record, const Version& version, ParsedRecord& into) {
  ByteReader reader(record, ProblemCode::state_file);
  const auto header = reader.read<xlog_record::Header>();
  into.type = {header.manager, header.info};
  into.xid = header.xid;
  into.blocks.clear();

  std::array<AnnouncedSizes, xlog_record::kLastBlockId + 1> sizes;
  std::size_t announced = 0;
  std::size_t main_length = 0;
  while (reader.remaining() > announced) {
    const auto id = reader.read<std::uint8_t>();
    if (id == xlog_record::kShortMainData || id == xlog_record::kLongMainData) {
      main_length = id == xlog_record::kShortMainData ? reader.read<std::uint8_t>()
                                                      : reader.read<std::uint32_t>();
      break;
    }
    if (id == xlog_record::kOrigin) {
      reader.skip(sizeof(std::uint16_t));  // RepOriginId
    } else if (id == xlog_record::kTopLevelXid) {
      reader.skip(sizeof(Xid));
    } else if (id > xlog_record::kLastBlockId ||
               (!into.blocks.empty() && id <= into.blocks.back().id)) {
      throw malformed_record();
    } else {
      sizes[id] = read_block_reference(reader, version, id, into.blocks);
      announced += sizes[id].image + sizes[id].data;
    }
  }
  for (BlockReference& block : into.blocks) {
    if (block.image) block.image->bytes = reader.take(sizes[block.id].image);
    block.data = reader.take(sizes[block.id].data);
  }
  into.main_data = reader.take(main_length);
  if (reader.remaining() != 0) throw malformed_record();
}

}  // namespace pgpvac
