#include "datadir/start_barrier.hpp"

#include <fcntl.h>

#include <utility>

#include "datadir/file_status.hpp"
#include "datadir/lock_file.hpp"

namespace pgpvac::datadir {

StartBarrier::StartBarrier(std::string root)
    : root_(std::move(root)),
      leased_(File::open_if_exists(root_ + "/postmaster.opts", O_RDONLY | O_NONBLOCK)) {
  if (leased_) take_read_lease(*leased_);
}

bool StartBarrier::has_server_come() const {
  // F_GETLEASE gives F_UNLCK while a writer waits for the lease. A server writes its lock file
  // before it opens postmaster.opts. So the lease is read first: if a writer was waiting then, and
  // there is still no server's lock file afterwards, that writer is not a server.
  const bool is_broken = leased_ && ::fcntl(leased_->descriptor(), F_GETLEASE) == F_UNLCK;
  const auto lock = LockFile::load(root_);
  if (lock && lock->is_from_server()) return true;
  if (leased_ && is_broken) {
    ::fcntl(leased_->descriptor(), F_SETLEASE, F_UNLCK);
    take_read_lease(*leased_);  // denied for as long as the writer has the file open
  }
  return false;
}

}  // namespace pgpvac::datadir
