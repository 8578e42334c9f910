// Encoding and decoding WAL records whose blocks are whole page images (xlogrecord.h).
//
// A record is an XLogRecord, then the headers of each block, the length of the main data, the
// images, and the main data. A block's headers are an XLogRecordBlockHeader, an
// XLogRecordBlockImageHeader, the length of the hole if the image is compressed and has one, the
// relation and the block number.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "format/page_image.hpp"
#include "format/wal_layout.hpp"
#include "format/wal_record_spec.hpp"

namespace pgpvac {

inline constexpr std::size_t kRecordHeaderSize = 24;  // SizeOfXLogRecord

// The record's xl_tot_len, which counts neither padding nor page headers.
std::size_t record_length(const WalRecordSpec& spec, std::span<const Image> images);

// Lays records out as they will lie in the WAL, page headers included. Long images are not copied,
// so they must stay as they are until the pieces have been written.
class WalEncoder {
 public:
  explicit WalEncoder(const WalLayout& layout) : layout_(layout) {}

  // The length of the record that fills the page after `end`; zero if it is full.
  static std::size_t filler_length(const WalLayout& layout, Lsn end);

  // `record_bytes` bounds the sum of the lengths, each padded to 8, that follow.
  void start(Lsn at, Lsn previous_record, std::size_t record_bytes);
  void append(const WalRecordSpec& spec, std::span<const Image> images);
  // Both fill the rest of the page. A filler is a no-op record, so a reader goes on to the next
  // page. Zeros mark the end of the WAL.
  void append_filler();
  void append_zeros();

  Lsn end() const { return position_; }
  // All that was appended since start(), in order.
  std::span<const Bytes> pieces() const { return pieces_; }

 private:
  void append_record(RecordType type, Xid xid, std::span<const Bytes> parts);
  void put(Bytes bytes, bool outlives_pieces = false);
  std::byte* add_own_piece(std::size_t size);

  const WalLayout& layout_;
  std::vector<Bytes> pieces_;
  std::vector<std::byte> buffer_;  // for the pieces that are copied
  std::size_t buffered_ = 0;
  Lsn position_;
  Lsn previous_;
  std::uint32_t continued_bytes_ = 0;  // what is left to write of the current record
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
