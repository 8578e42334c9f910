#include "format/control_data.hpp"

#include "format/struct_codec.hpp"

namespace pgpvac {
namespace {

// ControlFileData, pg_control.h. The checkpoint inside it has a codec of its own.
ControlOffsets control_layout(StructCodec codec, ControlData& data, const Version& version) {
  ControlOffsets offsets;
  codec.field(data.system_identifier);
  codec.field(data.control_version);
  codec.field(data.catalog_version);
  codec.field(data.state);
  codec.field(data.time);
  codec.field(data.checkpoint_lsn);
  if (version.control_has_prior_checkpoint()) codec.field(data.prior_checkpoint_lsn);
  offsets.checkpoint = codec.skip<std::byte>(checkpoint_size(version));
  codec.field(data.unlogged_lsn);
  codec.field(data.min_recovery_point);
  codec.field(data.min_recovery_timeline);
  codec.field(data.backup_start);
  codec.field(data.backup_end);
  codec.field(data.backup_end_required);

  codec.field(data.wal_level);
  codec.field(data.wal_log_hints);
  codec.field(data.max_connections);
  codec.field(data.max_worker_processes);
  if (version.control_has_max_wal_senders()) codec.field(data.max_wal_senders);
  codec.field(data.max_prepared_transactions);
  codec.field(data.max_locks_per_transaction);
  codec.field(data.track_commit_timestamp);

  codec.field(data.max_align);
  codec.field(data.float_format);
  codec.field(data.block_size);
  codec.field(data.blocks_per_segment);
  codec.field(data.wal_block_size);
  codec.field(data.wal_segment_bytes);
  codec.field(data.name_length);
  codec.field(data.index_max_keys);
  codec.field(data.toast_chunk_bytes);
  codec.field(data.large_object_chunk_bytes);
  if (version.control_has_integer_times()) codec.field(data.integer_times);
  if (version.control_has_float4_by_value()) codec.field(data.float4_by_value);
  codec.field(data.float8_by_value);
  codec.field(data.data_checksum_version);
  if (version.control_has_char_signedness()) codec.field(data.char_is_signed);
  if (version.control_has_nonce()) codec.field(data.nonce);
  offsets.crc = codec.skip<std::uint32_t>();
  return offsets;
}

}  // namespace

ControlOffsets control_offsets(const Version& version) {
  ControlData unused;
  return control_layout(StructCodec::measuring(), unused, version);
}

ControlData decode_control_data(Bytes file, const Version& version) {
  ControlData data;
  const ControlOffsets offsets = control_layout(StructCodec::decoding(file), data, version);
  const Bytes copy = file.subspan(offsets.checkpoint, checkpoint_size(version));
  data.checkpoint = decode_checkpoint(copy, version).value_or(Checkpoint{});
  return data;
}

void encode_control_data(ControlData data, MutableBytes onto, const Version& version) {
  const ControlOffsets offsets = control_layout(StructCodec::encoding(onto), data, version);
  encode_checkpoint(data.checkpoint, onto.subspan(offsets.checkpoint), version);
}

}  // namespace pgpvac
