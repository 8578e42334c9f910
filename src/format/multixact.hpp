// The pages of pg_multixact. "members" is an array of all members of all multixacts, and "offsets"
// says where in that array each multixact starts. A multixact ends where the next one starts.
#pragma once

#include "format/slru.hpp"
#include "format/version.hpp"

namespace pgpvac {

// MultiXactStatus, multixact.h
enum class MultiXactStatus : std::uint8_t {
  for_key_share,      // MultiXactStatusForKeyShare
  for_share,          // MultiXactStatusForShare
  for_no_key_update,  // MultiXactStatusForNoKeyUpdate
  for_update,         // MultiXactStatusForUpdate
  no_key_update,      // MultiXactStatusNoKeyUpdate
  update,             // MultiXactStatusUpdate, which a deletion has too
};

// MultiXactMember, multixact.h
struct MultiXactMember {
  Xid xid;
  MultiXactStatus status = MultiXactStatus::for_key_share;

  bool is_possible() const { return xid.normal() && status <= MultiXactStatus::update; }
  // Otherwise the member only locks the tuple. ISUPDATE_from_mxstatus, multixact.h
  bool updates() const { return status > MultiXactStatus::for_update; }
};

class MultiXactLayout {
 public:
  explicit MultiXactLayout(const Version& version);

  // Its entries are numbered by MultiXactId.
  const SlruLayout& offsets() const { return offsets_; }
  // Its entries are numbered by MultiXactOffset.
  const SlruLayout& members() const { return members_; }

  // In both, `page` is the one that holds the entry.
  MultiXactOffset load_offset(const std::byte* page, MultiXactId multi) const;
  MultiXactMember load_member(const std::byte* page, MultiXactOffset offset) const;

  // Offsets wrap around at a width that depends on the major, so these two do their arithmetic.
  MultiXactOffset advance(MultiXactOffset offset, std::uint64_t count) const {
    return {(offset.value + count) & members_.last_entry};
  }
  std::uint64_t distance(MultiXactOffset from, MultiXactOffset to) const {
    return (to.value - from.value) & members_.last_entry;
  }

 private:
  std::size_t offset_bytes_;
  SlruLayout offsets_;
  SlruLayout members_;
};

}  // namespace pgpvac
