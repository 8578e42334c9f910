// How long pages take, as far as a run has measured it. A run with a time limit plans by this.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

namespace pgpvac::workers {

// The seconds that all workers together take for one page.
struct Pace {
  double read = 0;
  double write = 0;

  double seconds_for(double reads, double writes) const { return reads * read + writes * write; }
  Pace at_least(Pace other) const {
    return {std::max(read, other.read), std::max(write, other.write)};
  }
};

// For what has not been measured: 200 MB a second, where a write takes WAL too.
inline constexpr Pace kModestPace{40e-6, 80e-6};

// What some workers have done, and the wall-clock time that it took them.
struct Effort {
  double reads = 0;
  double writes = 0;
  double seconds = 0;
  double seconds_writing = 0;  // a part of `seconds`

  void add(const Effort& other) {
    reads += other.reads;
    writes += other.writes;
    seconds += other.seconds;
    seconds_writing += other.seconds_writing;
  }

  // A write that goes to the page cache looks cheaper than it is, and there may have been none.
  // So it counts as three reads at least: one each for the WAL, the page, and building both.
  Pace pace() const {
    const double read = reads > 0 ? std::max(0.0, seconds - seconds_writing) / reads : 0;
    return {read, std::max(3 * read, writes > 0 ? seconds_writing / writes : 0)};
  }
};

// Work on a table that cannot be split between runs, and that this run had no time for.
struct Shortfall {
  enum class Step {
    index_pass,  // dead line pointers are freed only after a whole one
    rescan,      // reading the pages that the visibility map cannot mark
    unlinking,   // of an index's empty pages; the table is finished without it
    rewrite,
  };

  Step step = Step::index_pass;
  std::string table;           // with its database and schema
  bool exceeds_limit = false;  // not even a run that began with it would have had the time
  double seconds = 0;          // a cautious guess
};

}  // namespace pgpvac::workers
