#include "base/limits.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pgpvac {
namespace {

rlimit limit_on(decltype(RLIMIT_NOFILE) resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0) throw system_error("read a limit", "", errno);
  return limit;
}

// Trying is the one way to heed every limit: ulimit -v counts both kinds of memory, ulimit -d only
// the private kind, and the kernel's rules on overcommitting come on top.
bool can_map(std::uint64_t shared_bytes, std::uint64_t private_bytes) {
  const auto map = [](std::uint64_t bytes, int kind) {
    return ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
  };
  void* shared = map(shared_bytes, MAP_SHARED);
  if (shared == MAP_FAILED) return false;
  void* own = map(private_bytes, MAP_PRIVATE);
  if (own != MAP_FAILED) ::munmap(own, private_bytes);
  ::munmap(shared, shared_bytes);
  return own != MAP_FAILED;
}

}  // namespace

// RLIMIT_NOFILE limits a descriptor's number, not how many are open. So this counts the free
// numbers below the limit.
unsigned spare_descriptors(unsigned enough) {
  const rlim_t limit = limit_on(RLIMIT_NOFILE).rlim_cur;
  unsigned spare = 0;
  for (rlim_t number = 0; number < limit && spare < enough; ++number) {
    if (::fcntl(static_cast<int>(number), F_GETFD) < 0) ++spare;
  }
  return spare;
}

bool raise_descriptor_limit(unsigned more) {
  rlimit limit = limit_on(RLIMIT_NOFILE);
  if (limit.rlim_cur >= limit.rlim_max) return false;
  limit.rlim_cur += std::min<rlim_t>(more, limit.rlim_max - limit.rlim_cur);
  return ::setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

std::uint64_t file_size_limit() {
  const rlim_t limit = limit_on(RLIMIT_FSIZE).rlim_cur;
  return limit == RLIM_INFINITY ? kNoFileSizeLimit : limit;
}

std::uint64_t affordable_memory(std::uint64_t wanted, std::uint64_t spare) {
  for (std::uint64_t bytes = wanted;; bytes = std::max(bytes / 2, kMinMemoryBytes)) {
    if (can_map(bytes, spare)) return bytes;
    if (bytes <= kMinMemoryBytes) break;
  }
  throw Error(
      fmt::format("too little memory: the run needs {} more to work in", human_bytes(spare)), "",
      "Raise the limit on memory (ulimit -v, ulimit -d), and run again.", ENOMEM);
}

}  // namespace pgpvac
