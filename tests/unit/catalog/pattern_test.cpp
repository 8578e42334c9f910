#include "catalog/pattern.hpp"

#include <fnmatch.h>

#include "catalog/names.hpp"
#include "support/catch.hpp"

namespace pgpvac::catalog {
namespace {

bool fits(const std::string& text, const std::string& name) {
  const std::optional<Pattern> pattern = Pattern::parse_whole(text);
  return pattern && pattern->matches(name);
}

std::vector<std::string> all_words(const std::string& alphabet, std::size_t longest) {
  std::vector<std::string> words{""};
  for (std::size_t done = 0; words[done].size() < longest; ++done) {
    for (const char letter : alphabet) words.push_back(words[done] + letter);
  }
  return words;
}

TEST_CASE("short patterns match what the C library's do") {
  const std::vector<std::string> names = all_words("ab", 6);
  for (const std::string& text : all_words("ab*?", 5)) {
    for (const std::string& name : names) {
      if (text.empty() || fits(text, name) == (::fnmatch(text.c_str(), name.c_str(), 0) == 0))
        continue;
      FAIL(text << " against " << name);
    }
  }
  CHECK(names.size() == 127);
}

TEST_CASE("a question mark is one character") {
  CHECK(fits("caf?", "café"));
  CHECK_FALSE(fits("caf??", "café"));
  CHECK(fits("??", "表𠀋"));
  CHECK_FALSE(fits("*???", "表𠀋"));
  CHECK(fits("caf?s", "caf\xE9s"));
  CHECK(fits("??", "\xE9\x80"));
}

TEST_CASE("quotes keep capitals and wildcards, and nothing else is special") {
  CHECK(fits("EVENTS_*", "events_a"));
  CHECK_FALSE(fits("Events_*", "Events_a"));
  CHECK(fits(R"("Events_"*)", "Events_a"));
  CHECK(fits(R"("a*"?)", "a*b"));
  CHECK_FALSE(fits(R"("a*"?)", "axb"));
  CHECK(fits(R"("a""b"*)", "a\"b"));
  CHECK(fits("[a]|$+\\*", "[a]|$+\\x"));
  CHECK_FALSE(fits("[a]*", "a"));
  CHECK(as_typed("a*") == R"("a*")");
}

TEST_CASE("a qualified pattern is split at dots outside quotes") {
  const auto parts =
      Pattern::parse_qualified(R"( "a.b"* . T? )", 2).value_or(std::vector<Pattern>{});
  REQUIRE(parts.size() == 2);
  CHECK(parts[0].matches("a.bc"));
  CHECK(parts[0].begins_with("a.b"));
  CHECK_FALSE(parts[0].begins_with("a.b*"));
  CHECK(parts[1].matches("t1"));
  // As from a list of names that was saved on Windows.
  CHECK(
      Pattern::parse_qualified("t*\r", 1).value_or(std::vector<Pattern>(1)).front().matches("t1"));
  for (const char* text : {"plain", R"("a*")", "a.b.*", "*.", ".*", "a *", "\"a*", "*\"", ""}) {
    CAPTURE(text);
    CHECK_FALSE(Pattern::parse_qualified(text, 2).has_value());
  }
}

// A matcher that tries every way to divide the name would not finish this.
TEST_CASE("many stars do not make matching slow") {
  std::string text;
  for (int i = 0; i < 30; ++i) text += "*a";
  CHECK_FALSE(fits(text + "b", std::string(63, 'a')));
  CHECK(fits(text, std::string(63, 'a')));
}

}  // namespace
}  // namespace pgpvac::catalog
