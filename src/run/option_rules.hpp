// The rules for a run's options: the range of each number, and which options go together. They
// stand here once, under the names of the flags. The command line hands them to CLI11, and the
// library checks its Options against them with require_valid().
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "pgpvac/options.hpp"

namespace pgpvac::option_rules {

// The command line also refuses what is harmless but probably a mistake, such as --check with
// --freeze. The library accepts that, so that a program can use one Options for several modes.
enum class Binds { everyone, command_line };

// Sizes are in bytes, and times in milliseconds.
struct Range {
  std::string_view flag;
  double least;
  double most;
  std::string_view wanted;  // completes the sentence "Give FLAG ..."
  Binds least_binds = Binds::everyone;
  Binds most_binds = Binds::everyone;
};

// `flag` cannot be used with any of the `others`.
struct Exclusion {
  std::string_view flag;
  std::vector<std::string_view> others;
  std::string_view reason;
  std::string_view next_step;
  Binds binds;
};

// `flag` cannot be used without at least one of `any_of`.
struct Need {
  std::string_view flag;
  std::vector<std::string_view> any_of;
  std::string_view cause;
  std::string_view next_step;
  Binds binds;
};

// Throws std::out_of_range for a flag that takes no number.
const Range& range_of(std::string_view flag);
std::span<const Exclusion> exclusions();
std::span<const Need> needs();

// What the user is told of a value that a flag does not take.
Error invalid_value(std::string_view flag, std::string_view value, std::string_view wanted);

// What the user is told of the first exclusion or need that binds `caller` and is broken.
std::optional<Error> first_broken_rule(const std::function<bool(std::string_view flag)>& is_set,
                                       Binds caller);
// Throws that Error, for the rules that bind everyone.
void require_compatible(const Options& options);

}  // namespace pgpvac::option_rules

namespace pgpvac {

// Throws an Error for the first rule that binds everyone and that `options` break.
void require_valid(const Options& options);

}  // namespace pgpvac
