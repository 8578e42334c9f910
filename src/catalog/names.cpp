#include "catalog/names.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pgpvac::catalog {
namespace {

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

// Removes one identifier from the start of `text` and returns it. The result is empty if it is
// malformed.
std::string take_identifier(std::string_view& text) {
  if (!text.starts_with('"')) {
    const std::string_view bare = text.substr(0, text.find_first_of(". \t\""));
    text.remove_prefix(bare.size());
    return ascii_lower(bare);
  }
  std::string name;
  while (text.starts_with('"')) {
    const std::size_t end = text.find('"', 1);
    if (end == std::string_view::npos) return {};
    name += text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    if (text.starts_with('"')) name += '"';
  }
  return name;
}

}  // namespace

std::optional<std::vector<std::string>> try_qualified_name(std::string_view text,
                                                           std::size_t most_parts) {
  std::vector<std::string> parts;
  for (std::string_view rest = text; parts.size() < most_parts; rest.remove_prefix(1)) {
    skip_spaces(rest);
    parts.push_back(take_identifier(rest));
    skip_spaces(rest);
    if (parts.back().empty()) break;
    if (rest.empty()) return parts;
    if (!rest.starts_with('.')) break;
  }
  return std::nullopt;
}

std::vector<std::string> parse_qualified_name(std::string_view text, std::size_t most_parts) {
  if (auto parts = try_qualified_name(text, most_parts)) return std::move(*parts);
  throw Error(most_parts == 1 ? "this is not a schema's name"
                              : "this is not a name of the form [SCHEMA.]NAME",
              std::string(text),
              R"(Put a name with spaces, dots or capitals in double quotes, as in '"My Table"'.)");
}

std::string advice_on_pattern(std::string_view typed, std::string_view advice) {
  std::string text;
  if (typed.find('"') == std::string_view::npos && ascii_lower(typed) != typed)
    text += R"(Capitals count only in double quotes, as in '"Shop"*'. )";
  if (typed.find_first_of("[(|+%") != std::string_view::npos)
    text += "Only * and ? are wildcards. ";
  return text.append(advice);
}

std::string as_typed(std::string_view name) {
  const bool bare =
      name == ascii_lower(name) && name.find_first_of(". \t\"*?") == std::string_view::npos;
  return bare ? std::string(name) : sql_identifier(name);
}

std::string for_shell(const std::string& word) {
  // Bytes that a terminal cannot show are printed as \xNN, which a shell reads back inside $'...'.
  if (printable(word) != word) {
    std::string quoted;
    for (const char letter : word) {
      if (letter == '\'' || letter == '\\') quoted += '\\';
      quoted += letter;
    }
    return "$'" + printable(quoted) + "'";
  }
  if (word.find_first_of(" \t\"'$`\\;&|<>()*?[{!#~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace pgpvac::catalog
