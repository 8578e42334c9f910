// Measured figures: as Markdown, and in a tab-separated file that keeps them between runs.
#pragma once

#include <string>
#include <vector>

namespace pgpvac::bench {

using Row = std::vector<std::string>;

struct Table {
  std::string title;  // identifies it in the file
  Row header;
  std::vector<Row> rows;
  std::string origin;  // command, server and hardware
};

std::string markdown(const Table& table);

// None if the file does not exist.
std::vector<Table> load_tables(const std::string& file);
// Replaces the table of the same title, or else appends.
void save_table(const std::string& file, const Table& table);

std::string seconds_cell(double seconds);
std::string ratio_cell(double ratio);
std::string percent_cell(double share);
std::string megabytes_cell(double bytes);

}  // namespace pgpvac::bench
