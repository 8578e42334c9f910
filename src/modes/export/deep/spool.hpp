// Bytes that are set aside in a nameless file, because there may be more than memory holds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/mapping.hpp"

namespace pgpvac::row_export::deep {

// First add everything, then call finish(), and then read. A failed write is an Error.
class Spool {
 public:
  explicit Spool(const std::string& folder) : file_(File::temporary(folder)) {}

  // Returns where the bytes lie.
  std::uint64_t add(Bytes bytes) {
    constexpr std::size_t kBufferBytes = std::size_t{1} << 20;
    if (buffer_.size() >= kBufferBytes) flush();
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    return written_ + buffer_.size() - bytes.size();
  }

  void finish() {
    flush();
    if (written_ != 0) mapping_ = Mapping::read_only(file_, 0, written_);
  }

  Bytes at(std::uint64_t position, std::size_t size) const {
    return mapping_ ? Bytes(mapping_->bytes()).subspan(position, size) : Bytes();
  }

 private:
  void flush() {
    file_.write(written_, buffer_);
    written_ += buffer_.size();
    buffer_.clear();
  }

  File file_;
  std::uint64_t written_ = 0;
  std::vector<std::byte> buffer_;
  std::optional<Mapping> mapping_;
};

}  // namespace pgpvac::row_export::deep
