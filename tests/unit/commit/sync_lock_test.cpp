#include "commit/sync_lock.hpp"

#include <stdexcept>

#include "support/catch.hpp"

namespace pgpvac::commit {
namespace {

TEST_CASE("a sync lock is released at the end of its scope, but not by an exception") {
  workers::Mutex mutex{};
  const auto sync = [&](bool fails) {
    const SyncLock lock(mutex);
    if (fails) throw std::runtime_error("fsync failed");
  };
  const bool fails = GENERATE(false, true);
  if (fails) {
    CHECK_THROWS_AS(sync(true), std::runtime_error);
  } else {
    sync(false);
  }
  CHECK(SyncLock(mutex, std::try_to_lock).owns_lock() == !fails);
}

}  // namespace
}  // namespace pgpvac::commit
