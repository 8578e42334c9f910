#include "datadir/interlock.hpp"

#include <fmt/core.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace pgpvac::datadir {

std::optional<AbandonedSegment> require_segment_unused(int id, const std::string& root) {
  struct stat directory {};
  if (::stat(root.c_str(), &directory) != 0) throw system_error("examine", root, errno);
  shmid_ds status{};
  if (::shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz < sizeof(InterlockHeader))
    return std::nullopt;
  const void* address = ::shmat(id, nullptr, SHM_RDONLY);
  if (reinterpret_cast<std::intptr_t>(address) == -1) {
    if (errno == EINVAL || errno == EIDRM) return std::nullopt;  // it has gone meanwhile
    throw system_error("attach a System V shared memory segment", "", errno);
  }
  const auto header = load<InterlockHeader>(static_cast<const std::byte*>(address));
  ::shmdt(address);
  if (header.magic != InterlockHeader::kMagic || header.device != directory.st_dev ||
      header.inode != directory.st_ino) {
    return std::nullopt;
  }
  if (status.shm_nattch == 0) return AbandonedSegment{header.creator_pid, status.shm_ctime};
  throw Error(
      "processes of an earlier server are still running on this data directory", root,
      fmt::format("End the processes attached to shared memory segment {}, and run again.", id));
}

}  // namespace pgpvac::datadir
