#include "format/control_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "format/checksum.hpp"
#include "format/page.hpp"

namespace pgpvac {
namespace {

struct StoredStamp {
  std::array<char, 8> magic;
  std::uint32_t format;
  RunPhase phase;
  std::uint64_t run_id;
  std::uint32_t control_crc;  // ties the stamp to the contents before it
  std::uint32_t crc;
};
constexpr std::size_t kStampOffset = 384;
constexpr std::array<char, 8> kStampMagic = {'p', 'g', 'p', 'v', 'a', 'c', '\0', '\0'};
constexpr std::uint32_t kStampFormat = 1;

std::uint32_t crc_of(const StoredStamp& stamp) {
  return crc32c(bytes_of(stamp).first(offsetof(StoredStamp, crc)));
}

Error damaged(const std::string& cause, const std::string& place) {
  return {"pg_control is damaged: " + cause, place,
          "Restore the data directory from a backup; pg_resetwal is the last resort."};
}

}  // namespace

ControlFile::ControlFile(Bytes bytes, const Version& version, const std::string& place)
    : crc_offset_(version.control_crc_offset()) {
  if (bytes.size() != kSize) {
    throw damaged(fmt::format("it has {} bytes instead of {}", bytes.size(), kSize), place);
  }
  std::copy(bytes.begin(), bytes.end(), bytes_.begin());
  const auto control_version = field<std::uint32_t>(8);
  if (control_version != 0 && control_version % 65536 == 0) {
    throw Error("pg_control was written by a machine of another byte order", place,
                "Use VACUUM in the server; only little-endian clusters are supported.");
  }
  if (crc32c(bytes.first(crc_offset_)) != field<std::uint32_t>(crc_offset_)) {
    throw damaged(fmt::format("its checksum is wrong for PostgreSQL {}", version.major), place);
  }
  if (control_version != version.control_version ||
      field<std::uint32_t>(12) != version.catalog_version) {
    throw Error(fmt::format("pg_control has version {} and catalog version {}; a release of "
                            "PostgreSQL {} has {} and {}",
                            control_version, field<std::uint32_t>(12), version.major,
                            version.control_version, version.catalog_version),
                place, "Use VACUUM in the server; betas and forks are not supported.");
  }
  require_stock_build(place);
  const std::uint32_t segment = wal_segment_bytes();
  if (!std::has_single_bit(segment) || segment < 1U << 20 || segment > 1U << 30) {
    throw damaged(fmt::format("a WAL segment cannot have {} bytes", segment), place);
  }
  if (!checkpoint().next_xid.xid().normal() || !checkpoint().oldest_xid.normal()) {
    throw damaged("its next or its oldest XID is not a normal one", place);
  }
}

void ControlFile::require_stock_build(const std::string& place) const {
  struct Constant {
    std::size_t offset;
    const char* name;
    std::uint32_t stock;
  };
  for (const Constant& constant : {Constant{204, "alignment", kMaxAlign},
                                   {216, "block size", kPageSize},
                                   {220, "segment size in blocks", kBlocksPerSegment},
                                   {224, "WAL block size", kPageSize},
                                   {232, "name length", 64},
                                   {236, "limit on index columns", 32},
                                   {252, "checksum version", has_checksums() ? 1U : 0U}}) {
    if (field<std::uint32_t>(constant.offset) == constant.stock) continue;
    throw Error(fmt::format("the cluster's {} is {}, and only {} is supported", constant.name,
                            field<std::uint32_t>(constant.offset), constant.stock),
                place, "Use VACUUM in the server.");
  }
}

std::optional<RunStamp> ControlFile::stamp() const {
  const auto stored = field<StoredStamp>(kStampOffset);
  if (stored.magic != kStampMagic || stored.crc != crc_of(stored) ||
      stored.control_crc != field<std::uint32_t>(crc_offset_)) {
    return std::nullopt;
  }
  if (stored.format != kStampFormat || stored.phase > RunPhase::undoing) {
    if (state() == ClusterState::shut_down) return std::nullopt;
    throw Error("a later release of pgpvac-offline was interrupted here", kPath,
                "Run that release again.");
  }
  return RunStamp{stored.run_id, stored.phase};
}

void ControlFile::update(ClusterState state, const Checkpoint& checkpoint, RunStamp stamp) {
  store(bytes_.data() + 16, state);
  store(bytes_.data() + 24, checkpoint.time);
  store(bytes_.data() + 32, checkpoint.redo);
  store(bytes_.data() + 40, checkpoint);
  const std::uint32_t crc = crc32c(bytes().first(crc_offset_));
  store(bytes_.data() + crc_offset_, crc);
  StoredStamp stored{kStampMagic, kStampFormat, stamp.phase, stamp.run_id, crc, 0};
  stored.crc = crc_of(stored);
  store(bytes_.data() + kStampOffset, stored);
}

}  // namespace pgpvac
