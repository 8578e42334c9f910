#include "datadir/start_barrier.hpp"

#include <fcntl.h>

#include <utility>

#include "datadir/file_traces.hpp"
#include "datadir/lock_file.hpp"

namespace pgpvac::datadir {

StartBarrier::StartBarrier(std::string root)
    : root_(std::move(root)),
      leased_(File::open_if_exists(root_ + "/postmaster.opts", O_RDONLY | O_NONBLOCK)) {
  if (leased_) delay_writers(*leased_);
}

bool StartBarrier::has_server_come() const {
  // A lease that a writer waits for reads as none. It is read before the lock file, because a
  // server writes that first: so a writer that is seen here without a lock file is no server.
  const bool is_broken = leased_ && ::fcntl(leased_->descriptor(), F_GETLEASE) == F_UNLCK;
  const auto lock = LockFile::load(root_);
  if (lock && lock->is_from_server()) return true;
  if (leased_ && is_broken) {
    ::fcntl(leased_->descriptor(), F_SETLEASE, F_UNLCK);
    delay_writers(*leased_);  // denied for as long as the writer has the file open
  }
  return false;
}

}  // namespace pgpvac::datadir
