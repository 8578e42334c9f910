#include "modes/export/sql/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace pgpvac::row_export {
namespace {

bool is_decimal_digit(char character) {
  return character >= '0' && character <= '9';
}

// The size of the space that `text` starts with. Text that was copied from a web page or a file may
// have no-break spaces and a byte order mark.
std::size_t space_at(std::string_view text) {
  for (const std::string_view space :
       {" ", "\t", "\n", "\r", "\f", "\v", "\xC2\xA0", "\xEF\xBB\xBF"}) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

bool starts_with_word_character(std::string_view text) {
  if (text.empty() || space_at(text) > 0) return false;
  const int lower = text[0] | 0x20;
  return (text[0] & 0x80) != 0 || (lower >= 'a' && lower <= 'z') || is_decimal_digit(text[0]) ||
         text[0] == '_' || text[0] == '$';
}

}  // namespace

Tokens::Tokens(std::string_view text) : text_(text) {
  for (std::size_t at = 0; at < text.size();) at = read_token(at);
  tokens_.push_back({.position = text.size()});
}

// Returns where the token, space or comment ends.
std::size_t Tokens::read_token(std::size_t start) {
  const std::string_view rest = text_.substr(start);
  if (space_at(rest) > 0) return start + space_at(rest);
  if (rest.starts_with("--")) return std::min(text_.find_first_of("\r\n", start), text_.size());
  if (rest.starts_with("/*")) {
    const std::size_t end = text_.find("*/", start + 2);
    if (end == std::string_view::npos)
      throw error_at({.position = start}, "a comment does not end", "Add its */.");
    return end + 2;
  }
  if (rest[0] == '"' || rest[0] == '\'') return read_quoted(start, false);
  if (rest.starts_with("E'") || rest.starts_with("e'")) return read_quoted(start + 1, true);

  const bool is_number = is_decimal_digit(rest[0]);
  std::size_t size = 0;
  while (starts_with_word_character(rest.substr(size)) ||
         (is_number && rest.substr(size).starts_with('.')))
    ++size;
  const Token::Kind kind = size == 0   ? Token::Kind::sign
                           : is_number ? Token::Kind::number
                                       : Token::Kind::word;
  if (size == 0) size = rest.starts_with("::") ? 2 : 1;
  tokens_.push_back({kind, ascii_lower(rest.substr(0, size)), start});
  return start + size;
}

std::size_t Tokens::read_quoted(std::size_t start, bool has_escapes) {
  const char quote = text_[start];
  Token token{quote == '"' ? Token::Kind::quoted_name : Token::Kind::string, "", start};
  for (std::size_t at = start + 1; at < text_.size(); ++at) {
    const bool has_more = at + 1 < text_.size();
    if (has_more &&
        (text_[at] == quote ? text_[at + 1] == quote : has_escapes && text_[at] == '\\')) {
      ++at;
    } else if (text_[at] == quote) {
      if (token.is_name() && token.text.empty())
        throw error_at(token, "a name is empty", "Write it between the quotes.");
      tokens_.push_back(token);
      return at + 1;
    }
    token.text += text_[at];
  }
  throw error_at(token, "a quote does not end", fmt::format("Add the closing {}.", quote));
}

const Token& Tokens::peek(std::size_t ahead) const {
  return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
}

const Token& Tokens::next() {
  ++at_;
  return tokens_[std::min(at_, tokens_.size()) - 1];
}

// How many tokens `wanted` matches, or zero if it does not.
std::size_t Tokens::length_of(std::string_view wanted) const {
  std::size_t count = 0;
  while (!wanted.empty()) {
    const std::string_view word = wanted.substr(0, wanted.find(' '));
    const Token& token = peek(count++);
    if ((token.kind != Token::Kind::word && token.kind != Token::Kind::sign) || token.text != word)
      return 0;
    wanted.remove_prefix(std::min(word.size() + 1, wanted.size()));
  }
  return count;
}

bool Tokens::take(std::string_view wanted) {
  const std::size_t length = length_of(wanted);
  at_ += length;
  return length > 0;
}

bool Tokens::take_any(std::initializer_list<std::string_view> alternatives) {
  return std::ranges::any_of(alternatives, [&](std::string_view one) { return take(one); });
}

bool Tokens::skip_group() {
  const Token& opener = peek();
  if (!take_any({"(", "["})) return false;
  for (std::size_t depth = 1; depth > 0;) {
    if (take_any({"(", "["})) {
      ++depth;
    } else if (take_any({")", "]"})) {
      --depth;
    } else if (next().kind == Token::Kind::end) {
      throw error_at(opener, fmt::format("a {} is not closed", opener.text), "Close it.");
    }
  }
  return true;
}

Error Tokens::error_at(const Token& token, const std::string& cause,
                       const std::string& next_step) const {
  constexpr std::size_t kShown = 30;
  if (token.position >= text_.size()) return {cause, "--columns, at its end", next_step};
  const std::string_view rest = text_.substr(token.position);
  std::size_t size = std::min({rest.size(), kShown, rest.find_first_of("\r\n")});
  while (size < rest.size() && is_utf8_continuation(rest[size])) ++size;
  return {
      cause,
      fmt::format("--columns, at: {}{}", rest.substr(0, size), size < rest.size() ? " ..." : ""),
      next_step};
}

}  // namespace pgpvac::row_export
