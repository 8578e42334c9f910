#include "commit/wal_durability.hpp"

#include <cassert>

namespace pgpvac::commit {

WalDurability::WalDurability(const Policy& policy, Wal& wal, Disk& disk)
    : Durability(Traits{}),
      wal_(wal),
      disk_(disk),
      images_(policy.compress),
      encoder_(wal.folder().layout()) {}

Ticket WalDurability::submit(unsigned slot, Batch& batch) {
  if (batch.records.empty()) return {};
  const BatchImages::Lengths lengths = images_.build(batch);
  const Wal::Reservation reserved = wal_.reserve(slot, lengths.total, lengths.last_record, true);
  encoder_.start(reserved.start, reserved.previous_record, lengths.total);
  std::span<const Image> images = images_.images();
  for (const Batch::Record& record : batch.records) {
    encoder_.append(record.spec, images.first(record.page_count));
    images = images.subspan(record.page_count);
    // As in the server, a page's LSN is the end of its record, and a new page stays all zeros.
    for (Page& page : std::span(batch.pages).subspan(record.first_page, record.page_count)) {
      if (!page.view().is_new()) page.set_lsn(reserved.start + encoder_.bytes().size());
    }
  }
  encoder_.append_filler();
  assert(reserved.start + encoder_.bytes().size() == reserved.end);
  wal_.write(slot, reserved.start, encoder_.bytes());
  return {reserved.end.value};
}

void WalDurability::hasten(Ticket ticket) {
  if (ticket != Ticket{}) wal_.sync_if_idle();
}

}  // namespace pgpvac::commit
