#include "modes/export/deep/page_history.hpp"

#include <utility>

#include "base/problem.hpp"

namespace pgpvac::row_export::deep {
namespace {

std::size_t fingerprint_of(const Trace& trace) {
  constexpr std::uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  const std::uint64_t place = std::uint64_t{trace.header().xmin.value} << 16 | trace.offset;
  return std::hash<std::string_view>{}(as_text(contents_of(trace.tuple))) + place * kOddMultiplier;
}

}  // namespace

void PageHistory::replay(const FoundRecord& found, const ParsedRecord& record,
                         const BlockReference& reference) {
  if (std::exchange(stretch_, found.stretch) != found.stretch) set_all_aside();
  RowChanges changes;
  Page image;
  try {
    changes = row_changes(record, reference);
    if (reference.image) reference.image->restore(image);
  } catch (const Damage&) {
    return set_all_aside();
  }
  if (reference.image) {
    take_image(image.view(), found.lsn);
  } else if (reference.initialises) {
    for (std::optional<Trace>& slot : slots_) retire(slot);
  }
  for (const LoggedTuple& added : changes.added) add(added, changes.ended, record.xid, found.lsn);
  if (std::optional<Trace>& ended = slot_at(changes.ended)) {
    ended->ended_by = record.xid;
    ended->end = changes.end;
  }
}

void PageHistory::finish() {
  set_all_aside();
  std::vector<const Trace*> rest;
  for (const auto& [fingerprint, trace] : aside_) {
    if (visited_.insert(fingerprint).second) rest.push_back(&trace);
  }
  std::ranges::sort(rest, {},
                    [](const Trace* trace) { return std::pair(trace->offset, trace->first_seen); });
  for (const Trace* trace : rest) visit_(*trace);
}

void PageHistory::take_image(PageView image, Lsn lsn) {
  const std::size_t offsets = std::max<std::size_t>(slots_.size(), image.last_offset() + 1);
  for (OffsetNumber offset = 1; offset < offsets && offset <= kMaxHeapOffset; ++offset) {
    const Bytes tuple = tuple_at(image, offset);
    if (image.special() == kPageSize && is_possible_tuple(tuple)) {
      place({{tuple.begin(), tuple.end()}, offset, Origin::page_image, lsn});
    } else {
      retire(slot_at(offset));
    }
  }
}

// An update that shares bytes with an old version that is not known yields no row.
void PageHistory::add(const LoggedTuple& added, OffsetNumber old_version, Xid xmin, Lsn lsn) {
  const std::optional<Trace>& old = slot_at(old_version);
  std::vector<std::byte> tuple;
  try {
    tuple = added.assemble(block_, xmin, old ? old->values() : Bytes());
  } catch (const Damage&) {
    return retire(slot_at(added.offset));
  }
  place({std::move(tuple), added.offset, Origin::wal_record, lsn});
}

// A version that is known already keeps its history, and takes the newer header.
void PageHistory::place(Trace trace) {
  std::optional<Trace>& slot = slot_at(trace.offset);
  if (slot && !have_same_contents(slot->tuple, trace.tuple)) retire(slot);
  if (!slot && !aside_.empty()) {
    if (auto earlier = aside_.extract(fingerprint_of(trace))) slot = std::move(earlier.mapped());
  }
  if (!slot) {
    slot = std::move(trace);
  } else if (trace.origin == Origin::page_image && trace.header().xmin.valid()) {
    slot->tuple = std::move(trace.tuple);
  }
}

void PageHistory::retire(std::optional<Trace>& slot) {
  if (slot && visited_.insert(fingerprint_of(*slot)).second) visit_(*slot);
  slot.reset();
}

void PageHistory::set_all_aside() {
  for (std::optional<Trace>& slot : slots_) {
    if (!slot) continue;
    const std::size_t fingerprint = fingerprint_of(*slot);
    aside_.insert_or_assign(fingerprint, std::move(*slot));
  }
  slots_.clear();
}

// The slot of offset zero stays empty. A reference lasts until the next call with a higher offset.
std::optional<Trace>& PageHistory::slot_at(OffsetNumber offset) {
  if (offset >= slots_.size()) slots_.resize(offset + std::size_t{1});
  return slots_[offset];
}

}  // namespace pgpvac::row_export::deep
