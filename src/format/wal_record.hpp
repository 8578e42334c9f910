// Encoding and decoding WAL records whose blocks are whole page images.
//
//   0 length   4 XID   8 previous record   16 info   17 resource manager   20 CRC
//   24 for each block: id, fork and flags, 0, image length, hole offset, image flags,
//      the hole's length if compressed, relation, block number
//   then the main data's length, the images, the main data
#pragma once

#include <array>
#include <span>
#include <vector>

#include "format/wal_layout.hpp"
#include "format/wal_record_spec.hpp"

namespace pgpvac {

inline constexpr std::size_t kRecordHeaderSize = 24;

struct BlockAddress {
  RelFileLocator relation;
  Fork fork = Fork::main;
  BlockNumber block;
};

enum class Compression : std::uint8_t { none, pglz, lz4 };

// A page as it goes into a record: without a run of zeros, and perhaps compressed.
struct Image {
  Image(const BlockAddress& place, std::uint8_t block_id, PageView bytes);

  // Compresses into `space`, where that pays: a map page that is mostly runs with pglz, and any
  // other with lz4.
  void compress(Page& space, bool may_use_lz4);
  std::array<Bytes, 2> around_hole() const {
    return {page.bytes().first(hole_offset), page.bytes().subspan(hole_offset + hole_length)};
  }

  BlockAddress address;
  std::uint8_t id;
  PageView page;
  std::uint16_t hole_offset = 0;
  std::uint16_t hole_length = 0;
  Compression compression = Compression::none;
  Bytes compressed;
};

// Without padding.
std::size_t record_length(const WalRecordSpec& form, std::span<const Image> images);

// Lays records out as they will lie in the WAL, page headers included.
class WalEncoder {
 public:
  explicit WalEncoder(const WalLayout& layout) : layout_(layout) {}

  // The length of the record that fills the page after `end`; zero if it is full.
  static std::size_t filler_length(const WalLayout& layout, Lsn end);

  // `record_bytes` bounds the sum of the lengths, each padded to 8, that follow.
  void start(Lsn at, Lsn previous_record, std::size_t record_bytes);
  void append(const WalRecordSpec& form, std::span<const Image> images);
  // Both end the page. After a filler the WAL goes on with the next page, after zeros it ends.
  void append_filler();
  void append_zeros();

  Bytes bytes() const { return Bytes(buffer_).first(position_ - start_); }

 private:
  void append_record(RecordType type, Xid xid, std::span<const Bytes> parts);
  void put(Bytes bytes);

  const WalLayout& layout_;
  std::vector<std::byte> buffer_;
  Lsn start_;
  Lsn position_;
  Lsn previous_;
  std::uint32_t continued_bytes_ = 0;  // still to come of a record that has begun
};

struct DecodedImage {
  BlockAddress address;
  Page page;
};

struct DecodedRecord {
  RecordType type;
  Xid xid;
  std::vector<DecodedImage> images;
  Bytes main_data;  // inside the input
};

bool has_valid_crc(Bytes record);
// These three take any record with a valid CRC, whoever wrote it.
Lsn previous_record(Bytes record);
// Its type, without the flags that any record may have.
RecordType operation_of(Bytes record);
// Empty if it has none, or if it refers to blocks.
Bytes main_data_without_blocks(Bytes record);

// Damage unless it is a record that WalEncoder could have made.
DecodedRecord decode_record(Bytes record, const Version& version);

}  // namespace pgpvac
