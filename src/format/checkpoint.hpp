// A checkpoint: the main data of a checkpoint record, of which pg_control holds a copy.
#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac {

// The fields of CheckPoint (pg_control.h) that this tool reads or changes, in any major.
struct Checkpoint {
  Lsn redo;
  std::uint32_t timeline = 0;           // ThisTimeLineID
  std::uint32_t previous_timeline = 0;  // PrevTimeLineID
  FullXid next_xid;
  Oid next_oid;
  MultiXactId next_multi;
  MultiXactOffset next_member;  // nextMultiOffset
  Xid oldest_xid;
  Oid oldest_xid_database;
  MultiXactId oldest_multi;
  Oid oldest_multi_database;
  std::int64_t time = 0;       // in seconds since 1970
  Xid oldest_timestamped_xid;  // oldestCommitTsXid
  Xid newest_timestamped_xid;  // newestCommitTsXid
  Xid oldest_active_xid;
  bool full_page_writes = false;
  std::int32_t wal_level = 0;  // zero in a major that lacks it

  friend bool operator==(const Checkpoint&, const Checkpoint&) = default;
};

// sizeof(CheckPoint)
std::size_t checkpoint_size(const Version& version);
// Nothing unless there are exactly that many bytes.
std::optional<Checkpoint> decode_checkpoint(Bytes bytes, const Version& version);
// The padding in `onto` keeps its bytes.
void encode_checkpoint(Checkpoint checkpoint, MutableBytes onto, const Version& version);

}  // namespace pgpvac
