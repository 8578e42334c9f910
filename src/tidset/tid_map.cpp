#include "tidset/tid_map.hpp"

#include <algorithm>
#include <cassert>

#include "base/vectorised.hpp"

namespace pgpvac::tidset {
namespace {

using OldPage = TidMap::OldPage;
using Staying = TidMap::Staying;

// Whether a row stays cannot be predicted, so none of these loops branches on it. They are inlined
// into find_all(), whose clones have the instructions that count bits.
class Lookup {
 public:
  Lookup(std::span<const OldPage> old_pages, const TidMap::NewPage* new_pages, Staying* staying)
      : old_pages_(old_pages), new_pages_(new_pages), first_(staying), next_(staying) {}

  TidMap::Found found() const { return {static_cast<std::size_t>(next_ - first_), doubts_ != 0}; }

  // For an index in the table's order: takes TIDs for as long as each is the next on one page, and
  // returns their number. The rows that stay are then a stretch of the page's set, and each follows
  // the last.
  [[gnu::always_inline]] std::size_t take_run(std::span<const Tid> old, std::size_t start) {
    const auto [block, first] = old[start];
    if (block.value >= old_pages_.size()) return 0;
    const OldPage& page = old_pages_[block.value];
    if (first == 0 || first > page.last_offset) return 0;
    const std::size_t count = run_length(old.subspan(
        start, std::min<std::size_t>(old.size() - start, page.last_offset + 1 - first)));

    std::uint64_t new_block = page.first_block.value;
    std::uint64_t limit = new_pages_[new_block].roots;
    std::uint64_t new_offset = page.first_offset + rank(page, first);
    const std::size_t end = first + count;
    Staying* next = next_;
    for (std::size_t base = first / 64 * std::size_t{64}; base < end; base += 64) {
      std::uint64_t bits = page.roots.words[base / 64];
      if (base < first) bits &= UINT64_MAX << (first - base);
      if (end - base < 64) bits &= ~(UINT64_MAX << (end - base));
      for (; bits != 0; bits &= bits - 1) {
        while (new_offset > limit) [[unlikely]] {
            new_offset -= limit;
            limit = new_pages_[++new_block].roots;
          }
        *next++ = pack(new_block, new_offset++, start + base - first + std::countr_zero(bits));
      }
    }
    next_ = next;
    doubts_ |= page.has_vacancies ? 1 : 0;
    return count;
  }

  // For any other index. The first loop does so little that its cache misses overlap, and the
  // second sees only the rows that stay.
  [[gnu::always_inline]] std::size_t take_some(std::span<const Tid> old, std::size_t start) {
    const std::size_t count = std::min<std::size_t>(old.size() - start, 64);
    std::uint64_t staying = 0;
    std::uint64_t doubts = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto [block, offset] = old[start + i];
      if (block.value >= old_pages_.size() || offset - 1U >= old_pages_[block.value].last_offset)
          [[unlikely]] {
        doubts = 1;
        continue;
      }
      const OldPage& page = old_pages_[block.value];
      staying |= (page.roots.words[offset / 64] >> offset % 64 & 1) << i;
      doubts |= static_cast<std::uint64_t>(page.has_vacancies);
    }
    Staying* next = next_;
    for (; staying != 0; staying &= staying - 1) {
      const std::size_t index = start + std::countr_zero(staying);
      const OldPage& page = old_pages_[old[index].block.value];
      std::uint64_t new_block = page.first_block.value;
      std::uint64_t new_offset = page.first_offset + rank(page, old[index].offset);
      // Most old pages spread over two new ones at most, so the step to the second has no branch.
      const std::uint64_t on_first = new_pages_[new_block].roots;
      const std::uint64_t is_later = new_offset > on_first ? 1 : 0;
      new_offset -= on_first & -is_later;
      new_block += is_later;
      while (new_offset > new_pages_[new_block].roots) new_offset -= new_pages_[new_block++].roots;
      *next++ = pack(new_block, new_offset, index);
    }
    next_ = next;
    doubts_ |= doubts;
    return count;
  }

