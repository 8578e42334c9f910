#include "modes/export/deep/pruned_values.hpp"

#include <fmt/core.h>

#include <tuple>

#include "catalog/toast.hpp"

namespace pgpvac::row_export::deep {

void PrunedValues::add_pruned(const Trace& trace) {
  Page page;
  add(trace.put_into(page), true, trace.origin == Origin::free_space);
}

void PrunedValues::add_remaining(const HeapTuple& tuple) {
  if (sorted_ == 0) sort();
  add(tuple, false, false);
}

void PrunedValues::add(const HeapTuple& tuple, bool is_pruned, bool is_carved) {
  std::optional<catalog::Chunk> chunk;
  try {
    chunk = catalog::read_chunk(tuple);
  } catch (const Damage&) {
    return;  // a value that needed it is reported when it is fetched
  }
  if (!is_pruned && !std::ranges::binary_search(std::span(pieces_).first(sorted_), chunk->value, {},
                                                &Piece::value))
    return;
  pieces_.push_back({chunk->value, chunk->number, is_carved,
                     static_cast<std::uint32_t>(chunk->data.size()), spool_.add(chunk->data)});
}

void PrunedValues::sort() {
  std::ranges::sort(pieces_, {}, [](const Piece& piece) {
    return std::tuple(piece.value, piece.number, piece.is_carved, piece.position);
  });
  sorted_ = pieces_.size();
}

void PrunedValues::finish() {
  sort();
  spool_.finish();
}

std::vector<std::byte> PrunedValues::fetch(const ToastPointer& pointer) const {
  const auto bad_value = [&](std::string_view what) {
    return Damage(ProblemCode::toast_value,
                  fmt::format("TOAST value {} {}", pointer.value.value, what));
  };
  std::vector<std::byte> value;
  std::uint32_t next = 0;
  for (auto piece = std::ranges::lower_bound(pieces_, pointer.value, {}, &Piece::value);
       piece != pieces_.end() && piece->value == pointer.value && piece->number <= next; ++piece) {
    if (piece->number < next) continue;
    const Bytes data = spool_.at(piece->position, piece->size);
    value.insert(value.end(), data.begin(), data.end());
    ++next;
  }
  if (value.size() < pointer.stored_size())
    throw bad_value(fmt::format("lacks chunk {}, which is not in the WAL either", next));
  if (value.size() > pointer.stored_size()) throw bad_value("is longer than its pointer says");
  if (pointer.compressed()) value = decompress(value);
  if (value.size() + kVarlenaHeaderSize != pointer.raw_size) throw bad_value("has a wrong size");
  return value;
}

}  // namespace pgpvac::row_export::deep
