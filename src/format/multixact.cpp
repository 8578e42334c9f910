#include "format/multixact.hpp"

namespace pgpvac {
namespace {

// Members are stored in groups, so that the XIDs are aligned. No group spans two pages.
constexpr std::size_t kMembersPerGroup = 4;  // MULTIXACT_MEMBERS_PER_MEMBERGROUP, multixact.c
struct MemberGroup {
  std::array<MultiXactStatus, kMembersPerGroup> statuses;
  std::array<Xid, kMembersPerGroup> xids;
};
static_assert(sizeof(MemberGroup) == 20);  // MULTIXACT_MEMBERGROUP_SIZE
// MULTIXACT_MEMBERS_PER_PAGE
constexpr std::uint32_t kMembersPerPage = kPageSize / sizeof(MemberGroup) * kMembersPerGroup;

// A log with a 64-bit counter has longer file names (long_segment_names, slru.h).
constexpr unsigned kLongNameDigits = 15;

}  // namespace

MultiXactLayout::MultiXactLayout(const Version& version)
    : offset_bytes_(version.multixact_offset_bytes()),
      offsets_{{static_cast<std::uint32_t>(kPageSize / offset_bytes_)}, "pg_multixact/offsets"},
      members_{{kMembersPerPage}, "pg_multixact/members"} {
  if (offset_bytes_ == sizeof(std::uint64_t)) {
    members_.last_entry = UINT64_MAX;
    members_.name_digits = kLongNameDigits;
  }
}

MultiXactOffset MultiXactLayout::load_offset(const std::byte* page, MultiXactId multi) const {
  const std::byte* entry = page + offsets_.index_in_page(multi.value) * offset_bytes_;
  if (offset_bytes_ == sizeof(std::uint64_t)) return {load<std::uint64_t>(entry)};
  return {load<std::uint32_t>(entry)};
}

MultiXactMember MultiXactLayout::load_member(const std::byte* page, MultiXactOffset offset) const {
  const std::size_t index = members_.index_in_page(offset.value);
  const auto group = load<MemberGroup>(page + index / kMembersPerGroup * sizeof(MemberGroup));
  return {group.xids[index % kMembersPerGroup], group.statuses[index % kMembersPerGroup]};
}

}  // namespace pgpvac
