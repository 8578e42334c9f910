#include "commit/wal.hpp"

#include <algorithm>
#include <utility>

#include "commit/sync_lock.hpp"
#include "format/wal_record.hpp"

namespace pgpvac::commit {

Wal::Wal(const WalFolder& folder, Disk& disk, const Policy& policy, WalTail tail, Lsn durable)
    : folder_(folder),
      disk_(disk),
      policy_(policy),
      start_(tail.end),
      first_segment_(folder.layout().segment_of(tail.last_record)) {
  state_->end = tail.end;
  state_->last_record = tail.last_record;
  state_->durable = durable;
  state_->segments_end = first_segment_ + 1;
}

std::uint64_t Wal::reserve_bytes(const WalLayout& layout, unsigned workers) {
  return align_up(layout.segment_bytes() + (std::uint64_t{workers + 2} << 20),
                  layout.segment_bytes());
}

Wal::Reservation Wal::reserve(unsigned writer, std::size_t bytes, std::size_t last_bytes,
                              bool with_filler) {
  const WalLayout& layout = folder_.layout();
  const std::scoped_lock lock(state_->reserving);
  Reservation reserved{.start = state_->end, .previous_record = state_->last_record};
  const Lsn last = layout.advance(reserved.start, bytes - last_bytes);
  const Lsn end = layout.advance(last, last_bytes);
  const std::size_t filler = with_filler ? WalEncoder::filler_length(layout, end) : 0;
  reserved.end = layout.advance(end, filler);
  state_->last_record = filler != 0 ? end : layout.skip_header(last);
  state_->slots[writer].writing_from = reserved.start;
  state_->end = reserved.end;
  return reserved;
}

const std::string& Wal::path_of(std::uint64_t segment) {
  if (segment != named_segment_) named_path_ = folder_.segment_path(segment);
  named_segment_ = segment;
  return named_path_;
}

void Wal::write(unsigned writer, Lsn start, std::span<const Bytes> pieces) {
  const WalLayout& layout = folder_.layout();
  pieces_in_segment_.clear();
  Lsn end = start;
  for (Bytes rest : pieces) {
    while (!rest.empty()) {
      const Lsn segment_end = layout.start_of(layout.segment_of(start) + 1);
      const std::size_t count = std::min(rest.size(), segment_end - end);
      pieces_in_segment_.push_back(rest.first(count));
      rest = rest.subspan(count);
      end = end + count;
      if (end == segment_end) write_in_segment(std::exchange(start, end));
    }
  }
  if (end != start) write_in_segment(start);
  state_->slots[writer].writing_from = Lsn{};
  state_->written.notify_all();
}

void Wal::write_in_segment(Lsn start) {
  const std::uint64_t segment = folder_.layout().segment_of(start);
  if (segment >= state_->segments_end) provide_segment(segment);
  disk_.write_pieces(path_of(segment), start - folder_.layout().start_of(segment),
                     pieces_in_segment_);
  pieces_in_segment_.clear();
}

void Wal::append_alone(const WalRecordSpec& record) {
  const std::size_t bytes = align_up(record_length(record, {}), kMaxAlign);
  const Reservation reserved = reserve(policy_.workers, bytes, bytes, false);
  WalEncoder encoder(folder_.layout());
  encoder.start(reserved.start, reserved.previous_record, bytes);
  encoder.append(record, {});
  encoder.append_zeros();
  write(policy_.workers, reserved.start, encoder.pieces());
}

// Sees to it that the segments up to this one exist, and checks the free space at each.
void Wal::provide_segment(std::uint64_t segment) {
  const std::scoped_lock lock(state_->creating);
  for (std::uint64_t next = state_->segments_end; next <= segment; state_->segments_end = ++next) {
    // There must be room for this segment and then for a clean stop. A stop takes the reserve, and
    // also logs the map pages of the tables in progress, at most about 1/1024 of the WAL so far.
    const WalLayout& layout = folder_.layout();
    const std::uint64_t maps = (next - first_segment_) / 1024 * layout.segment_bytes();
    const std::uint64_t wanted =
        layout.segment_bytes() + reserve_bytes(layout, policy_.workers) + maps;
    const std::uint64_t available = filesystem_of(folder_.path()).available_bytes;
    if (available < wanted && available < folder_.space_to_append(layout.start_of(next), wanted))
      state_->short_of_space = true;
    if (folder_.has_segment(next)) continue;
    folder_.create_segment(disk_, next);
    state_->names_changed = true;
  }
}

// The LSN up to which the WAL is written without a gap. reserve() fills its slot before it moves
// the end, and this reads the end before the slots, so it cannot miss a reservation below that end.
Lsn Wal::written_end() const {
  Lsn end = state_->end;
  for (const Slot& slot : std::span(state_->slots).first(policy_.workers + 1)) {
    const Lsn from = slot.writing_from;
    if (from != Lsn{}) end = std::min(end, from);
  }
  return end;
}

void Wal::make_durable(Lsn lsn) {
  if (durable() >= lsn) return;
  state_->written.wait_until([&] { return written_end() >= lsn; });
  const SyncLock lock(state_->syncing);
  if (durable() < lsn) sync_written();
}

bool Wal::sync_if_idle() {
  const SyncLock lock(state_->syncing, std::try_to_lock);
  return lock.owns_lock() && sync_written();
}

// The caller holds the lock `syncing`.
bool Wal::sync_written() {
  const WalLayout& layout = folder_.layout();
  const Lsn end = written_end();
  if (end <= durable()) return false;
  const std::uint64_t first = layout.segment_of(durable());
  for (std::uint64_t segment = first; layout.start_of(segment) < end; ++segment)
    disk_.sync_one(path_of(segment));
  if (state_->names_changed.exchange(false)) disk_.sync_one(folder_.path());
  for (std::uint64_t segment = first; policy_.retention.archive && segment < layout.segment_of(end);
       ++segment) {
    folder_.mark_ready(disk_, segment);
  }
  state_->durable = end;
  return true;
}

}  // namespace pgpvac::commit
