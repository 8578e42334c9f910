// pg_multixact. "offsets" holds each multixact's first member as 4 bytes. "members" holds groups
// of four: a status byte for each, then their XIDs. Both counters wrap.
#pragma once

#include <span>

#include "format/control_file.hpp"
#include "mvcc/slru.hpp"

namespace pgpvac::mvcc {

inline constexpr std::uint32_t kMultiXactsPerPage = kPageSize / 4;
inline constexpr std::uint32_t kMembersPerPage = kPageSize / 20 * 4;

struct Member {
  Xid xid;
  bool updates = false;  // otherwise it only locks
};

class MultiXactLog {
 public:
  MultiXactLog(const std::string& folder, const Checkpoint& checkpoint);

  // Valid until the next call. Damage if they cannot be read.
  std::span<const Member> members(MultiXactId multi);
  // Damage if it is not recorded.
  std::uint32_t first_member(MultiXactId multi);

 private:
  Slru offsets_;
  Slru members_;
  MultiXactId next_multi_;
  std::uint32_t next_member_;
  std::vector<Member> found_;
};

}  // namespace pgpvac::mvcc
