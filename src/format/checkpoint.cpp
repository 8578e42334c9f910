#include "format/checkpoint.hpp"

#include "format/struct_codec.hpp"

namespace pgpvac {
namespace {

// CheckPoint, pg_control.h. Returns its size.
std::size_t checkpoint_layout(StructCodec codec, Checkpoint& checkpoint, const Version& version) {
  codec.field(checkpoint.redo);
  codec.field(checkpoint.timeline);
  codec.field(checkpoint.previous_timeline);
  codec.field(checkpoint.full_page_writes);
  if (version.checkpoint_has_wal_level()) codec.field(checkpoint.wal_level);
  if (version.checkpoint_has_full_xid()) {
    codec.field(checkpoint.next_xid);
  } else {
    auto epoch = static_cast<std::uint32_t>(checkpoint.next_xid.value >> 32);  // nextXidEpoch
    Xid xid = checkpoint.next_xid.xid();
    codec.field(epoch);
    codec.field(xid);
    checkpoint.next_xid = {std::uint64_t{epoch} << 32 | xid.value};
  }
  codec.field(checkpoint.next_oid);
  codec.field(checkpoint.next_multi);
  if (version.multixact_offset_bytes() == sizeof(std::uint64_t)) {
    codec.field(checkpoint.next_member.value);
  } else {
    codec.field_as<std::uint32_t>(checkpoint.next_member.value);
  }
  codec.field(checkpoint.oldest_xid);
  codec.field(checkpoint.oldest_xid_database);
  codec.field(checkpoint.oldest_multi);
  codec.field(checkpoint.oldest_multi_database);
  codec.field(checkpoint.time);
  codec.field(checkpoint.oldest_timestamped_xid);
  codec.field(checkpoint.newest_timestamped_xid);
  codec.field(checkpoint.oldest_active_xid);
  return align_up(codec.position(), alignof(Lsn));
}

}  // namespace

std::size_t checkpoint_size(const Version& version) {
  Checkpoint unused;
  return checkpoint_layout(StructCodec::measuring(), unused, version);
}

std::optional<Checkpoint> decode_checkpoint(Bytes bytes, const Version& version) {
  if (bytes.size() != checkpoint_size(version)) return std::nullopt;
  Checkpoint checkpoint;
  checkpoint_layout(StructCodec::decoding(bytes), checkpoint, version);
  return checkpoint;
}

void encode_checkpoint(Checkpoint checkpoint, MutableBytes onto, const Version& version) {
  checkpoint_layout(StructCodec::encoding(onto), checkpoint, version);
}

}  // namespace pgpvac
