// Progress as text: a live display where the cursor can move, and periodic lines elsewhere.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pgpvac/pgpvac.hpp"
#include "report/terminal.hpp"

namespace pgpvac::report {

// The live display leaves the cursor at its own start. So this wipes it, from any process and
// whether or not it is shown.
inline constexpr std::string_view kWipeDisplay = "\r\033[J";

// The speed of a counter since it was first seen.
class Pace {
 public:
  Pace(std::uint64_t done, double seconds) : first_done_(done), first_seconds_(seconds) {}

  // Nothing until there is enough to go by.
  std::optional<double> pages_per_second(std::uint64_t done, double seconds) const;

 private:
  std::uint64_t first_done_;
  double first_seconds_;
};

class ProgressDisplay {
 public:
  // What to print now, `seconds` into the run. Mostly nothing, and always so in a short run.
  std::string update(const Progress& progress, double seconds, const Terminal& terminal);

 private:
  static constexpr double kQuietSeconds = 0.5;

  Progress last_;
  std::optional<Pace> phase_pace_;
  std::optional<Pace> run_pace_;
  double due_seconds_ = kQuietSeconds;
};

}  // namespace pgpvac::report
