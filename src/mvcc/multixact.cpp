#include "mvcc/multixact.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"

namespace pgpvac::mvcc {
namespace {

constexpr std::size_t kCachedPages = 256;
// A backend can take part with each of its subtransactions, so there is no small limit.
constexpr std::uint32_t kMostMembers = 1U << 20;

Damage unreadable(MultiXactId multi, const std::string& reason) {
  return {ProblemCode::multixact_unreadable,
          fmt::format("multixact {} cannot be read: {}", multi.value, reason)};
}

}  // namespace

MultiXactLog::MultiXactLog(const std::string& folder, const Checkpoint& checkpoint)
    : offsets_(folder + "/offsets", kCachedPages),
      members_(folder + "/members", kCachedPages),
      next_multi_(checkpoint.next_multi.or_first()),
      next_member_(checkpoint.next_member) {}

std::uint32_t MultiXactLog::first_member(MultiXactId multi) {
  if (multi == next_multi_) return next_member_;
  const std::uint32_t number = multi.value / kMultiXactsPerPage;
  const std::byte* page = offsets_.page(number);
  const std::uint32_t first =
      page != nullptr
          ? load<std::uint32_t>(page + std::size_t{multi.value % kMultiXactsPerPage} * 4)
          : 0;
  // Member 0 is never handed out, so that zero can mean "not written".
  if (first == 0) throw unreadable(multi, offsets_.path_of_page(number) + " does not record it");
  return first;
}

std::span<const Member> MultiXactLog::members(MultiXactId multi) {
  const std::uint32_t first = first_member(multi);
  const std::uint32_t count = first_member(multi.next()) - first;
  if (count == 0 || count > kMostMembers)
    throw unreadable(multi, fmt::format("it has {} members", count));
  found_.clear();
  for (std::uint32_t member = first; member != first + count; ++member) {
    const std::byte* page = members_.page(member / kMembersPerPage);
    if (page == nullptr) {
      throw unreadable(multi,
                       members_.path_of_page(member / kMembersPerPage) + " is missing or short");
    }
    const std::byte* group = page + std::size_t{member % kMembersPerPage / 4} * 20;
    const auto status = load<std::uint8_t>(group + member % 4);
    const auto xid = load<Xid>(group + 4 + std::size_t{member % 4} * 4);
    // Member 0 is skipped where a multixact would start on it.
    if (member == 0 && !xid.valid()) continue;
    constexpr std::uint8_t kFirstUpdateStatus = 4;
    constexpr std::uint8_t kLastStatus = 5;
    if (!xid.normal() || status > kLastStatus) {
      throw unreadable(multi, fmt::format("a member has XID {} and status {}", xid.value, status));
    }
    found_.push_back({xid, status >= kFirstUpdateStatus});
  }
  return found_;
}

}  // namespace pgpvac::mvcc
