#include "modes/export/toast_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "catalog/toast.hpp"

namespace pgpvac::row_export {
namespace {

using Run = ChunkIndex::Run;

// chunk_id, chunk_seq and chunk_data
std::vector<ColumnLayout> chunk_columns() {
  return {{4, 4}, {4, 4}, {ColumnLayout::kVarlena, 4}};
}

// Only what is used takes memory, but the system may refuse to promise the most that pages could
// hold. They usually hold a fiftieth of that.
workers::SharedArray<Run> room_for_runs(std::uint32_t pages) {
  for (std::size_t runs = std::size_t{pages} * kMaxHeapOffset;; runs /= 2) {
    try {
      return workers::SharedArray<Run>(runs);
    } catch (const Error&) {
      if (runs <= pages) throw;
    }
  }
}

void add_chunk(std::vector<Run>& runs, Tid tid, const HeapTuple& tuple, bool is_doubtful) {
  using namespace infomask;
  const catalog::Chunk chunk = catalog::read_chunk(tuple);
  const TupleHeader header = tuple.header();
  const bool is_deleted = (header.xmax.valid() && !header.has(kXmaxInvalid)) ||
                          (header.mask & kXminFrozen) == kXminInvalid;
  const auto continues = [&](const Run& run) {
    return run.value == chunk.value && run.first_chunk + run.chunks == chunk.number &&
           run.block == tid.block && run.offset + run.chunks == tid.offset &&
           run.is_deleted == is_deleted && run.bytes + chunk.data.size() <= kPageSize;
  };
  if (runs.empty() || !continues(runs.back()))
    runs.push_back({chunk.value, chunk.number, tid.block, tid.offset, 0, 0, is_deleted, false});
  Run& run = runs.back();
  ++run.chunks;
  run.bytes += static_cast<std::uint16_t>(chunk.data.size());
  run.is_doubtful |= is_doubtful;
}

Damage bad_toast_value(const ToastPointer& pointer, std::string_view what) {
  return {ProblemCode::toast_value, fmt::format("TOAST value {} {}", pointer.value.value, what)};
}

}  // namespace

ChunkIndex::ChunkIndex(const storage::SurvivingFork& fork)
    : fork_(fork), runs_(room_for_runs(fork.blocks.size())) {}

void ChunkIndex::complete(const workers::Requests& requests, const OnDamage& report) {
  constexpr std::uint32_t kBlocksPerPart = 256;
  const std::uint64_t parts = divide_up(fork_.blocks.size(), kBlocksPerPart);
  if (parts == 0) return;
  storage::SurvivingReader reader(fork_, chunk_columns());
  for (std::uint64_t part = 0; (part = state_->parts_claimed++) < parts;) {
    const BlockNumber first =
        fork_.blocks.first + static_cast<std::uint32_t>(part * kBlocksPerPart);
    if (!requests.poll())
      read(reader, {first, first + std::min(kBlocksPerPart, fork_.blocks.end - first)}, report);
    if (++state_->parts_read < parts) continue;
    std::ranges::sort(runs_.span().first(state_->size), {}, [](const Run& run) {
      return std::tuple(run.value, run.first_chunk, run.block, run.offset);
    });
    state_->is_sorted = true;
    state_->sorted.notify_all();
  }
  state_->sorted.wait_until([this] { return state_->is_sorted.load(); });
}

void ChunkIndex::read(storage::SurvivingReader& reader, BlockRange blocks, const OnDamage& report) {
  std::vector<Run> found;
  for (BlockNumber block = blocks.first; block < blocks.end; ++block) {
    const storage::SurvivingPage& read = reader.read(block, blocks.end);
    if (read.damage) report(*read.damage);
    read.for_each_tuple([&](OffsetNumber offset, const HeapTuple& tuple) {
      try {
        add_chunk(found, {block, offset}, tuple, read.doubt(offset) != nullptr);
      } catch (const Damage& damage) {
        report(damage.at_offset(offset).in_block(block.value));
      }
    });
  }
  const std::size_t place = state_->size.fetch_add(found.size());
  if (place + found.size() > runs_.size())
    throw system_error("index the TOAST table", fork_.path, ENOMEM);
  std::ranges::copy(found, runs_.span().subspan(place).begin());
}

std::span<const Run> ChunkIndex::runs_of(Oid value) const {
  const std::span<const Run> runs = runs_.span().first(state_->size);
  return {std::ranges::lower_bound(runs, value, {}, &Run::value),
          std::ranges::upper_bound(runs, value, {}, &Run::value)};
}

ToastReader::ToastReader(const ChunkIndex& index, Oid table)
    : index_(index), table_(table), reader_(index.fork(), chunk_columns()) {}

template <typename IsWanted>
std::string ToastReader::choose_runs(IsWanted is_wanted) {
  runs_.clear();
  std::uint64_t chunks = 0;
  std::uint64_t bytes = 0;
  for (const Run& run : index_.runs_of(pointer_.value)) {
    if (!is_wanted(run)) continue;
    if (run.first_chunk < chunks) return fmt::format("has chunk {} twice", run.first_chunk);
    if (run.first_chunk > chunks) break;
    runs_.push_back(run);
    chunks += run.chunks;
    bytes += run.bytes;
  }
  if (bytes < pointer_.stored_size()) return fmt::format("lacks chunk {}", chunks);
  return bytes > pointer_.stored_size() ? "is longer than its pointer says" : "";
}

void ToastReader::open(const ToastPointer& pointer) {
  pointer_ = pointer;
  run_ = chunk_ = 0;
  if (!pointer.is_possible()) throw bad_toast_value(pointer, "has an impossible pointer");
  if (table_.valid() && pointer.toast_table != table_) {
    throw bad_toast_value(pointer,
                          fmt::format("points into relation {}, not into its own TOAST table",
                                      pointer.toast_table.value));
  }
  const std::string fault = choose_runs([](const Run&) { return true; });
  // The OID of a dead value can be given to a new one before its chunks are pruned.
  if (!fault.empty() && !choose_runs([](const Run& run) { return !run.is_deleted; }).empty())
    throw bad_toast_value(pointer, fault);
}

bool ToastReader::is_doubtful() const {
  return std::ranges::any_of(runs_, &Run::is_doubtful);
}

Bytes ToastReader::next_chunk() {
  constexpr std::uint32_t kReadAhead = 16;
  while (run_ < runs_.size()) {
    const Run& run = runs_[run_];
    // Rows that were written one after the other have their values on consecutive pages.
    const BlockNumber ahead = run.block == latest_block_ + 1 ? run.block + kReadAhead : run.block;
    latest_block_ = run.block;
    const PageView page = reader_.read(run.block, ahead).page;
    const auto offset = static_cast<OffsetNumber>(run.offset + chunk_);
    if (++chunk_ == run.chunks) {
      chunk_ = 0;
      ++run_;
    }
    // A failing disk may give other bytes the second time.
    const catalog::Chunk chunk = catalog::read_chunk(HeapTuple(page, offset));
    if (chunk.value != pointer_.value) throw bad_toast_value(pointer_, "changed while it was read");
    if (!chunk.data.empty()) return chunk.data;
  }
  return {};
}

Bytes ToastReader::whole_value() {
  value_.clear();
  value_.reserve(pointer_.stored_size());
  for (Bytes chunk; !(chunk = next_chunk()).empty();)
    value_.insert(value_.end(), chunk.begin(), chunk.end());
  if (pointer_.compressed()) value_ = decompress(value_);
  if (value_.size() + kVarlenaHeaderSize != pointer_.raw_size)
    throw bad_toast_value(pointer_, "has a wrong size");
  return value_;
}

}  // namespace pgpvac::row_export
