#include "datadir/client_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

namespace pgpvac::datadir {

std::optional<std::string> fault_in_rules(std::string_view text) {
  constexpr std::array<std::string_view, 9> kStarts = {
      "local",        "host",    "hostssl",           "hostnossl",  "hostgssenc",
      "hostnogssenc", "include", "include_if_exists", "include_dir"};
  std::istringstream lines{std::string(text)};
  bool has_rule = false;
  bool goes_on = false;
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::erase(line, '\r');
    if (std::exchange(goes_on, line.ends_with('\\'))) continue;
    std::erase(line, '"');
    std::string start;
    std::istringstream(line.substr(0, line.find_first_of(std::string_view("#\\\0", 3)))) >> start;
    if (start.empty()) continue;
    if (!start.starts_with('@') && std::ranges::count(kStarts, start) == 0)
      return fmt::format("has no connection type in line {}", number);
    has_rule = true;
  }
  return has_rule ? std::nullopt : std::optional<std::string>("holds no rule");
}

}  // namespace pgpvac::datadir
