// Names as users type them.
#pragma once

#include <string>
#include <vector>

namespace pgpvac::catalog {

// Splits at dots, under SQL's rules: folded to lower case unless in double quotes. An Error if it
// is malformed or has more than `most_parts`.
std::vector<std::string> parse_qualified_name(std::string_view text, std::size_t most_parts);

// The name as a user would type it: in quotes only where parse_qualified_name() needs them.
std::string as_typed(std::string_view name);
// Quotes a word for the shell, so that a suggestion can be pasted into a command line.
std::string for_shell(const std::string& word);

}  // namespace pgpvac::catalog
