// The parts of any WAL record, whoever wrote it (xlogrecord.h).
//
// After the XLogRecord come headers: one for each block that the record refers to, perhaps one for
// a replication origin and one for the top-level XID, and last the length of the main data. Then
// follow each block's image and data, in the order of their headers, and the main data.
#pragma once

#include <optional>
#include <vector>

#include "format/page_image.hpp"
#include "format/version.hpp"
#include "format/wal_record_types.hpp"

namespace pgpvac {

namespace xlog_record {

// XLogRecord
struct Header {
  std::uint32_t length;     // xl_tot_len
  Xid xid;                  // xl_xid
  Lsn previous;             // xl_prev
  std::uint8_t info;        // xl_info
  ResourceManager manager;  // xl_rmid
  std::uint16_t padding;
  std::uint32_t crc;  // xl_crc, which covers the rest of the record and then the fields above
};

// The first byte of each further header. Any other is a block's number within the record.
inline constexpr std::uint8_t kLastBlockId = 32;     // XLR_MAX_BLOCK_ID
inline constexpr std::uint8_t kTopLevelXid = 252;    // XLR_BLOCK_ID_TOPLEVEL_XID, from 14
inline constexpr std::uint8_t kOrigin = 253;         // XLR_BLOCK_ID_ORIGIN
inline constexpr std::uint8_t kLongMainData = 254;   // XLR_BLOCK_ID_DATA_LONG
inline constexpr std::uint8_t kShortMainData = 255;  // XLR_BLOCK_ID_DATA_SHORT

// fork_flags of XLogRecordBlockHeader
inline constexpr std::uint8_t kForkBits = 0x0F;      // BKPBLOCK_FORK_MASK
inline constexpr std::uint8_t kHasImage = 0x10;      // BKPBLOCK_HAS_IMAGE
inline constexpr std::uint8_t kHasData = 0x20;       // BKPBLOCK_HAS_DATA
inline constexpr std::uint8_t kInitialises = 0x40;   // BKPBLOCK_WILL_INIT
inline constexpr std::uint8_t kSameRelation = 0x80;  // BKPBLOCK_SAME_REL

// bimg_info of XLogRecordBlockImageHeader. Version has the flags that differ between majors.
inline constexpr std::uint8_t kHasHole = 0x01;  // BKPIMAGE_HAS_HOLE
inline constexpr std::uint8_t kLz4 = 0x08;      // BKPIMAGE_COMPRESS_LZ4
inline constexpr std::uint8_t kZstd = 0x10;     // BKPIMAGE_COMPRESS_ZSTD

}  // namespace xlog_record

// A page image as a record holds it. It shows the page after the record's change.
struct StoredImage {
  Bytes bytes;
  std::size_t hole_offset = 0;
  std::size_t hole_length = 0;
  Compression compression = Compression::none;

  // The hole becomes zeros. Throws Damage if the image does not expand to its size.
  void restore(Page& page) const;
};

// DecodedBkpBlock, xlogreader.h
struct BlockReference {
  std::uint8_t id = 0;
  BlockAddress address;
  bool initialises = false;  // replay starts from an empty page
  std::optional<StoredImage> image;
  Bytes data;
};

// All its bytes lie inside the record.
struct ParsedRecord {
  RecordType type;
  Xid xid;
  std::vector<BlockReference> blocks;
  Bytes main_data;
};

// Throws Damage unless the parts fill the record exactly. It does not look at the CRC. A caller
// that parses many records passes the same `into` each time, which saves allocations.
void parse_record(Bytes record, const Version& version, ParsedRecord& into);

}  // namespace pgpvac
