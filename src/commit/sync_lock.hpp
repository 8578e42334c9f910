// The lock for code that syncs files on behalf of all workers.
//
// After a failed fsync(2), Linux may drop the dirty pages and report success to the next caller. A
// second worker must therefore never repeat a sync that has failed. So when an exception leaves the
// scope, this lock stays held. The other workers wait for it until the pool ends them, which it
// does as soon as one worker fails.
#pragma once

#include <exception>
#include <mutex>

#include "workers/sync.hpp"

namespace pgpvac::commit {

class SyncLock {
 public:
  explicit SyncLock(workers::Mutex& mutex) : lock_(mutex) {}
  SyncLock(workers::Mutex& mutex, std::try_to_lock_t tag) : lock_(mutex, tag) {}
  SyncLock(const SyncLock&) = delete;
  SyncLock& operator=(const SyncLock&) = delete;
  ~SyncLock() {
    if (std::uncaught_exceptions() > exceptions_at_start_) lock_.release();
  }

  bool owns_lock() const { return lock_.owns_lock(); }

 private:
  std::unique_lock<workers::Mutex> lock_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

}  // namespace pgpvac::commit
