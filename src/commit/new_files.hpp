// Making the files of a relation that no catalog names yet, and filling them.
#pragma once

#include "commit/batcher.hpp"
#include "workers/pacer.hpp"

namespace pgpvac::commit {

// Hands out file numbers from the cluster's OID counter, as GetNewRelFileNumber() does.
class FileNumbers {
 public:
  explicit FileNumbers(Session& session)
      : files_(session.directory(), session.own_disk()),
        next_(session.next_checkpoint().next_oid) {}

  // A place in the same folder that no file has. Nothing is written.
  RelFileLocator beside(RelFileLocator old);
  Oid next_oid() const { return next_; }

 private:
  StorageManager files_;
  Oid next_;
};

// For the leader, while no worker runs. Logs the counter and the forks, and makes their first
// segments, durably. Of an unlogged relation, only the init fork is logged.
void create_files(Session& session, const FileNumbers& numbers, std::span<const Target> forks);

// One process's way to fill such a fork. Writes are charged to the pacer.
class NewForkWriter final : public storage::NewPages {
 public:
  NewForkWriter(Batcher& batcher, const Policy& policy, Target target, const workers::Pacer& pacer);

  Page& draft() override { return batcher_.draft(); }
  void commit_draft(BlockNumber block) override;

 private:
  Batcher& batcher_;
  Target target_;
  const WalRecordSpec record_ = new_file_image_record();
  const workers::Pacer& pacer_;
};

// Whether the folder's filesystem can give single blocks of a file back.
bool can_punch_holes(const std::string& folder);

}  // namespace pgpvac::commit
