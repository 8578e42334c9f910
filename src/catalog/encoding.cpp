#include "catalog/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "base/text.hpp"

namespace pgpvac::catalog {
namespace {

constexpr std::size_t kLongestName = 63;  // NAMEDATALEN - 1
constexpr const char* kUtf8 = "UTF-8";

// iconv's name for each value of pg_enc, pg_wchar.h. It has none for PG_SQL_ASCII and
// PG_MULE_INTERNAL.
constexpr auto kCharsets = std::to_array<const char*>(
    {nullptr,      "EUC-JP-MS",   "EUC-CN",      "EUC-KR",      "EUC-TW",      "EUC-JISX0213",
     kUtf8,        nullptr,       "ISO-8859-1",  "ISO-8859-2",  "ISO-8859-3",  "ISO-8859-4",
     "ISO-8859-9", "ISO-8859-10", "ISO-8859-13", "ISO-8859-14", "ISO-8859-15", "ISO-8859-16",
     "CP1256",     "CP1258",      "CP866",       "CP874",       "KOI8-R",      "CP1251",
     "CP1252",     "ISO-8859-5",  "ISO-8859-6",  "ISO-8859-7",  "ISO-8859-8",  "CP1250",
     "CP1253",     "CP1254",      "CP1255",      "CP1257",      "KOI8-U"});

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
}

// As many whole characters as fit into `most_bytes`. Nothing if one of them cannot be converted.
std::optional<std::string> convert(std::string text, const char* from, const char* to,
                                   std::size_t most_bytes) {
  iconv_t converter = ::iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string result(most_bytes, '\0');
  char* input = text.data();
  char* output = result.data();
  std::size_t unread = text.size();
  std::size_t room = result.size();
  const bool valid =
      ::iconv(converter, &input, &unread, &output, &room) != SIZE_MAX || errno == E2BIG;
  // Some converters hold the last letter back, in case an accent follows it.
  ::iconv(converter, nullptr, nullptr, &output, &room);
  ::iconv_close(converter);
  if (!valid) return std::nullopt;
  result.resize(most_bytes - room);
  return result;
}

}  // namespace

Encoding::Encoding(std::int32_t number)
    : charset_(static_cast<std::size_t>(number) < kCharsets.size() ? kCharsets[number] : nullptr) {}

bool Encoding::converts() const {
  return charset_ != nullptr && std::string_view(charset_) != kUtf8;
}

std::string Encoding::to_utf8(std::string_view stored) const {
  std::string text(stored);
  if (!converts() || is_ascii(text)) return text;
  constexpr std::size_t kMostGrowth = 4;  // the longest character in UTF-8
  return convert(text, charset_, kUtf8, text.size() * kMostGrowth).value_or(text);
}

std::vector<std::string> Encoding::meanings_of(std::string_view typed) const {
  std::vector<std::string> names{to_utf8(typed.substr(0, kLongestName))};
  if (charset_ == nullptr || is_ascii(typed)) return names;
  if (const auto stored = convert(std::string(typed), kUtf8, charset_, kLongestName))
    names.push_back(to_utf8(*stored));
  return names;
}

std::string Encoding::sql_identifier(std::string_view name) const {
  return pgpvac::sql_identifier(name, converts() ? SqlCharacters::ascii : SqlCharacters::any);
}

std::string Encoding::sql_literal(std::string_view text) const {
  return pgpvac::sql_literal(text, converts() ? SqlCharacters::ascii : SqlCharacters::any);
}

}  // namespace pgpvac::catalog
