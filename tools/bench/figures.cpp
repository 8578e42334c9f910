#include "bench/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fstream>

#include "base/file.hpp"
#include "support/server/require.hpp"

namespace pgpvac::bench {
namespace {

using boost::algorithm::join;
using test::require;

// Empty at a blank line or the end, either of which closes a table.
Row read_row(std::istream& in) {
  std::string line;
  std::getline(in, line);
  if (line.ends_with('\r')) line.pop_back();
  Row row;
  if (!line.empty()) boost::algorithm::split(row, line, [](char one) { return one == '\t'; });
  return row;
}

}  // namespace

std::string markdown(const Table& table) {
  std::string text = fmt::format("### {}\n\n| {} |\n|---|", table.title, join(table.header, " | "));
  for (std::size_t column = 1; column < table.header.size(); ++column) text += "--:|";
  for (const Row& row : table.rows) text += fmt::format("\n| {} |", join(row, " | "));
  return text + fmt::format("\n\n{}\n\n", table.origin);
}

std::vector<Table> load_tables(const std::string& file) {
  std::ifstream in(file);
  require(in.is_open() || !path_exists(file), "cannot read " + file);
  std::vector<Table> tables;
  while (in) {
    const Row caption = read_row(in);
    if (caption.empty()) continue;
    require(caption.size() == 2,
            fmt::format("{}: \"{}\" is not a title and an origin", file, caption[0]));
    Table table{.title = caption[0], .header = read_row(in), .origin = caption[1]};
    for (Row row; !(row = read_row(in)).empty();) {
      require(row.size() == table.header.size(),
              fmt::format("{}: the row \"{}\" does not fit its table", file, row[0]));
      table.rows.push_back(row);
    }
    tables.push_back(table);
  }
  return tables;
}

void save_table(const std::string& file, const Table& table) {
  std::vector<Table> tables = load_tables(file);
  const auto same = std::ranges::find(tables, table.title, &Table::title);
  (same == tables.end() ? tables.emplace_back() : *same) = table;
  std::ofstream out(file);
  for (const Table& each : tables) {
    if (&each != &tables.front()) out << '\n';
    out << each.title << '\t' << each.origin << '\n' << join(each.header, "\t") << '\n';
    for (const Row& row : each.rows) out << join(row, "\t") << '\n';
  }
  require(out.flush().good(), "cannot write " + file);
}

std::string seconds_cell(double seconds) {
  return fmt::format("{:.{}f}", seconds, seconds < 1 ? 3 : 2);
}

std::string ratio_cell(double ratio) {
  return fmt::format("{:.2f}x", ratio);
}

std::string percent_cell(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

std::string megabytes_cell(double bytes) {
  const double megabytes = bytes / (1 << 20);
  return fmt::format("{:.{}f}", megabytes, megabytes < 10 ? 2 : 0);
}

}  // namespace pgpvac::bench
