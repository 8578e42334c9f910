#include "commit/new_files.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "format/transaction_records.hpp"

namespace pgpvac::commit {

RelFileLocator FileNumbers::beside(RelFileLocator old) {
  constexpr Oid kFirstAssigned{16384};  // FirstNormalObjectId, transam.h
  RelFileLocator place = old;
  do {
    place.file_number = std::max(next_, kFirstAssigned);
    next_ = {place.file_number.value + 1};
  } while (files_.exists(place));
  return place;
}

// The record of a creation also tells the WAL summarizer that the whole fork is new, so that an
// incremental backup does not take it for an older file with the same number.
void create_files(Session& session, const FileNumbers& numbers, std::span<const Target> forks) {
  Batcher batcher(session, session.policy().workers);
  std::vector<NewFork> created;
  batcher.without_checkpoint([&] {
    session.next_checkpoint().next_oid = numbers.next_oid();
    batcher.log(next_oid_record(numbers.next_oid()));
    for (const Target& fork : forks) {
      created.push_back({fork.relation, fork.fork});
      if (fork.logged) batcher.log(create_fork_record(created.back()));
    }
  });
  // Before its replay, the server removes the other forks beside each init fork that it finds.
  // After it, it copies each init fork to a main fork, and does not start if that exists. So an
  // init fork that replay would create must be durable before its main fork is there.
  const auto others = std::partition(created.begin(), created.end(),
                                     [](const NewFork& fork) { return fork.fork == Fork::init; });
  session.storage_manager().create({created.begin(), others});
  session.storage_manager().create({others, created.end()});
}

NewForkWriter::NewForkWriter(Batcher& batcher, const Policy& policy, Target target,
                             const workers::Pacer& pacer)
    : batcher_(batcher), target_(target), pacer_(pacer) {
  target_.logged = target.logged && policy.logs_new_files;
  target_.is_new_file = true;
}

void NewForkWriter::commit_draft(BlockNumber block) {
  batcher_.commit_draft(target_, block, record_);
  pacer_.charge_writes(1);
}

bool can_punch_holes(const std::string& folder) {
  try {
    File::temporary(folder).punch(0, kPageSize);
    return true;
  } catch (const Error& error) {
    if (error.error_number() != EOPNOTSUPP) throw;
    return false;
  }
}

}  // namespace pgpvac::commit
