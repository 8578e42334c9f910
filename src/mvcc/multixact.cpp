#include "mvcc/multixact.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"

namespace pgpvac::mvcc {
namespace {

constexpr std::size_t kCachedPages = 256;
// A higher count is taken for damage. The limit is generous because each subtransaction of a
// backend can be a member of its own.
constexpr std::uint32_t kMostMembers = 1U << 20;

Damage unreadable(MultiXactId multi, const std::string& reason) {
  return {ProblemCode::multixact_unreadable,
          fmt::format("multixact {} cannot be read: {}", multi.value, reason)};
}

}  // namespace

MultiXactLog::MultiXactLog(const std::string& root, const Version& version,
                           const Checkpoint& checkpoint)
    : layout_(version),
      offsets_(root, layout_.offsets(), kCachedPages),
      members_(root, layout_.members(), kCachedPages),
      next_multi_(checkpoint.next_multi.or_first()),
      next_offset_(checkpoint.next_member) {}

MultiXactOffset MultiXactLog::offset_of(MultiXactId multi) {
  if (multi == next_multi_) return next_offset_;
  const std::uint64_t number = layout_.offsets().page_of(multi.value);
  const std::byte* page = offsets_.page(number);
  const MultiXactOffset offset =
      page != nullptr ? layout_.load_offset(page, multi) : MultiXactOffset{};
  if (!offset.valid())
    throw unreadable(multi, offsets_.path_of_page(number) + " does not record it");
  return offset;
}

std::span<const MultiXactMember> MultiXactLog::members(MultiXactId multi) {
  const MultiXactOffset first = offset_of(multi);
  const std::uint64_t count = layout_.distance(first, offset_of(multi.next()));
  if (count == 0 || count > kMostMembers)
    throw unreadable(multi, fmt::format("it has {} members", count));
  found_.clear();
  for (std::uint64_t i = 0; i < count; ++i) {
    const MultiXactOffset offset = layout_.advance(first, i);
    const std::uint64_t number = layout_.members().page_of(offset.value);
    const std::byte* page = members_.page(number);
    if (page == nullptr)
      throw unreadable(multi, members_.path_of_page(number) + " is missing or short");
    const MultiXactMember member = layout_.load_member(page, offset);
    // When a multixact would start at offset zero, the server leaves that entry empty. It then
    // looks like the last member of the multixact before.
    if (!offset.valid() && !member.xid.valid()) continue;
    if (!member.is_possible()) {
      throw unreadable(multi, fmt::format("a member has XID {} and status {}", member.xid.value,
                                          static_cast<unsigned>(member.status)));
    }
    found_.push_back(member);
  }
  return found_;
}

double MultiXactLog::member_space_used(MultiXactId oldest) {
  const auto used = static_cast<double>(layout_.distance(offset_of(oldest), next_offset_));
  return used / (static_cast<double>(layout_.members().last_entry) + 1);
}

}  // namespace pgpvac::mvcc
