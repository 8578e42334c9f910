#include "modes/export/witnesses.hpp"

#include <utility>

#include "format/commit_log.hpp"
#include "modes/export/file_shape.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::uint32_t kBlocksPerPart = 4096;
constexpr auto kSaysCommitted = static_cast<unsigned>(XidStatus::committed);
constexpr auto kSaysAborted = static_cast<unsigned>(XidStatus::aborted);

}  // namespace

Witnesses::Word Witnesses::on(Xid xid) {
  if (!state_->finished && !runtime_.requests.stopping()) {
    // The leader asks while it reads the catalogs.
    if (workers::is_worker()) {
      search();
    } else {
      workers::run_pool(runtime_.allowance.jobs(), [this](unsigned) { search(); });
    }
  }
  const std::uint32_t place = state_->places[kCommitLog.page_of(xid.value)];
  if (place == 0) return {};
  const Testimony& testimony = testimonies_[place - 1];
  const XidStatusBits where(xid);
  const unsigned bits = testimony.bits[where.byte] >> where.shift;
  return {(bits & kSaysCommitted) != 0, (bits & kSaysAborted) != 0, testimony.any_committed};
}

// After a request to stop, the parts are still counted through, so that nobody waits for ever.
void Witnesses::search() {
  const std::vector<storage::SurvivingFork> forks = files_();
  std::uint64_t parts = 0;
  std::uint64_t claimed = state_->parts_claimed++;
  for (const storage::SurvivingFork& fork : forks) {
    for (BlockRange rest = fork.blocks; !rest.empty();) {
      const BlockRange blocks{rest.first, rest.first + std::min(rest.size(), kBlocksPerPart)};
      rest.first = blocks.end;
      if (parts++ != claimed) continue;
      if (!runtime_.requests.poll()) read(fork, blocks);
      ++state_->parts_read;
      state_->progressed.notify_all();
      claimed = state_->parts_claimed++;
    }
  }
  state_->progressed.wait_until([&] { return state_->parts_read >= parts; });
  state_->finished = true;
}

void Witnesses::read(const storage::SurvivingFork& fork, BlockRange blocks) {
  if (shape_of(fork).is_index) return;
  storage::SurvivingReader reader(fork);
  TupleHeader previous;
  for (BlockNumber block = blocks.first; block < blocks.end; ++block) {
    const storage::SurvivingPage& read = reader.read(block, blocks.end);
    // Damaged bytes are no witness.
    if (read.state != storage::SurvivingPage::State::sound) continue;
    read.for_each_tuple([&](OffsetNumber, const HeapTuple& tuple) {
      if (std::exchange(previous, tuple.header()) != tuple.header()) hear(previous);
    });
  }
}

// A frozen xmin may be from before a wraparound. An xmax that only locks is marked as invalid even
// if it has committed, and the xmax of a tuple that never came to life gets no hint that counts.
void Witnesses::hear(TupleHeader header) {
  using namespace infomask;
  if (header.has(kMoved)) return;
  if (header.has(kXminFrozen) && !header.xmin_frozen()) {
    note(header.xmin, header.has(kXminCommitted));
    if (header.has(kXminInvalid)) return;
  }
  if (header.has(kXmaxCommitted | kXmaxInvalid) && !header.has(kXmaxIsMulti) &&
      !header.xmax_only_locks())
    note(header.xmax, !header.has(kXmaxInvalid));
}

void Witnesses::note(Xid xid, bool committed) {
  if (!xid.normal()) return;
  const mvcc::Logged logged = log_(xid);
  if (logged == mvcc::Logged::committed || logged == mvcc::Logged::aborted) return;
  std::atomic<std::uint32_t>& place = state_->places[kCommitLog.page_of(xid.value)];
  if (place == 0) {
    const std::scoped_lock lock(state_->mutex);
    if (place == 0 && state_->pages_used < kMostPages) place = ++state_->pages_used;
    if (place == 0) return;
  }
  Testimony& testimony = testimonies_[place - 1];
  const XidStatusBits where(xid);
  testimony.bits[where.byte] |=
      static_cast<std::uint8_t>((committed ? kSaysCommitted : kSaysAborted) << where.shift);
  if (committed && !testimony.any_committed) testimony.any_committed = true;
}

}  // namespace pgpvac::row_export
