// A flag's value, checked. Each reader throws an Error that names the flag and what it takes.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "pgpvac/options.hpp"

namespace pgpvac::cli {

class Value {
 public:
  Value(std::string_view flag, std::string_view text) : flag_(flag), text_(text) {}

  // A name or a path.
  std::string text() const;
  std::uint32_t whole(std::uint32_t least, std::uint32_t most) const;
  double fraction() const;
  std::uint64_t memory_bytes() const;
  double delay_ms() const;
  std::chrono::milliseconds time_limit() const;
  IndexCleanup index_cleanup() const;

 private:
  [[noreturn]] void reject(std::string_view wanted) const;

  std::string_view flag_;
  std::string_view text_;
};

}  // namespace pgpvac::cli
