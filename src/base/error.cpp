#include "base/error.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <new>
#include <system_error>
#include <utility>

namespace pgpvac {
namespace {

const char* next_step_for(int error_number) {
  switch (error_number) {
    case EACCES:
    case EPERM:
      return "Run as root or as the data directory's owner, and make sure that the owner may use "
             "this path.";
    case EROFS:
      return "Mount it writable. --check, and --dry-run with --salvage, work on a read-only mount.";
    case ENOSPC:
    case EDQUOT:
      return "Free some space there, without deleting files in pg_wal, and run again.";
    case ENOMEM:
      return "Raise the limit on memory (ulimit -v), or lower --memory or --jobs, and run again.";
    case EMFILE:
      return "Raise the limit on open files (ulimit -n), and run again.";
    case EFBIG:
      return "Raise the limit on the size of files (ulimit -f), and run again.";
    case ENOENT:
    case ENOTDIR:
      return "Check the path, and that every tablespace and the WAL volume are mounted.";
    case EIO:
      return "Check the storage and the kernel's log before running again.";
    default:
      return "Remove the cause and run again.";
  }
}

}  // namespace

Error::Error(std::string cause, std::string place, std::string next_step, int error_number)
    : std::runtime_error(place.empty() ? cause : cause + " (" + place + ")"),
      failure_{std::move(cause), std::move(place), std::move(next_step)},
      error_number_(error_number) {}

Error system_error(std::string_view action, std::string_view place, int error_number) {
  return {fmt::format("could not {}: {}", action, std::generic_category().message(error_number)),
          std::string(place), next_step_for(error_number), error_number};
}

int error_number_of(const std::exception& error) {
  if (const auto* known = dynamic_cast<const Error*>(&error)) return known->error_number();
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? ENOMEM : 0;
}

bool is_resource_error(int error_number) {
  return error_number == ENOMEM || error_number == EAGAIN || error_number == EMFILE ||
         error_number == ENFILE || error_number == EFBIG;
}

Failure describe(const std::exception& error) {
  if (const auto* known = dynamic_cast<const Error*>(&error)) return known->failure();
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return {"out of memory", "", next_step_for(ENOMEM)};
  }
  return {error.what(), "", "Run --check. If it finds nothing, please report this as a bug."};
}

}  // namespace pgpvac
