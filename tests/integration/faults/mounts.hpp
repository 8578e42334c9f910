// Mounts of this program's own, which no other sees and which go with it.
#pragma once

#include <sched.h>
#include <sys/mount.h>

#include "support/skip.hpp"

namespace pgpvac::test {

inline bool may_mount() {
  static const bool kMay = ::unshare(CLONE_NEWNS) == 0 &&
                           ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
  return kMay;
}

}  // namespace pgpvac::test
