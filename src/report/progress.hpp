// Progress as text: a live display where the cursor can move, and periodic lines elsewhere.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pgpvac/pgpvac.hpp"
#include "report/terminal.hpp"

namespace pgpvac::report {

// Erases from the cursor to the end of the screen. The live display leaves the cursor at its own
// start, so any process can erase it with this, without knowing whether it is shown.
inline constexpr std::string_view kWipeDisplay = "\r\033[J";

// The speed of a counter since it was first seen.
class Rate {
 public:
  Rate(std::uint64_t done, double seconds) : first_done_(done), first_seconds_(seconds) {}

  // Nothing until the counter has moved and enough time has passed to measure it.
  std::optional<double> pages_per_second(std::uint64_t done, double seconds) const;

 private:
  std::uint64_t first_done_;
  double first_seconds_;
};

class ProgressDisplay {
 public:
  // What to print now, `seconds` into the run. It is empty if no output is due, as in the first
  // half second.
  std::string update(const Progress& progress, double seconds, const Terminal& terminal);

 private:
  static constexpr double kQuietSeconds = 0.5;

  Progress last_;
  std::optional<Rate> phase_rate_;
  std::optional<Rate> run_rate_;
  double due_seconds_ = kQuietSeconds;
};

}  // namespace pgpvac::report
