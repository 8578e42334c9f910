// What an output stream can show, and text made to fit it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace pgpvac::report {

enum class Tone : std::uint8_t { plain, strong, faint, good, warning, bad };

// A default Terminal describes a file or a pipe. Callers pass all text through printable() first.
struct Terminal {
  std::size_t columns = 0;  // zero: lines are never cut or wrapped
  bool redraws = false;     // the cursor can be moved
  bool colour = false;
  bool unicode = false;

  // From the descriptor, TERM, NO_COLOR, COLUMNS and the locale's variables.
  static Terminal of(int descriptor);

  std::string paint(Tone tone, std::string_view text) const;
  // In columns. Without UTF-8, every byte is taken to need one.
  std::size_t width(std::string_view text) const;
  // Drops the start if it must, because the end of a qualified name says the most.
  std::string shorten(std::string_view text, std::size_t most_columns) const;
};

}  // namespace pgpvac::report