 private:
  // It compares eight at a time, which the compiler turns into vector instructions.
  [[gnu::always_inline]] static std::size_t run_length(std::span<const Tid> tids) {
    constexpr std::size_t kStep = 8;
    constexpr std::uint64_t kWithoutPadding = (std::uint64_t{1} << 48) - 1;
    const auto* const words = reinterpret_cast<const std::byte*>(tids.data());
    const auto first = load<std::uint64_t>(words);
    const auto mismatch = [&](std::size_t i) {
      return (load<std::uint64_t>(words + i * sizeof(Tid)) - first - (i << 32)) & kWithoutPadding;
    };
    std::size_t count = 0;
    for (; count + kStep <= tids.size(); count += kStep) {
      std::uint64_t any = 0;
      for (std::size_t i = 0; i < kStep; ++i) any |= mismatch(count + i);
      if (any != 0) break;
    }
    while (count < tids.size() && mismatch(count) == 0) ++count;
    return count;
  }
  [[gnu::always_inline]] static unsigned rank(const OldPage& page, std::size_t offset) {
    const std::uint64_t below = (std::uint64_t{1} << offset % 64) - 1;
    return page.before[offset / 64] + std::popcount(page.roots.words[offset / 64] & below);
  }
  // So that it takes one store.
  [[gnu::always_inline]] static Staying pack(std::uint64_t block, std::uint64_t offset,
                                             std::uint64_t index) {
    return std::bit_cast<Staying>(block | offset << 32 | index << 48);
  }

  std::span<const OldPage> old_pages_;
  const TidMap::NewPage* new_pages_;
  Staying* first_;
  Staying* next_;
  std::uint64_t doubts_ = 0;
};

bool starts_run(std::span<const Tid> old) {
  constexpr std::size_t kShortest = 4;
  return old.size() >= kShortest && old[kShortest - 1].block == old[0].block &&
         old[kShortest - 1].offset == old[0].offset + kShortest - 1;
}

PGPVAC_VECTORISED TidMap::Found find_all(std::span<const OldPage> old_pages,
                                         const TidMap::NewPage* new_pages, std::span<const Tid> old,
                                         Staying* __restrict staying) {
  Lookup lookup(old_pages, new_pages, staying);
  for (std::size_t done = 0; done < old.size();) {
    const std::size_t taken = starts_run(old.subspan(done)) ? lookup.take_run(old, done) : 0;
    done += taken != 0 ? taken : lookup.take_some(old, done);
  }
  return lookup.found();
}

TidMap::Found find_unmoved(std::span<const OldPage> old_pages, std::span<const Tid> old,
                           Staying* staying) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < old.size(); ++i) {
    const auto [block, offset] = old[i];
    if (block.value < old_pages.size() && old_pages[block.value].roots.contains(offset))
      staying[count++] = {block, offset, static_cast<std::uint16_t>(i)};
  }
  return {count, count < old.size()};
}

}  // namespace

TidMap::TidMap(MutableBytes memory, std::span<OffsetSet> vacancies, BlockNumber old_end, Rows rows)
    : old_pages_(reinterpret_cast<OldPage*>(memory.data()), old_end.value),
      new_pages_(reinterpret_cast<NewPage*>(memory.data() + old_pages_.size_bytes()),
                 (memory.size() - old_pages_.size_bytes()) / sizeof(NewPage)),
      vacancies_(vacancies),
      rows_(rows) {}

void TidMap::set_rows(BlockNumber block, const OffsetSet& roots, const OffsetSet& dead,
                      OffsetNumber last_offset) const {
  OldPage& page = old_pages_[block.value];
  page.roots = roots;
  page.last_offset = last_offset;
  for (std::size_t word = 1; word < page.before.size(); ++word) {
    page.before[word] =
        static_cast<std::uint16_t>(page.before[word - 1] + std::popcount(roots.words[word - 1]));
  }
  if (vacancies_.empty()) return;
  const OffsetSet vacant = OffsetSet::up_to(last_offset) - roots - dead;
  page.has_vacancies = !vacant.empty();
  if (page.has_vacancies) vacancies_[block.value] = vacant;
}

Tid TidMap::find(Tid old) const {
  Staying found;
  return find({&old, 1}, &found).staying == 1 ? found.tid() : kGone;
}

TidMap::Found TidMap::find(std::span<const Tid> old, Staying* staying) const {
  assert(old.size() <= kMostAtOnce);
  return rows_ == Rows::move ? find_all(old_pages_, new_pages_.data(), old, staying)
                             : find_unmoved(old_pages_, old, staying);
}

}  // namespace pgpvac::tidset
