#include "datadir/configuration_syntax.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pgpvac::datadir {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_ascii_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool starts_word(char c) {
  return is_ascii_letter(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

// "name" or "extension.name".
bool is_name(std::string_view word) {
  const std::size_t dot = word.find('.');
  if (word.empty() || word.find_first_of("-:/") != std::string_view::npos) return false;
  return dot == std::string_view::npos ||
         (dot == word.rfind('.') && dot + 1 < word.size() && starts_word(word[dot + 1]));
}

// Cuts one line into the tokens that the server's scanner would: each is as long as it can be.
class LineScanner {
 public:
  LineScanner(std::string_view line, std::string place) : rest_(line), place_(std::move(place)) {}

  bool at_end() {
    skip_all(" \t\r");
    return rest_.empty() || rest_.front() == '#';
  }

  // Only if not at_end().
  Assignment assignment() {
    const std::string_view line = rest_;
    const std::string_view name = word();
    if (!is_name(name)) fail("the line does not start with a setting's name", line);
    if (!at_end()) skip_one("=");
    if (at_end()) fail("the setting has no value", line);
    const std::string_view start = rest_;
    std::string value = skip_one("'") ? quoted(start) : std::string(unquoted());
    if (!at_end()) fail("the value must be one word, one number, or in single quotes", start);
    return {ascii_lower(name), std::move(value), place_};
  }

 private:
  [[noreturn]] void fail(std::string_view what, std::string_view near) const {
    constexpr std::size_t kShown = 60;
    near = near.substr(0, std::min(near.find('\r'), kShown));
    throw Error(fmt::format("syntax error at \"{}\": {}", printable(near), what), place_,
                kFixConfiguration);
  }

  char take() {
    const char first = rest_.front();
    rest_.remove_prefix(1);
    return first;
  }
  bool next_is(std::string_view any) const {
    return !rest_.empty() && any.find(rest_.front()) != std::string_view::npos;
  }
  bool skip_one(std::string_view any) {
    const bool found = next_is(any);
    if (found) take();
    return found;
  }
  bool skip_all(std::string_view any) {
    const bool found = next_is(any);
    while (next_is(any)) take();
    return found;
  }
  std::string_view since(std::string_view start) const {
    return start.substr(0, start.size() - rest_.size());
  }

  std::string_view word() {
    const std::string_view start = rest_;
    if (!starts_word(rest_.front())) return {};
    while (!rest_.empty() && (starts_word(rest_.front()) || next_is(kDigits) || next_is("-._:/")))
      take();
    return since(start);
  }

  // An integer, which may have a unit, or a fraction, which may have an exponent instead.
  std::string_view number() {
    const std::string_view start = rest_;
    skip_one("+-");
    const bool hexadecimal = rest_.starts_with("0x");
    const bool has_digits = skip_all(kDigits);
    if (skip_one(".")) {
      skip_all(kDigits);
      if (skip_one("eE")) {
        skip_one("+-");
        if (!skip_all(kDigits)) rest_ = start;
      }
    } else if (has_digits) {
      if (hexadecimal && skip_one("x")) skip_all("0123456789abcdefABCDEF");
      while (!rest_.empty() && is_ascii_letter(rest_.front())) take();
    } else {
      rest_ = start;
    }
    return since(start);
  }

  // Consumes nothing if there is no valid value, so that the caller reports the rest of the line.
  std::string_view unquoted() {
    const std::string_view start = rest_;
    const std::string_view text = word();
    if (text.empty()) return number();
    // The server's scanner reads "a.b" as a qualified name, which it does not accept as a value.
    if (is_name(text) && text.find('.') != std::string_view::npos) rest_ = start;
    return since(start);
  }

  std::string quoted(std::string_view start) {
    std::string value;
    while (!rest_.empty()) {
      const char c = take();
      if (c == '\'' && !skip_one("'")) return value.substr(0, value.find('\0'));
      value += c == '\\' && !rest_.empty() ? escaped() : c;
    }
    fail("the closing quote is missing", start);
  }

  char escaped() {
    constexpr std::string_view kOctal = "01234567";
    if (next_is(kOctal)) {
      int code = 0;
      for (int digits = 0; digits < 3 && next_is(kOctal); ++digits) code = code * 8 + take() - '0';
      return static_cast<char>(code);
    }
    const char c = take();
    const std::size_t control = std::string_view("bfnrt").find(c);
    return control == std::string_view::npos ? c : "\b\f\n\r\t"[control];
  }

  std::string_view rest_;
  std::string place_;
};

}  // namespace

void parse_configuration(std::string_view text, const std::string& file,
                         const AssignmentSink& take) {
  // Some editors put a UTF-8 byte order mark at the start of a file. It is skipped.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).find('\0') != std::string_view::npos) {
    throw Error("the configuration is in UTF-16, or is not text", file, "Save it as UTF-8.");
  }
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    LineScanner scanner(line, fmt::format("{}:{}", file, number));
    if (!scanner.at_end()) take(scanner.assignment());
  }
}

}  // namespace pgpvac::datadir
