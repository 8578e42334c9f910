#include "bench/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <cstdlib>

#include "support/server/require.hpp"

namespace pgpvac::bench {
namespace {

struct Series {
  const char* name;
  const char* colour;
};
constexpr std::array<Series, 2> kSeries{{{"with WAL", "#1f5c99"}, {"--no-wal", "#e69f00"}}};

constexpr double kLabelWidth = 120;
constexpr double kPlotWidth = 270;
constexpr double kPanelWidth = kLabelWidth + kPlotWidth + 50;
constexpr double kPlotTop = 84;
constexpr double kBarHeight = 12;
constexpr double kRowHeight = 34;

std::string text(double x, double y, std::string words, std::string_view attributes = "") {
  boost::replace_all(words, "&", "&amp;");
  boost::replace_all(words, "<", "&lt;");
  return fmt::format("<text x='{:.0f}' y='{:.0f}' {}>{}</text>\n", x, y, attributes, words);
}

std::string box(double x, double y, double width, double height, std::string_view colour) {
  return fmt::format("<rect x='{:.1f}' y='{:.0f}' width='{:.1f}' height='{:.0f}' fill='{}'/>\n", x,
                     y, width, height, colour);
}

double speed_up(const Row& row, std::size_t series) {
  const std::string& cell = row.at(row.size() - kSeries.size() + series);
  const double value = std::strtod(cell.c_str(), nullptr);
  test::require(std::isfinite(value) && value > 0, "\"" + cell + "\" is not a speed-up");
  return value;
}

// All panels share the scale, on which `largest` fills the plot.
std::string panel(const Table& table, double left, double largest) {
  const double zero = left + kLabelWidth;
  const double scale = kPlotWidth / largest;
  const double height = kRowHeight * static_cast<double>(table.rows.size());
  std::string svg = text(zero, kPlotTop - 12, table.title, "font-weight='bold'");
  double y = kPlotTop + 5;
  for (const Row& row : table.rows) {
    svg += text(zero - 8, y + kBarHeight + 4, row.front(), "text-anchor='end'");
    for (std::size_t series = 0; series < kSeries.size(); ++series) {
      const double value = speed_up(row, series);
      const double top = y + kBarHeight * static_cast<double>(series);
      svg += box(zero, top, value * scale, kBarHeight - 1, kSeries[series].colour);
      svg += text(zero + std::max(value, 1.0) * scale + 4, top + 10, fmt::format("{:.1f}x", value),
                  "font-size='11'");
    }
    y += kRowHeight;
  }
  return svg + box(zero + scale, kPlotTop, 1, height, "#222") +
         text(zero + scale, kPlotTop + height + 14, "1x: the server", "text-anchor='middle'");
}

}  // namespace

std::string speed_up_svg(const std::vector<Table>& tables) {
  std::vector<Table> panels;
  double largest = 1;
  std::size_t rows = 0;
  for (const Table& table : tables) {
    if (!table.title.starts_with(kChartedTitle)) continue;
    panels.push_back(table);
    rows = std::max(rows, table.rows.size());
    for (const Row& row : table.rows)
      largest = std::max({largest, speed_up(row, 0), speed_up(row, 1)});
  }
  test::require(!panels.empty(), "there is nothing to chart: run the suite \"vacuum\" first");

  const double width = kPanelWidth * static_cast<double>(panels.size());
  const double height = kPlotTop + kRowHeight * static_cast<double>(rows) + 28;
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' fill='#222'>\n",
      width, height);
  svg += box(0, 0, width, height, "#fff");
  svg += text(16, 24, "Speed-up over the server's VACUUM", "font-size='15' font-weight='bold'");
  double left = 16;
  for (const Series& series : kSeries) {
    svg += box(left, 36, kBarHeight, kBarHeight, series.colour) + text(left + 18, 46, series.name);
    left += 100;
  }
  left = 0;
  for (const Table& table : panels) {
    svg += panel(table, left, largest);
    left += kPanelWidth;
  }
  return svg + "</svg>\n";
}

}  // namespace pgpvac::bench
