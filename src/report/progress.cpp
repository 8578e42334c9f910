#include "report/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/words.hpp"

namespace pgpvac::report {
namespace {

// One line of the display: the current phase, or the whole run.
struct Gauge {
  std::string label;
  std::uint64_t done = 0;
  std::uint64_t pages = 0;
  std::optional<double> pages_per_second;

  double share() const {
    return pages == 0 ? 0 : std::min(1.0, static_cast<double>(done) / static_cast<double>(pages));
  }
  std::string percent() const {
    return pages == 0 ? "" : fmt::format("{}%", static_cast<int>(100 * share()));
  }
  std::string rate() const {
    if (!pages_per_second) return "";
    return size_of_pages(static_cast<std::uint64_t>(*pages_per_second)) + "/s";
  }
  std::string time_left() const {
    if (!pages_per_second || done >= pages) return "";
    return duration(static_cast<double>(pages - done) / *pages_per_second) + " left";
  }
};

std::string plain_words(const Gauge& gauge) {
  std::string words = gauge.label;
  for (const std::string& part : {gauge.percent(), gauge.rate(), gauge.time_left()}) {
    if (!part.empty()) words += ", " + part;
  }
  return words;
}

std::string bar(double share, std::size_t cells, const Terminal& terminal) {
  const auto full = static_cast<std::size_t>(share * static_cast<double>(cells));
  std::string done;
  std::string left;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    if (cell < full) {
      done += terminal.unicode ? "█" : "#";
    } else {
      left += terminal.unicode ? "░" : ".";
    }
  }
  return terminal.paint(Tone::good, done) + terminal.paint(Tone::faint, left);
}

// As room shrinks, the bar goes first, then the rate and the time left.
std::string live_line(const Gauge& gauge, std::size_t room, const Terminal& terminal) {
  constexpr std::size_t kLabelColumns = 24;
  constexpr std::size_t kLeastCells = 8;
  constexpr std::size_t kColumnsForPercent = 8;
  constexpr std::size_t kColumnsForTimeLeft = 38;
  constexpr std::size_t kColumnsForRate = 54;
  std::string figures = room >= kColumnsForPercent ? fmt::format(" {:>4}", gauge.percent()) : "";
  if (room >= kColumnsForRate) figures += fmt::format(" {:>9}", gauge.rate());
  if (room >= kColumnsForTimeLeft) figures += fmt::format(" {:>16.16}", gauge.time_left());
  const std::size_t label_columns = std::min(kLabelColumns, room - figures.size());
  const std::size_t cells = room - figures.size() - label_columns;
  std::string line = terminal.shorten(gauge.label, label_columns);
  line.append(label_columns - terminal.width(line), ' ');
  if (cells > kLeastCells) line += ' ' + bar(gauge.share(), cells - 1, terminal);
  return line + figures;
}

std::string live_display(const std::string& title, const Gauge& phase, const Gauge& run,
                         const Terminal& terminal) {
  // The last column stays empty, because a line that wrapped could not be erased.
  constexpr std::size_t kMostColumns = 100;
  const std::size_t room = std::min<std::size_t>(terminal.columns, kMostColumns) - 1;
  // Each line overwrites the old one, and only then erases what is left of it, which avoids
  // flicker. ESC[K erases to the end of the line, ESC[J to the end of the screen, and ESC[2A moves
  // the cursor back up to the first line.
  return fmt::format("\r{}\033[K\n{}\033[K\n{}\033[J\033[2A\r",
                     terminal.paint(Tone::strong, terminal.shorten(title, room)),
                     live_line(phase, room, terminal), live_line(run, room, terminal));
}

}  // namespace

std::optional<double> Rate::pages_per_second(std::uint64_t done, double seconds) const {
  constexpr double kLeastSeconds = 0.25;
  if (done <= first_done_ || seconds - first_seconds_ < kLeastSeconds) return std::nullopt;
  return static_cast<double>(done - first_done_) / (seconds - first_seconds_);
}

std::string ProgressDisplay::update(const Progress& progress, double seconds,
                                    const Terminal& terminal) {
  if (!run_rate_ || progress.run_pages_done < last_.run_pages_done) {
    run_rate_.emplace(progress.run_pages_done, seconds);
  }
  if (!phase_rate_ || progress.table != last_.table || progress.phase != last_.phase ||
      progress.phase_pages_done < last_.phase_pages_done) {
    phase_rate_.emplace(progress.phase_pages_done, seconds);
  }
  last_ = progress;
  if (seconds < due_seconds_) return "";

  const std::string title = fmt::format("{} ({} of {} done)", printable(progress.table),
                                        grouped(progress.tables_done), grouped(progress.tables));
  const Gauge phase{printable(progress.phase), progress.phase_pages_done, progress.phase_pages,
                    phase_rate_->pages_per_second(progress.phase_pages_done, seconds)};
  const Gauge run{"whole run, " + duration(seconds), progress.run_pages_done, progress.run_pages,
                  run_rate_->pages_per_second(progress.run_pages_done, seconds)};
  if (terminal.redraws) return live_display(title, phase, run, terminal);
  // Lines come less often as the run goes on, so that hours of work do not flood a log.
  due_seconds_ = seconds + std::clamp(seconds / 10, 1.0, 60.0);
  return fmt::format("pgpvac-offline: progress: {}: {}; {}\n", title, plain_words(phase),
                     plain_words(run));
}

}  // namespace pgpvac::report
