// PostgreSQL's identifiers, each with a type of its own.
#pragma once

#include <compare>
#include <cstdint>

namespace pgpvac {

struct Oid {
  std::uint32_t value = 0;

  constexpr bool valid() const { return value != 0; }
  friend constexpr auto operator<=>(Oid, Oid) = default;
};

struct BlockNumber {
  std::uint32_t value = 0;

  constexpr BlockNumber& operator++() {
    ++value;
    return *this;
  }
  friend constexpr BlockNumber operator+(BlockNumber block, std::uint32_t count) {
    return {block.value + count};
  }
  friend constexpr std::uint32_t operator-(BlockNumber later, BlockNumber earlier) {
    return later.value - earlier.value;
  }
  friend constexpr auto operator<=>(BlockNumber, BlockNumber) = default;
};
inline constexpr BlockNumber kNoBlock{UINT32_MAX};  // InvalidBlockNumber, block.h

// The blocks from `first` up to, not including, `end`.
struct BlockRange {
  BlockNumber first;
  BlockNumber end;

  constexpr std::uint32_t size() const { return end - first; }
  constexpr bool empty() const { return first >= end; }
};

// A line pointer's place in its page, counted from 1.
using OffsetNumber = std::uint16_t;

// A tuple's address. ItemPointerData, itemptr.h
struct Tid {
  BlockNumber block;
  OffsetNumber offset = 0;

  friend constexpr auto operator<=>(Tid, Tid) = default;
};

// A position in the WAL. XLogRecPtr, xlogdefs.h
struct Lsn {
  std::uint64_t value = 0;

  friend constexpr Lsn operator+(Lsn lsn, std::uint64_t bytes) { return {lsn.value + bytes}; }
  friend constexpr std::uint64_t operator-(Lsn later, Lsn earlier) {
    return later.value - earlier.value;
  }
  friend constexpr auto operator<=>(Lsn, Lsn) = default;
};

// A 32-bit counter that wraps around. Its order is not transitive, so it has precedes() and no
// operator<. Values below kFirst are special, and precede all others.
template <std::uint32_t kFirst>
struct CircularId {
  std::uint32_t value = 0;

  constexpr bool valid() const { return value != 0; }
  constexpr bool normal() const { return value >= kFirst; }
  constexpr bool precedes(CircularId other) const {
    if (!normal() || !other.normal()) return value < other.value;
    return static_cast<std::int32_t>(value - other.value) < 0;
  }
  constexpr CircularId next() const { return CircularId{value + 1}.or_first(); }
  constexpr CircularId previous() const { return {value == kFirst ? UINT32_MAX : value - 1}; }
  // A result among the special values becomes the first normal one, as in the server's cutoffs.
  constexpr CircularId minus(std::uint32_t age) const {
    const CircularId earlier{value - age};
    return earlier.normal() ? earlier : CircularId{kFirst};
  }
  constexpr std::uint32_t age_at(CircularId now) const { return now.value - value; }
  constexpr CircularId or_first() const { return normal() ? *this : CircularId{kFirst}; }

  friend constexpr bool operator==(CircularId, CircularId) = default;
  friend constexpr CircularId older(CircularId a, CircularId b) { return b.precedes(a) ? b : a; }
  friend constexpr CircularId newer(CircularId a, CircularId b) { return a.precedes(b) ? b : a; }
};

using Xid = CircularId<3>;          // TransactionId; 3 is FirstNormalTransactionId, transam.h
using MultiXactId = CircularId<1>;  // 1 is FirstMultiXactId, multixact.h

// A position in pg_multixact/members. How many of its bits a major stores, and so where it wraps
// around, is known to MultiXactLayout.
struct MultiXactOffset {
  std::uint64_t value = 0;

  // No multixact starts at zero, so that zero in pg_multixact/offsets can mean "not written".
  constexpr bool valid() const { return value != 0; }
  friend constexpr bool operator==(MultiXactOffset, MultiXactOffset) = default;
};

// An XID with its epoch, which never wraps. FullTransactionId, transam.h
struct FullXid {
  std::uint64_t value = 0;

  constexpr Xid xid() const { return {static_cast<std::uint32_t>(value)}; }
  constexpr FullXid next() const { return {value + xid().age_at(xid().next())}; }
  // `earlier` must not lie after this XID.
  constexpr FullXid widen(Xid earlier) const { return {value - earlier.age_at(xid())}; }
  friend constexpr auto operator<=>(FullXid, FullXid) = default;
};

// MAIN_FORKNUM, FSM_FORKNUM, VISIBILITYMAP_FORKNUM and INIT_FORKNUM, relpath.h
enum class Fork : std::uint8_t { main, free_space_map, visibility_map, init };
inline constexpr Fork kAllForks[] = {Fork::main, Fork::free_space_map, Fork::visibility_map,
                                     Fork::init};

// Where a relation's files are, as WAL records spell it. Before 16 it is called RelFileNode.
struct RelFileLocator {
  Oid tablespace;
  Oid database;  // zero for a shared catalog
  Oid file_number;

  friend constexpr auto operator<=>(const RelFileLocator&, const RelFileLocator&) = default;
};

inline constexpr Oid kDefaultTablespace{1663};  // DEFAULTTABLESPACE_OID, pg_tablespace_d.h
inline constexpr Oid kGlobalTablespace{1664};   // GLOBALTABLESPACE_OID
inline constexpr std::uint32_t kBlocksPerSegment = 131072;  // RELSEG_SIZE, pg_config.h
inline constexpr std::uint32_t kNameLength = 64;            // NAMEDATALEN, pg_config_manual.h

}  // namespace pgpvac
