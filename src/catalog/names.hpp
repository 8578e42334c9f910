// Names as users type them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pgpvac::catalog {

// Splits at dots, under SQL's rules: folded to lower case unless in double quotes. An Error if it
// is malformed or has more than `most_parts`.
std::vector<std::string> parse_qualified_name(std::string_view text, std::size_t most_parts);
// The same, with nothing in place of the Error.
std::optional<std::vector<std::string>> try_qualified_name(std::string_view text,
                                                           std::size_t most_parts);

// For a pattern that matched nothing: says how it was read, if that may be why, and then `advice`.
std::string advice_on_pattern(std::string_view typed, std::string_view advice);

// The name as a user would type it: in quotes only where it would be misread without them.
std::string as_typed(std::string_view name);
// Quotes a word for the shell, so that a suggestion can be pasted into a command line.
std::string for_shell(const std::string& word);

}  // namespace pgpvac::catalog
