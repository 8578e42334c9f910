// The words of the SQL in --columns, and a cursor over them.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace pgpvac::row_export {

struct Token {
  enum class Kind { word, quoted_name, number, string, sign, end };

  Kind kind = Kind::end;
  std::string text;          // a word in lower case, or a name without its quotes
  std::size_t position = 0;  // in the input

  bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }
};

class Tokens {
 public:
  // Throws an Error for a quote or a comment that does not end. `text` must outlive the object.
  explicit Tokens(std::string_view text);

  const Token& peek(std::size_t ahead = 0) const;
  const Token& next();

  // `wanted` are keywords or signs, with a space between each two.
  bool sees(std::string_view wanted) const { return length_of(wanted) > 0; }
  bool take(std::string_view wanted);
  bool take_any(std::initializer_list<std::string_view> alternatives);
  // Steps over a pair of parentheses or brackets with all that it holds, if one is next.
  bool skip_group();

  // It shows the input at that token.
  Error error_at(const Token& token, const std::string& cause, const std::string& next_step) const;

 private:
  std::size_t read_token(std::size_t start);
  std::size_t read_quoted(std::size_t start, bool has_escapes);
  std::size_t length_of(std::string_view wanted) const;

  std::string_view text_;
  std::vector<Token> tokens_;  // the last is the end
  std::size_t at_ = 0;
};

}  // namespace pgpvac::row_export
