#include "format/control_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "format/checksum.hpp"
#include "format/page.hpp"

namespace pgpvac {
namespace {

constexpr std::uint32_t kIndexMaxKeys = 32;              // INDEX_MAX_KEYS, pg_config_manual.h
constexpr std::uint32_t kDataChecksumVersion = 1;        // PG_DATA_CHECKSUM_VERSION, bufpage.h
constexpr std::uint32_t kSmallestWalSegment = 1U << 20;  // WalSegMinSize, xlog_internal.h
constexpr std::uint32_t kLargestWalSegment = 1U << 30;   // WalSegMaxSize

struct StoredStamp {
  std::array<char, 8> magic;
  std::uint32_t format;
  RunPhase phase;
  std::uint64_t run_id;
  std::uint32_t control_crc;  // ties the stamp to the contents before it
  std::uint32_t crc;
};
// After the longest ControlFileData, and within PG_CONTROL_MAX_SAFE_SIZE, which is one sector.
constexpr std::size_t kStampOffset = 384;
constexpr std::array<char, 8> kStampMagic = {'p', 'g', 'p', 'v', 'a', 'c', '\0', '\0'};
constexpr std::uint32_t kStampFormat = 1;

std::uint32_t crc_of(const StoredStamp& stamp) {
  return crc32c(bytes_of(stamp).first(offsetof(StoredStamp, crc)));
}

Error damaged(const std::string& cause, const std::string& place) {
  return {"pg_control is damaged: " + cause, place,
          "Run --check. --repair makes the file anew, and --export works without it."};
}

void require_release(const ControlData& data, const Version& version, const std::string& place) {
  if (data.control_version == version.control_version &&
      data.catalog_version == version.catalog_version) {
    return;
  }
  throw Error(fmt::format("pg_control has version {} and catalog version {}; a release of "
                          "PostgreSQL {} has {} and {}",
                          data.control_version, data.catalog_version, version.name,
                          version.control_version, version.catalog_version),
              place, "Use VACUUM in the server; betas and forks are not supported.");
}

void require_default_build(const ControlData& data, const std::string& place) {
  const auto require = [&](const char* name, std::uint32_t actual, std::uint32_t supported) {
    if (actual == supported) return;
    throw Error(
        fmt::format("the cluster's {} is {}, and only {} is supported", name, actual, supported),
        place, "Use VACUUM in the server.");
  };
  require("alignment", data.max_align, kMaxAlign);
  require("block size", data.block_size, kPageSize);
  require("segment size in blocks", data.blocks_per_segment, kBlocksPerSegment);
  require("WAL block size", data.wal_block_size, kPageSize);
  require("name length", data.name_length, kNameLength);
  require("limit on index columns", data.index_max_keys, kIndexMaxKeys);
  require("integer_datetimes", data.integer_times ? 1 : 0, 1);
  if (data.data_checksum_version != 0)
    require("checksum version", data.data_checksum_version, kDataChecksumVersion);
}

}  // namespace

ControlFile::ControlFile(Bytes bytes, const Version& version, const std::string& place)
    : version_(version) {
  if (bytes.size() != kSize) {
    throw damaged(fmt::format("it has {} bytes instead of {}", bytes.size(), kSize), place);
  }
  std::copy(bytes.begin(), bytes.end(), bytes_.begin());
  data_ = decode_control_data(bytes, version);
  // A control version is a small number, so with its bytes swapped the low half is zero.
  if (data_.control_version != 0 && static_cast<std::uint16_t>(data_.control_version) == 0) {
    throw Error("pg_control was written by a machine of another byte order", place,
                "Use VACUUM in the server; only little-endian clusters are supported.");
  }
  if (computed_crc() != stored_crc()) {
    throw damaged(fmt::format("its checksum is wrong for PostgreSQL {}", version.name), place);
  }
  require_release(data_, version, place);
  require_default_build(data_, place);
  const std::uint32_t segment = wal_segment_bytes();
  if (!is_possible_wal_segment(segment)) {
    throw damaged(fmt::format("a WAL segment cannot have {} bytes", segment), place);
  }
  if (!checkpoint().next_xid.xid().normal() || !checkpoint().oldest_xid.normal()) {
    throw damaged("its next or its oldest XID is not a normal one", place);
  }
}

ControlFile::ControlFile(const ControlData& data, const Version& version)
    : version_(version), data_(data) {
  encode_control_data(data_, bytes_, version_);
  store(&bytes_[crc_offset(version_)], computed_crc());
}

ControlData ControlFile::default_data(const Version& version) {
  return {.control_version = version.control_version,
          .catalog_version = version.catalog_version,
          .checkpoint = {.timeline = 1,
                         .previous_timeline = 1,
                         .next_xid = {Xid{}.or_first().value},
                         .next_multi = MultiXactId{}.or_first(),
                         .oldest_xid = Xid{}.or_first(),
                         .oldest_multi = MultiXactId{}.or_first(),
                         .full_page_writes = true},
          .unlogged_lsn = {1000},  // FirstNormalUnloggedLSN, xlogdefs.h
          .wal_level = version.replicates_by_default() ? WalLevel::replica : WalLevel::minimal,
          .max_connections = 100,
          .max_worker_processes = 8,
          .max_wal_senders = version.control_has_max_wal_senders() ? 10 : 0,
          .max_locks_per_transaction = 64,
          .max_align = kMaxAlign,
          .float_format = std::bit_cast<std::uint64_t>(1234567.0),  // FLOATFORMAT_VALUE
          .block_size = kPageSize,
          .blocks_per_segment = kBlocksPerSegment,
          .wal_block_size = kPageSize,
          .wal_segment_bytes = 16U << 20,  // DEFAULT_XLOG_SEG_SIZE, pg_config_manual.h
          .name_length = kNameLength,
          .index_max_keys = kIndexMaxKeys,
          .toast_chunk_bytes = 1996,                  // TOAST_MAX_CHUNK_SIZE, heaptoast.h
          .large_object_chunk_bytes = kPageSize / 4,  // LOBLKSIZE, large_object.h
          .float8_by_value = true,
          .char_is_signed = version.control_has_char_signedness()};
}

bool ControlFile::is_possible_wal_segment(std::uint64_t bytes) {
  return std::has_single_bit(bytes) && bytes >= kSmallestWalSegment && bytes <= kLargestWalSegment;
}

std::optional<std::string> ControlFile::damage_of(Bytes bytes) {
  if (bytes.size() != kSize)
    return fmt::format("it has {} bytes instead of {}", bytes.size(), kSize);
  if (all_zero(bytes)) return "it is all zero";
  // Other releases, forks and machines have the CRC elsewhere, or in another byte order.
  constexpr std::size_t kLeastContents = 128;
  for (std::size_t end = kLeastContents; end < kStampOffset; end += sizeof(std::uint32_t)) {
    const std::uint32_t crc = crc32c(bytes.first(end));
    const auto stored = load<std::uint32_t>(&bytes[end]);
    if (stored == crc || __builtin_bswap32(stored) == crc) return std::nullopt;
  }
  return "its checksum is wrong";
}

std::uint32_t ControlFile::stored_crc() const {
  return load<std::uint32_t>(&bytes_[crc_offset(version_)]);
}

std::uint32_t ControlFile::computed_crc() const {
  return crc32c(bytes().first(crc_offset(version_)));
}

Bytes ControlFile::checkpoint_bytes() const {
  return bytes().subspan(control_offsets(version_).checkpoint, checkpoint_size(version_));
}

std::vector<StandbyLimit> ControlFile::standby_limits() const {
  std::vector<StandbyLimit> limits{{"max_connections", data_.max_connections},
                                   {"max_worker_processes", data_.max_worker_processes}};
  if (version_.control_has_max_wal_senders())
    limits.push_back({"max_wal_senders", data_.max_wal_senders});
  limits.push_back({"max_prepared_transactions", data_.max_prepared_transactions});
  limits.push_back({"max_locks_per_transaction", data_.max_locks_per_transaction});
  return limits;
}

std::optional<RunStamp> ControlFile::stamp() const {
  const auto stored = load<StoredStamp>(&bytes_[kStampOffset]);
  if (stored.magic != kStampMagic || stored.crc != crc_of(stored) ||
      stored.control_crc != stored_crc()) {
    return std::nullopt;
  }
  if (stored.format != kStampFormat || stored.phase > RunPhase::low_space) {
    if (state() == ClusterState::shut_down) return std::nullopt;
    throw Error("a later release of pgpvac-offline was interrupted here", kPath,
                "Run that release again.");
  }
  return RunStamp{stored.run_id, stored.phase};
}

void ControlFile::update(ClusterState state, const Checkpoint& checkpoint, RunStamp stamp) {
  data_.state = state;
  data_.time = checkpoint.time;
  if (version_.control_has_prior_checkpoint() && data_.checkpoint_lsn != checkpoint.redo)
    data_.prior_checkpoint_lsn = data_.checkpoint_lsn;
  data_.checkpoint_lsn = checkpoint.redo;
  data_.checkpoint = checkpoint;
  encode_control_data(data_, bytes_, version_);
  store(&bytes_[crc_offset(version_)], computed_crc());
  set_stamp(stamp);
}

void ControlFile::set_stamp(RunStamp stamp) {
  StoredStamp stored{kStampMagic, kStampFormat, stamp.phase, stamp.run_id, stored_crc(), 0};
  stored.crc = crc_of(stored);
  store(&bytes_[kStampOffset], stored);
}

}  // namespace pgpvac
