// Patterns for names, as pg_amcheck and psql take them (patternToSQLRegex(), string_utils.c).
// Outside double quotes, * stands for any characters and ? for one, and letters are folded to lower
// case. Unlike there, no other character of a regular expression has a meaning.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pgpvac::catalog {

class Pattern {
 public:
  // Splits [SCHEMA.]NAME at the dots. Nothing if it is malformed, has more than `most_parts`, or
  // has no wildcard and so is a plain name.
  static std::optional<std::vector<Pattern>> parse_qualified(std::string_view text,
                                                             std::size_t most_parts);
  // For a database's name, in which dots and spaces are characters like any other. Nothing if a
  // quote is not closed.
  static std::optional<Pattern> parse_whole(std::string_view text);

  // A character is one of UTF-8, or else a byte. The time is at most the product of both lengths.
  bool matches(std::string_view name) const;
  // Whether every name that it matches begins so.
  bool begins_with(std::string_view prefix) const;

 private:
  struct Symbol {
    char byte;
    bool is_wildcard;

    bool is(char wildcard) const { return is_wildcard && byte == wildcard; }
  };

  // Removes a pattern from the start of `text`, up to the first of `ends` outside quotes.
  static std::optional<Pattern> take(std::string_view& text, std::string_view ends);
  bool has_wildcard() const;

  std::vector<Symbol> symbols_;
};

// A pattern for every database. A name that exists means only itself, and a database may be named
// "*", so this is longer than any name can be.
inline const std::string kEveryDatabase(64, '*');

}  // namespace pgpvac::catalog
