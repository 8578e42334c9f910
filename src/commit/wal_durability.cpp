#include "commit/wal_durability.hpp"

#include <cassert>

namespace pgpvac::commit {

WalDurability::WalDurability(const Policy& policy, Wal& wal, Disk& disk)
    : Durability(Traits{}),
      policy_(policy),
      wal_(wal),
      disk_(disk),
      encoder_(wal.folder().layout()) {}

Ticket WalDurability::submit(unsigned slot, Batch& batch) {
  if (batch.records.empty()) return {};
  const BatchImages::Lengths lengths = build_images(batch);
  const Wal::Reservation reserved = wal_.reserve(slot, lengths.total, lengths.last_record, true);
  encoder_.start(reserved.start, reserved.previous_record, lengths.total);
  std::array<Lsn, kBatchPages> lsns{};
  std::span<const Image> images = images_.images();
  for (const Batch::Record& record : batch.records) {
    encoder_.append(record.spec, images.first(record.page_count));
    images = images.subspan(record.page_count);
    std::fill_n(lsns.begin() + record.first_page, record.page_count, encoder_.end());
  }
  encoder_.append_filler();
  assert(encoder_.end() == reserved.end);
  wal_.write(slot, reserved.start, encoder_.pieces());

  // The WAL was written from the pages themselves, so they could not change until now. As in the
  // server, a page's LSN is the end of its record, and a new page stays all zeros.
  for (std::size_t i = 0; i < batch.places.size(); ++i) {
    if (lsns[i] != Lsn{} && !batch.pages[i].view().is_new()) batch.pages[i].set_lsn(lsns[i]);
  }
  return {reserved.end.value};
}

BatchImages::Lengths WalDurability::build_images(const Batch& batch) {
  if (policy_.compresses_only_if_waiting && !budget_.allows_compression())
    return images_.build(batch, Compression::none);
  const auto start = std::chrono::steady_clock::now();
  const BatchImages::Lengths lengths = images_.build(batch, policy_.compression);
  budget_.spend(std::chrono::steady_clock::now() - start);
  return lengths;
}

void WalDurability::wait(Ticket ticket) {
  if (is_complete(ticket)) return;
  const auto start = std::chrono::steady_clock::now();
  wal_.make_durable(Lsn{ticket.position});
  budget_.add_wait(std::chrono::steady_clock::now() - start);
}

void WalDurability::hasten(Ticket ticket) {
  if (ticket != Ticket{}) wal_.sync_if_idle();
}

}  // namespace pgpvac::commit
