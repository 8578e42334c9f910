// Writing where there may be no offsets: to a terminal, a pipe, or the end of a file.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>

namespace pgpvac {

// With one system call, unless the kernel takes only a part. Returns the errno, or zero.
inline int write_to_stream(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor, text.data(), text.size());
    if (count == 0) return ENOSPC;
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) text.remove_prefix(count);
  }
  return 0;
}

}  // namespace pgpvac
