#include "catalog/pattern.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pgpvac::catalog {
namespace {

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

std::size_t size_of_first_character(std::string_view text) {
  constexpr std::size_t kLongestCharacter = 4;
  const std::size_t valid = utf8_prefix_length(text.substr(0, kLongestCharacter));
  std::size_t size = 1;
  while (size < valid && is_utf8_continuation(text[size])) ++size;
  return size;
}

}  // namespace

std::optional<Pattern> Pattern::take(std::string_view& text, std::string_view ends) {
  Pattern pattern;
  bool in_quotes = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char byte = text.front();
    if (in_quotes && text.starts_with(R"("")")) {
      pattern.symbols_.push_back({byte, false});
      text.remove_prefix(1);
    } else if (byte == '"') {
      in_quotes = !in_quotes;
    } else if (in_quotes) {
      pattern.symbols_.push_back({byte, false});
    } else if (ends.find(byte) != std::string_view::npos) {
      break;
    } else {
      pattern.symbols_.push_back({ascii_lower({&byte, 1}).front(), byte == '*' || byte == '?'});
    }
  }
  if (in_quotes || pattern.symbols_.empty()) return std::nullopt;
  return pattern;
}

std::optional<std::vector<Pattern>> Pattern::parse_qualified(std::string_view text,
                                                             std::size_t most_parts) {
  std::vector<Pattern> parts;
  for (; parts.size() < most_parts; text.remove_prefix(1)) {
    text = without_leading_blanks(text);
    std::optional<Pattern> part = take(text, ". \t\r\n");
    if (!part) break;
    parts.push_back(std::move(*part));
    text = without_leading_blanks(text);
    if (text.empty() && std::ranges::any_of(parts, &Pattern::has_wildcard)) return parts;
    if (!text.starts_with('.')) break;
  }
  return std::nullopt;
}

std::optional<Pattern> Pattern::parse_whole(std::string_view text) {
  return take(text, "");
}

bool Pattern::has_wildcard() const {
  return std::ranges::any_of(symbols_, &Symbol::is_wildcard);
}

// After a mismatch, only the latest * is given one more character. Whatever an earlier one could
// take in addition, the latest can take too.
bool Pattern::matches(std::string_view name) const {
  std::size_t next = 0;
  std::size_t after_star = 0;  // zero until there has been one
  std::string_view left_by_star;
  while (!name.empty()) {
    const Symbol* symbol = next < symbols_.size() ? &symbols_[next++] : nullptr;
    if (symbol != nullptr && symbol->is('*')) {
      after_star = next;
      left_by_star = name;
    } else if (symbol != nullptr && symbol->is('?')) {
      name.remove_prefix(size_of_first_character(name));
    } else if (symbol != nullptr && symbol->byte == name.front()) {
      name.remove_prefix(1);
    } else if (after_star != 0) {
      left_by_star.remove_prefix(size_of_first_character(left_by_star));
      name = left_by_star;
      next = after_star;
    } else {
      return false;
    }
  }
  while (next < symbols_.size() && symbols_[next].is('*')) ++next;
  return next == symbols_.size();
}

bool Pattern::begins_with(std::string_view prefix) const {
  const auto is_same = [](char byte, Symbol symbol) {
    return !symbol.is_wildcard && symbol.byte == byte;
  };
  return std::ranges::mismatch(prefix, symbols_, is_same).in1 == prefix.end();
}

}  // namespace pgpvac::catalog
