#include "catalog/toast.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "storage/fork_size.hpp"

namespace pgpvac::catalog {
namespace {

// Every TOAST table has these three columns.
constexpr ColumnLayout kChunkId{4, 4};                         // chunk_id, an oid
constexpr ColumnLayout kChunkNumber{4, 4};                     // chunk_seq, an int4
constexpr ColumnLayout kChunkData{ColumnLayout::kVarlena, 4};  // chunk_data, a bytea

// This reader skips checksums, because the constructor's scan verifies each page that holds a
// chunk.
storage::PageReader open_table(const Source& source, const Relation& table) {
  const std::string path = source.directory.fork_path(table.locator, Fork::main);
  return {path, storage::measure_fork(path).end, false};
}

Damage bad_value(const ToastPointer& pointer, std::string_view what) {
  return {ProblemCode::toast_value, fmt::format("TOAST value {} {}", pointer.value.value, what)};
}

}  // namespace

Chunk read_chunk(const HeapTuple& tuple) {
  ValueCursor cursor(tuple);
  const std::optional<Bytes> value = cursor.next(kChunkId);
  const std::optional<Bytes> number = cursor.next(kChunkNumber);
  const std::optional<Bytes> data = cursor.next(kChunkData);
  if (!value || !number || !data || Varlena(*data).form() != Varlena::Form::plain) {
    throw Damage(ProblemCode::tuple_data, "a TOAST table's tuple is no chunk");
  }
  return {load<Oid>(value->data()), load<std::uint32_t>(number->data()), Varlena(*data).payload()};
}

ToastIndex::ToastIndex(const Source& source, const Relation& toast_table, Chunks wanted)
    : table_(toast_table.oid), reader_(open_table(source, toast_table)) {
  scan_tuples(
      source, toast_table.locator,
      [&](Tid tid, const HeapTuple& tuple, const mvcc::Verdict& verdict) {
        if (wanted == Chunks::all || !verdict.removable()) add(tid, tuple);
      },
      Undecided::live);
  std::ranges::sort(runs_, {},
                    [](const Run& run) { return std::pair(run.value, run.first_chunk); });
}

void ToastIndex::add(Tid tid, const HeapTuple& tuple) {
  const Chunk chunk = read_chunk(tuple);
  const auto continues = [&](const Run& run) {
    return run.value == chunk.value && run.first_chunk + run.chunks == chunk.number &&
           run.start.block == tid.block && run.start.offset + run.chunks == tid.offset;
  };
  if (runs_.empty() || !continues(runs_.back())) runs_.push_back({chunk.value, chunk.number, tid});
  ++runs_.back().chunks;
  runs_.back().bytes += static_cast<std::uint16_t>(chunk.data.size());
}

std::span<const ToastIndex::Run> ToastIndex::runs_of(Oid value) const {
  return {std::ranges::lower_bound(runs_, value, {}, &Run::value),
          std::ranges::upper_bound(runs_, value, {}, &Run::value)};
}

void ToastIndex::require_complete(const ToastPointer& pointer) const {
  if (pointer.toast_table != table_) {
    throw bad_value(pointer, fmt::format("points into relation {}, not into its own TOAST table",
                                         pointer.toast_table.value));
  }
  std::uint64_t chunks = 0;
  std::uint64_t bytes = 0;
  for (const Run& run : runs_of(pointer.value)) {
    if (run.first_chunk < chunks) {
      throw bad_value(pointer, fmt::format("has chunk {} twice", run.first_chunk));
    }
    if (run.first_chunk > chunks) break;
    chunks += run.chunks;
    bytes += run.bytes;
  }
  if (bytes < pointer.stored_size()) {
    throw bad_value(pointer, fmt::format("lacks chunk {}", chunks));
  }
  if (bytes > pointer.stored_size()) throw bad_value(pointer, "is longer than its pointer says");
}

std::vector<std::byte> ToastIndex::fetch(const ToastPointer& pointer) {
  require_complete(pointer);
  std::vector<std::byte> value;
  value.reserve(pointer.stored_size());
  Page page;
  for (const Run& run : runs_of(pointer.value)) {
    reader_.read(run.start.block, page);
    for (OffsetNumber offset = run.start.offset; offset < run.start.offset + run.chunks; ++offset) {
      const Bytes data = read_chunk(HeapTuple(page.view(), offset)).data;
      value.insert(value.end(), data.begin(), data.end());
    }
  }
  if (pointer.compressed()) value = decompress(value);
  if (value.size() + kVarlenaHeaderSize != pointer.raw_size)
    throw bad_value(pointer, "has a wrong size");
  return value;
}

}  // namespace pgpvac::catalog
