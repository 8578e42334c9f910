#include "report/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "base/text.hpp"

namespace pgpvac::report {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// This goes by the locale's name, because a locale that ssh passes on is often not installed.
bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = ascii_lower(variable(name));
    if (locale.empty()) continue;
    return locale.find("utf-8") != std::string::npos || locale.find("utf8") != std::string::npos;
  }
  return false;
}

std::size_t columns_of(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  const std::string_view text = variable("COLUMNS");
  constexpr std::uint16_t kDefaultColumns = 80;
  std::uint16_t columns = 0;
  std::from_chars(text.data(), text.data() + text.size(), columns);
  return columns > 0 ? columns : kDefaultColumns;
}

struct Character {
  std::size_t bytes = 1;
  std::size_t columns = 1;
};

Character first_character(std::string_view text, bool unicode) {
  if (!unicode || (text.front() & 0x80) == 0) return {};
  // The process's own locale must stay "C", because the parsers of numbers depend on it.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return {};
  const locale_t previous = uselocale(utf8);
  wchar_t wide = 0;
  std::mbstate_t state{};
  const std::size_t bytes = std::mbrtowc(&wide, text.data(), text.size(), &state);
  const int columns = wcwidth(wide);
  uselocale(previous);
  if (bytes > text.size()) return {};
  return {bytes, static_cast<std::size_t>(columns < 0 ? 2 : columns)};
}

}  // namespace

Terminal Terminal::of(int descriptor) {
  Terminal terminal{.unicode = locale_is_utf8()};
  if (isatty(descriptor) == 0) return terminal;
  terminal.columns = columns_of(descriptor);
  terminal.redraws = !variable("TERM").empty() && variable("TERM") != "dumb";
  terminal.colour = terminal.redraws && variable("NO_COLOR").empty();
  terminal.unicode = terminal.unicode && terminal.redraws;
  return terminal;
}

std::string Terminal::paint(Tone tone, std::string_view text) const {
  if (!colour || tone == Tone::plain) return std::string(text);
  // SGR parameters in the order of Tone: reset, bold, faint, and bold green, yellow and red.
  constexpr std::array kCodes = {"0", "1", "2", "1;32", "1;33", "1;31"};
  return fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<std::size_t>(tone)), text);
}

std::size_t Terminal::width(std::string_view text) const {
  std::size_t total = 0;
  while (!text.empty()) {
    const Character character = first_character(text, unicode);
    total += character.columns;
    text.remove_prefix(character.bytes);
  }
  return total;
}

std::string Terminal::shorten(std::string_view text, std::size_t most_columns) const {
  std::size_t left = width(text);
  if (left <= most_columns) return std::string(text);
  const std::string_view ellipsis = unicode ? "…" : "...";
  if (most_columns < width(ellipsis)) return "";
  // Without Unicode, first_character() gives single bytes. Dropping continuation bytes too keeps
  // the text from starting in the middle of a character.
  while (!text.empty() &&
         (left + width(ellipsis) > most_columns || is_utf8_continuation(text[0]))) {
    const Character character = first_character(text, unicode);
    left -= character.columns;
    text.remove_prefix(character.bytes);
  }
  return fmt::format("{}{}", ellipsis, text);
}

}  // namespace pgpvac::report
