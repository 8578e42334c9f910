// What a step says when it refuses its input.
#pragma once

#include "base/error.hpp"
#include "base/problem.hpp"

namespace pgpvac {

// As "hot_chain", or "hot_chain at 2" where it names an offset.
template <typename Step>
std::string damage_of(Step step) {
  try {
    step();
  } catch (const Damage& damage) {
    const std::optional<std::uint16_t> offset = damage.offset();
    return std::string(problem_kind(damage.code()).name) +
           (offset ? " at " + std::to_string(*offset) : "");
  }
  return "no damage";
}

template <typename Step>
std::string error_of(Step step) {
  try {
    step();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace pgpvac
