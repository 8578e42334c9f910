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

// The server's name for each value of pg_enc.
constexpr auto kEncodingNames = std::to_array<std::string_view>(
    {"SQL_ASCII",     "EUC_JP",  "EUC_CN",  "EUC_KR",  "EUC_TW",     "EUC_JIS_2004", "UTF8",
     "MULE_INTERNAL", "LATIN1",  "LATIN2",  "LATIN3",  "LATIN4",     "LATIN5",       "LATIN6",
     "LATIN7",        "LATIN8",  "LATIN9",  "LATIN10", "WIN1256",    "WIN1258",      "WIN866",
     "WIN874",        "KOI8R",   "WIN1251", "WIN1252", "ISO_8859_5", "ISO_8859_6",   "ISO_8859_7",
     "ISO_8859_8",    "WIN1250", "WIN1253", "WIN1254", "WIN1255",    "WIN1257",      "KOI8U"});
static_assert(kEncodingNames.size() == kCharsets.size());

// The first values of pg_enc. All later ones have characters of one byte.
enum class Multibyte : std::size_t {
  sql_ascii,
  euc_jp,
  euc_cn,
  euc_kr,
  euc_tw,
  euc_jis_2004,
  utf8,
  mule_internal
};

// The size of the character that `text` starts with, or zero if it is invalid. It is for all
// encodings but UTF8, and accepts what the server's verifiers in wchar.c do.
std::size_t character_size(Multibyte encoding, std::string_view text) {
  constexpr unsigned kShift2 = 0x8E;  // SS2, pg_wchar.h
  constexpr unsigned kShift3 = 0x8F;  // SS3
  const auto within = [&](std::size_t at, unsigned least = 0xA1, unsigned most = 0xFE) {
    return at < text.size() && static_cast<unsigned char>(text[at]) >= least &&
           static_cast<unsigned char>(text[at]) <= most;
  };
  const unsigned lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  switch (encoding) {
    case Multibyte::euc_jp:
    case Multibyte::euc_jis_2004:
      if (lead == kShift2) return within(1, 0xA1, 0xDF) ? 2 : 0;
      if (lead == kShift3) return within(1) && within(2) ? 3 : 0;
      [[fallthrough]];
    case Multibyte::euc_cn:
    case Multibyte::euc_kr:
      return within(0) && within(1) ? 2 : 0;
    case Multibyte::euc_tw:
      if (lead == kShift2) return within(1, 0xA1, 0xA7) && within(2) && within(3) ? 4 : 0;
      return lead != kShift3 && within(1) ? 2 : 0;
    case Multibyte::mule_internal: {
      // The first byte names a character set, which decides the size.
      const std::size_t size = within(0, 0x81, 0x8D)   ? 2
                               : within(0, 0x90, 0x9B) ? 3
                               : within(0, 0x9C, 0x9D) ? 4
                                                       : 1;
      for (std::size_t at = 1; at < size; ++at) {
        if (!within(at, 0x80, 0xFF)) return 0;
      }
      return size;
    }
    default:
      return 1;
  }
}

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
    : number_(static_cast<std::size_t>(number) < kCharsets.size() ? number : 0),
      charset_(kCharsets[number_]) {}

std::string_view Encoding::name() const {
  return kEncodingNames[number_];
}

bool Encoding::is_valid(std::string_view stored) const {
  const Multibyte encoding{number_};
  if (encoding == Multibyte::utf8) return utf8_prefix_length(stored) == stored.size();
  if (encoding == Multibyte::sql_ascii || encoding > Multibyte::mule_internal) return true;
  while (!stored.empty()) {
    const std::size_t size = character_size(encoding, stored);
    if (size == 0) return false;
    stored.remove_prefix(size);
  }
  return true;
}

std::size_t Encoding::count_characters(std::string_view stored) const {
  const Multibyte encoding{number_};
  if (encoding == Multibyte::sql_ascii) {
    return std::ranges::count_if(stored, [](char byte) { return (byte & 0x80) == 0; });
  }
  if (encoding == Multibyte::utf8) {
    return stored.size() - std::ranges::count_if(stored, is_utf8_continuation);
  }
  std::size_t count = 0;
  for (; !stored.empty(); ++count) {
    stored.remove_prefix(std::max<std::size_t>(character_size(encoding, stored), 1));
  }
  return count;
}

bool Encoding::converts() const {
  return charset_ != nullptr && std::string_view(charset_) != kUtf8;
}

std::string Encoding::to_utf8(std::string_view stored) const {
  std::string text(stored);
  if (!converts() || is_ascii(text)) return text;
  constexpr std::size_t kMostGrowth = 4;  // the longest character in UTF-8
  return convert(text, charset_, kUtf8, text.size() * kMostGrowth).value_or(text);
}

std::string Encoding::from_utf8(std::string_view typed) const {
  std::string text(typed);
  if (!converts() || is_ascii(text)) return text;
  constexpr std::size_t kMostGrowth = 2;  // from two bytes to the four of EUC_TW
  return convert(text, kUtf8, charset_, text.size() * kMostGrowth).value_or(text);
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
