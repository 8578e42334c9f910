#include "workers/problem_log.hpp"

#include <algorithm>
#include <tuple>

namespace pgpvac::workers {
namespace {

constexpr std::uint32_t kListedOfOneKind = 20;

Problem problem_of(ProblemCode code) {
  const ProblemKind& kind = problem_kind(code);
  return {.code = std::string(kind.name), .advice = std::string(kind.advice)};
}

}  // namespace

void ProblemLog::add(std::string_view database, std::string_view relation, const Damage& damage,
                     bool repaired, std::uint64_t count, std::string_view advice) {
  const std::hash<std::string_view> hash;
  const std::size_t subject = hash(database) * 31 + hash(relation);
  const std::scoped_lock lock(state_->mutex);
  const std::span<Entry> entries = entries_.span().first(state_->size);
  const auto latest = std::find_if(entries.rbegin(), entries.rend(), [&](const Entry& entry) {
    return entry.subject == subject && entry.code == damage.code() && entry.repaired == repaired;
  });
  const bool known = latest != entries.rend();
  if (known && (latest->rank == kListedOfOneKind || entries.size() == kCapacity)) {
    latest->count += count;
  } else if (entries.size() == kCapacity) {
    state_->overflow += count;
    state_->overflow_code = damage.code();
  } else {
    Entry& entry = entries_[state_->size++];
    entry.subject = subject;
    entry.database = database;
    entry.relation = relation;
    entry.message = damage.what();
    entry.code = damage.code();
    entry.repaired = repaired;
    entry.block = damage.block();
    entry.offset = damage.offset();
    entry.rank = known ? latest->rank + 1 : 1;
    entry.count = count;
    entry.advice = advice.empty() ? problem_kind(damage.code()).advice : advice;
  }
}

std::vector<Problem> ProblemLog::problems() const {
  std::vector<Problem> problems;
  for (const Entry& entry : entries_.span().first(state_->size)) {
    Problem& problem = problems.emplace_back(problem_of(entry.code));
    problem.database = entry.database.str();
    problem.relation = entry.relation.str();
    problem.block = entry.block;
    problem.offset = entry.offset;
    problem.message = entry.message.str();
    problem.advice = entry.advice.str();
    problem.count = entry.count;
    problem.repaired = entry.repaired;
  }
  std::stable_sort(problems.begin(), problems.end(), [](const Problem& a, const Problem& b) {
    return std::tie(a.database, a.relation, a.block, a.offset) <
           std::tie(b.database, b.relation, b.block, b.offset);
  });
  if (state_->overflow != 0) {
    Problem& rest = problems.emplace_back(problem_of(state_->overflow_code));
    rest.message = "more problems, of this and other kinds, than a report can list";
    rest.count = state_->overflow;
  }
  return problems;
}

}  // namespace pgpvac::workers
