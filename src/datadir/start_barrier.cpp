#include "datadir/start_barrier.hpp"

#include <fcntl.h>

#include "datadir/file_traces.hpp"

namespace pgpvac::datadir {

StartBarrier::StartBarrier(const std::string& root)
    : leased_(File::open_if_exists(root + "/postmaster.opts", O_RDONLY | O_NONBLOCK)) {
  if (leased_ && delay_writers(*leased_) != 0) leased_.reset();
}

// A lease that is being broken reads as what it is to become.
bool StartBarrier::is_reached() const {
  return leased_ && ::fcntl(leased_->descriptor(), F_GETLEASE) == F_UNLCK;
}

}  // namespace pgpvac::datadir
