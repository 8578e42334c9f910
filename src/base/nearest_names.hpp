// Suggestions for a mistyped name.
#pragma once

#include <string>
#include <vector>

namespace pgpvac {

// Collects the few names that are closest to a mistyped one.
class NearestNames {
 public:
  explicit NearestNames(std::string_view typed);

  // `shown` is how the user would select it.
  void consider(std::string_view name, const std::string& shown);
  // "Did you mean a or b?", or `otherwise`.
  std::string suggestion(std::string_view otherwise) const;

 private:
  std::string typed_;
  std::vector<std::pair<std::size_t, std::string>> close_;
};

}  // namespace pgpvac
