// Lays text out for one terminal. Everything given to it is made printable here, and only here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/terminal.hpp"

namespace pgpvac::report {

using Row = std::vector<std::string>;

class Sheet {
 public:
  explicit Sheet(Terminal terminal) : terminal_(terminal) {}

  const Terminal& terminal() const { return terminal_; }
  const std::string& text() const { return text_; }

  // One empty line, unless the sheet is empty or ends in one.
  void gap();
  // Wrapped between words.
  void paragraph(std::string_view words, std::size_t indent = 0, Tone tone = Tone::plain);
  // A label, and words that wrap beside it.
  void fact(std::string_view label, std::string_view words);
  // Never wrapped, so that it can be pasted.
  void command(std::string_view line, std::size_t indent);
  // The first row is the header. The first column holds names, and the others align right.
  // Where room is short, names are shortened, and then columns are dropped from the right.
  void table(std::vector<Row> rows);
  // "and 5 more tables; -v lists them", unless `hidden` is zero.
  void more(std::size_t hidden, std::string_view noun, std::size_t indent);

 private:
  void wrap(std::string_view words, std::size_t indent, Tone tone);

  Terminal terminal_;
  std::string text_;
};

}  // namespace pgpvac::report
