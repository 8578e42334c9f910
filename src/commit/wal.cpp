#include "commit/wal.hpp"

#include <algorithm>

#include "format/wal_record.hpp"

namespace pgpvac::commit {

Wal::Wal(const WalFolder& folder, Disk& disk, const Policy& policy, WalTail tail, Lsn durable)
    : folder_(folder),
      disk_(disk),
      policy_(policy),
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

void Wal::write(unsigned writer, Lsn start, Bytes bytes) {
  const WalLayout& layout = folder_.layout();
  while (!bytes.empty()) {
    const std::uint64_t segment = layout.segment_of(start);
    if (segment >= state_->segments_end) provide_segment(segment);
    const Bytes part = bytes.first(std::min(bytes.size(), layout.start_of(segment + 1) - start));
    disk_.write_at(path_of(segment), start - layout.start_of(segment), part);
    start = start + part.size();
    bytes = bytes.subspan(part.size());
  }
  state_->slots[writer].writing_from = Lsn{};
  state_->written.notify_all();
}

void Wal::provide_segment(std::uint64_t segment) {
  const std::scoped_lock lock(state_->creating);
  for (std::uint64_t next = state_->segments_end; next <= segment; state_->segments_end = ++next) {
    // This one is needed now. A stop needs the reserve, and the maps of all pages done so far.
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

// The end is read first: a reservation shows in its slot before it moves the end.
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
  state_->syncing.lock();
  if (durable() >= lsn) return state_->syncing.unlock();
  sync_and_unlock();
}

void Wal::sync_if_idle() {
  if (state_->syncing.try_lock()) sync_and_unlock();
}

// A failed sync keeps the lock, so that no other worker tries again and is told of success.
void Wal::sync_and_unlock() {
  const WalLayout& layout = folder_.layout();
  const Lsn end = written_end();
  if (end > durable()) {
    const std::uint64_t first = layout.segment_of(durable());
    for (std::uint64_t segment = first; layout.start_of(segment) < end; ++segment)
      disk_.sync_one(path_of(segment));
    if (state_->names_changed.exchange(false)) disk_.sync_one(folder_.path());
    for (std::uint64_t segment = first;
         policy_.retention.archive && segment < layout.segment_of(end); ++segment) {
      folder_.mark_ready(disk_, segment);
    }
    state_->durable = end;
  }
  state_->syncing.unlock();
}

}  // namespace pgpvac::commit
