// Names as users type them.
#pragma once

#include <string>
#include <vector>

namespace pgpvac::catalog {

// Splits at dots, under SQL's rules: folded to lower case unless in double quotes, and cut to 63
// bytes. An Error if it is malformed or has more than `most_parts`.
std::vector<std::string> parse_qualified_name(std::string_view text, std::size_t most_parts);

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

// In quotes only where parse_qualified_name() needs them.
std::string as_typed(std::string_view name);

}  // namespace pgpvac::catalog
