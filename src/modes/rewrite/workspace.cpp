#include "modes/rewrite/workspace.hpp"

#include <algorithm>

#include "heap/packing.hpp"
#include "modes/rewrite/heap_copy.hpp"

namespace pgpvac::rewrite {
namespace {

using tidset::TidMap;

constexpr std::size_t kPieceAlignment = alignof(Page);

// A page is closed only when the next row does not fit, so any two neighbours hold more than one
// page's share between them.
std::uint32_t most_new_pages(const Part& part) {
  if (!part.is_replaced) return 0;
  constexpr std::uint64_t kLeastRoom = kMinTupleSize + sizeof(LinePointer);
  const std::uint64_t bitmap = !part.columns.has_dropped()
                                   ? 0
                                   : align_up(divide_up(part.relation->column_count, 8), kMaxAlign);
  const std::uint64_t bytes =
      part.end.value * heap::kTupleRoom * (kLeastRoom + bitmap) / kLeastRoom;
  const std::uint64_t pages = 2 * bytes / heap::room_under(part.fillfactor) + 1;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(pages, kNoBlock.value - 1));
}

std::size_t map_bytes(const Part& part, std::uint32_t new_pages) {
  return part.is_heap() ? align_up(TidMap::bytes_for(part.end, new_pages + 1), kPieceAlignment) : 0;
}

// These four give the size of a part's piece of each mapping.
std::size_t largest_map_bytes(const TableJob& job, std::size_t part) {
  return map_bytes(job.parts[part], most_new_pages(job.parts[part]));
}

std::size_t vacancy_bytes(const TableJob& job, std::size_t part) {
  const bool has_index = part + 1 < job.parts.size() && job.parts[part + 1].heap == part;
  return has_index ? job.parts[part].end.value * sizeof(OffsetSet) : 0;
}

std::size_t released_bytes(const TableJob& job, std::size_t part) {
  return divide_up(job.parts[part].end.value, 64) * sizeof(std::uint64_t);
}

std::size_t carried_bytes(const TableJob& job, std::size_t part) {
  const index::AccessMethod* method = job.parts[part].method;
  return align_up(method != nullptr ? method->rewriter->state_bytes() : heap_copy_state_bytes(),
                  kPieceAlignment);
}

std::size_t kept_map_bytes(const TableJob& job, std::size_t part) {
  return map_bytes(job.parts[part], job.outcomes.at(part).pages);
}

using PieceSize = std::size_t (*)(const TableJob&, std::size_t);

std::size_t sum_over(const TableJob& job, PieceSize size) {
  std::size_t total = 0;
  for (std::size_t part = 0; part < job.parts.size(); ++part) total += size(job, part);
  return total;
}

std::size_t sum_over(std::span<TableJob* const> jobs, PieceSize size) {
  std::size_t total = 0;
  for (const TableJob* job : jobs) total += sum_over(*job, size);
  return total;
}

template <typename T>
std::span<T> cut_front(MutableBytes& memory, std::size_t bytes) {
  const std::span front(reinterpret_cast<T*>(memory.data()), bytes / sizeof(T));
  memory = memory.subspan(bytes);
  return front;
}

}  // namespace

Mapping Scratch::take(std::size_t bytes) {
  if (bytes <= left_) {
    left_ -= bytes;
    return Mapping::shared_memory(bytes);
  }
  // Without the space, a write to the mapping would kill a worker.
  const File file = File::temporary(folder_);
  file.reserve(bytes);
  return Mapping::shared_file(file, bytes);
}

Workspace::Workspace(std::span<TableJob* const> jobs, Scratch& scratch)
    : Workspace(jobs, scratch, std::nullopt) {}

Workspace::Workspace(TableJob& job, Mapping maps, Scratch& scratch)
    : Workspace(std::array{&job}, scratch, std::move(maps)) {}

// The maps take the allowance before the vacancies, which are read far less often.
Workspace::Workspace(std::span<TableJob* const> jobs, Scratch& scratch, std::optional<Mapping> maps)
    : course_(jobs.size()),
      states_(sum_over(jobs, [](const TableJob&, std::size_t) { return std::size_t{1}; })),
      carried_(Mapping::shared_memory(sum_over(jobs, carried_bytes))),
      released_(scratch.take(sum_over(jobs, released_bytes))),
      maps_(maps ? std::move(*maps) : scratch.take(sum_over(jobs, largest_map_bytes))),
      vacancies_(scratch.take(maps ? 0 : sum_over(jobs, vacancy_bytes))) {
  MutableBytes carried = carried_.bytes();
  MutableBytes released = released_.bytes();
  MutableBytes map_memory = maps_.bytes();
  MutableBytes vacancies = vacancies_.bytes();
  for (std::size_t table = 0; table < jobs.size(); ++table) {
    TableJob& job = *jobs[table];
    const std::size_t first = parts_.size();
    for (std::size_t i = 0; i < job.parts.size(); ++i) {
      const Part& part = job.parts[i];
      PartWork work{
          .job = &job,
          .part = &part,
          .course = &course_[table],
          .state = &states_[first + i],
          .heap_state = &states_[first + part.heap],
          .released = cut_front<std::atomic<std::uint64_t>>(released, released_bytes(job, i)),
          .carried = cut_front<std::byte>(carried, carried_bytes(job, i))};
      if (maps) work.state->outcome = job.outcomes.at(i);
      work.map = !part.is_heap()
                     ? parts_[first + part.heap].map
                     : TidMap(cut_front<std::byte>(map_memory, maps ? kept_map_bytes(job, i)
                                                                    : largest_map_bytes(job, i)),
                              cut_front<OffsetSet>(vacancies, maps ? 0 : vacancy_bytes(job, i)),
                              part.end, part.is_replaced ? TidMap::Rows::move : TidMap::Rows::stay);
      parts_.push_back(work);
      if (i > 0 && part.is_heap()) parts_[first].toast_state = work.state;
    }
  }
}

std::span<PartWork> Workspace::parts_of(const TableJob& job) {
  return {std::ranges::find(parts_, &job, &PartWork::job), job.parts.size()};
}

std::vector<Outcome> Workspace::outcomes_of(const TableJob& job) {
  std::vector<Outcome> outcomes;
  for (const PartWork& work : parts_of(job)) {
    const PartState& state = *work.state;
    outcomes.push_back(work.part->is_heap()
                           ? state.outcome
                           : Outcome{.pages = static_cast<std::uint32_t>(state.pages_written),
                                     .peak_pages = static_cast<std::uint32_t>(state.peak_pages),
                                     .live = state.entries_kept,
                                     .removed = state.entries_removed});
  }
  return outcomes;
}

void Workspace::move_maps_out(const std::function<void(Bytes)>& write) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
  vacancies_ = Mapping::shared_memory(0);
  const TableJob& job = *parts_.front().job;
  std::size_t start = 0;
  for (std::size_t part = 0; part < job.parts.size(); ++part) {
    const std::size_t end = start + kept_map_bytes(job, part);
    for (std::size_t at = start; at < end; at += kPieceBytes) {
      write(maps_.bytes().subspan(at, std::min(kPieceBytes, end - at)));
      maps_.discard_front(std::min(at + kPieceBytes, end));
    }
    start += largest_map_bytes(job, part);
  }
}

std::uint64_t Workspace::bytes_for(const TableJob& job) {
  return sum_over(job, largest_map_bytes) + sum_over(job, vacancy_bytes) +
         sum_over(job, released_bytes);
}

std::uint64_t Workspace::kept_bytes(const TableJob& job) {
  return sum_over(job, kept_map_bytes);
}

}  // namespace pgpvac::rewrite
