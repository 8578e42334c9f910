#include "modes/startup/log_evidence.hpp"

#include <charconv>
#include <deque>
#include <map>

#include "format/commit_log.hpp"
#include "format/multixact.hpp"
#include "mvcc/slru.hpp"

namespace pgpvac::startup {
namespace {

// The last entry on a page that exists, for which `is_set(page, entry)` holds.
template <typename IsSet>
std::optional<std::uint32_t> last_entry(const datadir::DataDirectory& directory,
                                        const SlruLayout& log, Scale scale, std::uint64_t reached,
                                        IsSet is_set) {
  const std::uint64_t per_segment =
      std::uint64_t{log.entries_per_page} * SlruLayout::kPagesPerSegment;
  std::map<std::uint64_t, std::uint64_t> segments;  // their first entries, by rank
  for (const std::string& name : list_directory(directory.path(log.folder))) {
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number, 16);
    const std::uint64_t first = number * per_segment;
    if (error == std::errc{} && end == name.data() + name.size() && first <= UINT32_MAX)
      segments[scale.rank(static_cast<std::uint32_t>(first))] = first;
  }
  constexpr std::uint64_t kWidestGap = 16;
  std::deque<std::uint64_t> newest_first;
  for (const auto& [rank, first] : segments) {
    if (rank > reached + kWidestGap * per_segment) break;
    reached = std::max(reached, rank);
    newest_first.push_front(first);
  }

  mvcc::Slru pages(directory.root(), log, 1);
  for (const std::uint64_t first : newest_first) {
    for (std::uint64_t entry = std::min(first + per_segment, std::uint64_t{1} << 32);
         entry-- > first;) {
      const std::byte* page = pages.page(log.page_of(entry));
      if (page != nullptr && is_set(page, static_cast<std::uint32_t>(entry)))
        return static_cast<std::uint32_t>(entry);
    }
  }
  return std::nullopt;
}

}  // namespace

CommitLogEnd find_commit_log_end(const datadir::DataDirectory& directory, Scale xids,
                                 std::uint64_t reached) {
  const auto end_of = [&](auto is_set) -> std::uint64_t {
    const std::optional<std::uint32_t> last =
        last_entry(directory, commit_log_of(directory.version()), xids, reached, is_set);
    return last ? xids.rank(*last) + 1 : 0;
  };
  return {end_of([](const std::byte* page, std::uint32_t xid) {
            return load_xid_status(page, {xid}) != XidStatus::in_progress;
          }),
          end_of([](const std::byte*, std::uint32_t) { return true; })};
}

std::optional<MultiXactLogEnd> find_multixact_log_end(const datadir::DataDirectory& directory,
                                                      Scale multis, std::uint64_t reached) {
  const MultiXactLayout layout(directory.version());
  MultiXactOffset start;
  const auto multi = last_entry(directory, layout.offsets(), multis, reached,
                                [&](const std::byte* page, std::uint32_t entry) {
                                  start = layout.load_offset(page, {entry});
                                  return start.valid();
                                });
  if (!multi) return std::nullopt;
  const Scale members{static_cast<std::uint32_t>(start.value)};
  const auto member = last_entry(directory, layout.members(), members, members.rank(members.origin),
                                 [&](const std::byte* page, std::uint32_t entry) {
                                   return layout.load_member(page, {entry}).xid.valid();
                                 });
  // Newer minor releases enter where the next multixact will start, before it has members.
  if (!member || members.rank(*member) < members.rank(members.origin))
    return MultiXactLogEnd{{*multi}, start, start};
  return MultiXactLogEnd{MultiXactId{*multi}.next(), layout.advance({*member}, 1), start};
}

}  // namespace pgpvac::startup
