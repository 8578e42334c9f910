#include "base/nearest_names.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace pgpvac {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

NearestNames::NearestNames(std::string_view typed) : typed_(ascii_lower(typed)) {}

void NearestNames::consider(std::string_view name, const std::string& shown) {
  const std::string lowered = ascii_lower(name);
  const std::size_t distance = edit_distance(typed_, lowered);
  const bool is_part = typed_.size() >= 4 && lowered.find(typed_) != std::string::npos;
  if (is_part || distance <= std::max<std::size_t>(2, typed_.size() / 3))
    close_.emplace_back(distance, shown);
}

std::string NearestNames::suggestion(std::string_view otherwise) const {
  if (close_.empty()) return std::string(otherwise);
  auto best = close_;
  std::sort(best.begin(), best.end());
  best.erase(std::unique(best.begin(), best.end()), best.end());
  best.resize(std::min<std::size_t>(best.size(), 3));
  std::string text = "Did you mean " + best.front().second;
  for (std::size_t i = 1; i < best.size(); ++i)
    text += (i + 1 == best.size() ? " or " : ", ") + best[i].second;
  return text + "?";
}

}  // namespace pgpvac
