// A table's out-of-line values, from whatever is left of its TOAST table. Unlike
// catalog::ToastIndex, workers build it together and share it, and it reads damaged pages too.
#pragma once

#include <atomic>

#include "format/varlena.hpp"
#include "storage/surviving_reader.hpp"
#include "workers/requests.hpp"
#include "workers/sync.hpp"

namespace pgpvac::row_export {

// Where each value's chunks are, in 20 bytes for each page that a value has chunks on. All that are
// forked after it was made share it.
class ChunkIndex {
 public:
  // Consecutive chunks of one value, at consecutive offsets of one page.
  struct Run {
    Oid value;
    std::uint32_t first_chunk;
    BlockNumber block;
    OffsetNumber offset;
    std::uint16_t chunks;
    std::uint16_t bytes;
    bool is_deleted;   // as far as the tuple's header tells
    bool is_doubtful;  // its page or its tuple is damaged
  };
  using OnDamage = std::function<void(const Damage&)>;

  explicit ChunkIndex(const storage::SurvivingFork& fork);

  const storage::SurvivingFork& fork() const { return fork_; }
  // Reads the TOAST table, together with the other workers that call this meanwhile. After a
  // request to stop, the index is incomplete.
  void complete(const workers::Requests& requests, const OnDamage& report);
  // In the order of their chunks.
  std::span<const Run> runs_of(Oid value) const;

 private:
  struct State {
    std::atomic<std::uint64_t> parts_claimed;
    std::atomic<std::uint64_t> parts_read;
    std::atomic<std::size_t> size;
    std::atomic<bool> is_sorted;
    workers::Event sorted;
  };

  void read(storage::SurvivingReader& reader, BlockRange blocks, const OnDamage& report);

  const storage::SurvivingFork& fork_;
  workers::Shared<State> state_;
  workers::SharedArray<Run> runs_;
};

// Reads one value after another, for one process.
class ToastReader {
 public:
  // `table` is the TOAST table's OID, or invalid if that is not known.
  ToastReader(const ChunkIndex& index, Oid table);

  // Turns to that value. Throws Damage unless each of its chunks is there exactly once.
  void open(const ToastPointer& pointer);
  // Whether some of its chunks come from a damaged page.
  bool is_doubtful() const;
  // Its next chunk, which is valid until the next call. Empty after the last.
  Bytes next_chunk();
  // All of it, expanded, and valid until the next call. Throws Damage.
  Bytes whole_value();

 private:
  // Takes the runs that `is_wanted`. Returns what is wrong with them, or nothing.
  template <typename IsWanted>
  std::string choose_runs(IsWanted is_wanted);

  const ChunkIndex& index_;
  Oid table_;
  storage::SurvivingReader reader_;
  ToastPointer pointer_{};
  std::vector<ChunkIndex::Run> runs_;
  std::size_t run_ = 0;
  std::uint16_t chunk_ = 0;  // within that run
  BlockNumber latest_block_ = kNoBlock;
  std::vector<std::byte> value_;
};

}  // namespace pgpvac::row_export
