// For a run with WAL that also changes unlogged relations.
//
// Their pages must stay out of the WAL, so their old bytes go into a journal instead. After a crash
// the next run applies the journal, which takes those relations back to the last checkpoint.
#pragma once

#include "commit/durability.hpp"
#include "commit/journaling_disk.hpp"

namespace pgpvac::commit {

class JournalDurability final : public Durability {
 public:
  // `logged` protects all other relations, and issues the tickets.
  JournalDurability(std::unique_ptr<Durability> logged, const datadir::DataDirectory& directory,
                    const Policy& policy, Disk& own_disk)
      : Durability(logged->traits()),
        logged_(std::move(logged)),
        journal_(logged_->disk(), directory.root(), own_disk, directory.path(kUnloggedJournalName),
                 JournalHeader{directory.control().system_identifier(), policy.run_id}) {}

  Ticket submit(unsigned slot, Batch& batch) override { return logged_->submit(slot, batch); }
  bool is_complete(Ticket ticket) const override { return logged_->is_complete(ticket); }
  void wait(Ticket ticket) override { logged_->wait(ticket); }
  void hasten(Ticket ticket) override { logged_->hasten(ticket); }

  Disk& disk() override { return logged_->disk(); }
  Disk* unlogged_journal() override { return &journal_; }

  void on_begin() override { journal_.begin(); }
  void on_checkpoint() override { journal_.clear(); }

  bool wants_checkpoint() const override { return journal_.journal_bytes() >= kMostJournalBytes; }
  bool could_lose_pages(bool /*files_are_dirty*/) const override {
    return journal_.journal_bytes() > 0;
  }
  std::uint64_t wal_bytes() const override { return logged_->wal_bytes(); }

 private:
  std::unique_ptr<Durability> logged_;
  JournalingDisk journal_;
};

}  // namespace pgpvac::commit
