// A page of the commit log, pg_xact. Each transaction has two bits, starting at the low end of a
// byte.
#pragma once

#include "format/slru.hpp"

namespace pgpvac {

// XidStatus, clog.h
enum class XidStatus : std::uint8_t {
  in_progress,    // TRANSACTION_STATUS_IN_PROGRESS; a crash leaves it for good
  committed,      // TRANSACTION_STATUS_COMMITTED
  aborted,        // TRANSACTION_STATUS_ABORTED
  sub_committed,  // TRANSACTION_STATUS_SUB_COMMITTED: its parent was about to commit
};

// Where a transaction's bits lie in its page.
struct XidStatusBits {
  static constexpr unsigned kWidth = 2;    // CLOG_BITS_PER_XACT, clog.c
  static constexpr unsigned kPerByte = 4;  // CLOG_XACTS_PER_BYTE
  static constexpr unsigned kMask = 3;     // CLOG_XACT_BITMASK

  constexpr explicit XidStatusBits(Xid xid)
      : byte(kCommitLog.index_in_page(xid.value) / kPerByte),
        shift(xid.value % kPerByte * kWidth) {}

  std::size_t byte;
  unsigned shift;
};

// In both, `page` is the one with the number kCommitLog.page_of(xid.value).
inline XidStatus load_xid_status(const std::byte* page, Xid xid) {
  const XidStatusBits bits(xid);
  return static_cast<XidStatus>(load<std::uint8_t>(page + bits.byte) >> bits.shift &
                                XidStatusBits::kMask);
}

inline void store_xid_status(std::byte* page, Xid xid, XidStatus status) {
  const XidStatusBits bits(xid);
  page[bits.byte] &= ~(std::byte{XidStatusBits::kMask} << bits.shift);
  page[bits.byte] |= static_cast<std::byte>(status) << bits.shift;
}

}  // namespace pgpvac
