#include "workers/problem_log.hpp"

#include <algorithm>
#include <tuple>

namespace pgpvac::workers {
namespace {

constexpr std::uint32_t kListedOfOneKind = 20;

}  // namespace

void ProblemLog::add(std::string_view database, std::string_view relation, const Damage& damage,
                     bool repaired, std::uint64_t count, std::string_view advice) {
  const std::hash<std::string_view> hash;
  const std::size_t names_hash = hash(database) * 31 + hash(relation);
  const std::scoped_lock lock(state_->mutex);
  const std::span<Entry> entries = entries_.span().first(state_->size);
  const auto latest = std::find_if(entries.rbegin(), entries.rend(), [&](const Entry& entry) {
    return entry.names_hash == names_hash && entry.code == damage.code() &&
           entry.repaired == repaired;
  });
  const bool known = latest != entries.rend();
  if (known && (latest->rank == kListedOfOneKind || entries.size() == kCapacity)) {
    latest->count += count;
  } else if (entries.size() == kCapacity) {
    state_->overflow += count;
    state_->overflow_code = damage.code();
  } else {
    Entry& entry = entries_[state_->size++];
    entry.names_hash = names_hash;
    entry.database = database;
    entry.relation = relation;
    entry.message = damage.what();
    entry.code = damage.code();
    entry.repaired = repaired;
    entry.block = damage.block();
    entry.offset = damage.offset();
    entry.rank = known ? latest->rank + 1 : 1;
    entry.count = count;
    // Advice is never cut short: an UPDATE would lose its WHERE.
    const bool fits = !advice.empty() && advice.size() <= kLongestAdvice;
    entry.advice = fits ? advice : problem_kind(damage.code()).advice;
  }
}

std::vector<Finding> ProblemLog::findings() const {
  std::vector<Finding> findings;
  for (const Entry& entry : entries_.span().first(state_->size)) {
    findings.push_back({entry.code, entry.database.str(), entry.relation.str(), entry.block,
                        entry.offset, entry.message.str(), entry.advice.str(), entry.count,
                        entry.repaired});
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tie(finding.database, finding.relation, finding.block, finding.offset);
  });
  if (state_->overflow != 0) {
    findings.push_back({.code = state_->overflow_code,
                        .message = "more problems, of this and other kinds, than a report can list",
                        .advice = std::string(problem_kind(state_->overflow_code).advice),
                        .count = state_->overflow});
  }
  return findings;
}

bool ProblemLog::has(ProblemCode code) const {
  return (state_->overflow != 0 && state_->overflow_code == code) ||
         std::ranges::count(entries_.span().first(state_->size), code, &Entry::code) > 0;
}

}  // namespace pgpvac::workers
