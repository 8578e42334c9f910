#include "report/sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "report/words.hpp"

namespace pgpvac::report {
namespace {

constexpr std::size_t kGutter = 2;
constexpr std::size_t kLabelColumns = 12;
constexpr std::size_t kLeastNameColumns = 16;

std::vector<std::size_t> column_widths(const std::vector<Row>& rows, const Terminal& terminal) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths.at(i) = std::max(widths.at(i), terminal.width(row[i]));
    }
  }
  if (terminal.columns == 0) return widths;
  const auto beside_names = [&] {
    return std::accumulate(widths.begin() + 1, widths.end(), kGutter * widths.size());
  };
  const std::size_t least = std::min(widths[0], kLeastNameColumns);
  while (widths.size() > 1 && beside_names() + least > terminal.columns) widths.pop_back();
  widths[0] = std::min(widths[0], terminal.columns - std::min(terminal.columns, beside_names()));
  return widths;
}

}  // namespace

void Sheet::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

void Sheet::paragraph(std::string_view words, std::size_t indent, Tone tone) {
  text_.append(indent, ' ');
  wrap(printable(words), indent, tone);
}

void Sheet::fact(std::string_view label, std::string_view words) {
  text_.append(kGutter, ' ');
  text_ += terminal_.paint(Tone::strong, fmt::format("{:<{}}", label, kLabelColumns));
  wrap(printable(words), kGutter + kLabelColumns, Tone::plain);
}

void Sheet::command(std::string_view line, std::size_t indent) {
  text_.append(indent, ' ');
  text_ += terminal_.paint(Tone::strong, printable(line)) + '\n';
}

void Sheet::table(std::vector<Row> rows) {
  for (Row& row : rows) {
    for (std::string& cell : row) cell = printable(cell);
  }
  const std::vector<std::size_t> widths = column_widths(rows, terminal_);
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < std::min(row.size(), widths.size()); ++i) {
      const std::string cell = terminal_.shorten(row[i], widths[i]);
      const std::string padding(widths[i] - terminal_.width(cell), ' ');
      line.append(kGutter, ' ').append(i == 0 ? cell + padding : padding + cell);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text_ += terminal_.paint(&row == &rows.front() ? Tone::faint : Tone::plain, line) + '\n';
  }
}

void Sheet::more(std::size_t hidden, std::string_view noun, std::size_t indent) {
  if (hidden == 0) return;
  paragraph(fmt::format("and {}; -v lists them", counted(hidden, fmt::format("more {}", noun))),
            indent, Tone::faint);
}

// The cursor stands at column `indent`. A word longer than a line is left to the terminal.
void Sheet::wrap(std::string_view words, std::size_t indent, Tone tone) {
  while (true) {
    std::size_t end = words.size();
    while (terminal_.columns != 0 &&
           indent + terminal_.width(words.substr(0, end)) > terminal_.columns) {
      const std::size_t space = words.substr(0, end).rfind(' ');
      if (space == std::string_view::npos) break;
      end = space;
    }
    text_ += terminal_.paint(tone, words.substr(0, end)) + '\n';
    if (end == words.size()) return;
    words.remove_prefix(end + 1);
    text_.append(indent, ' ');
  }
}

}  // namespace pgpvac::report
