#include "modes/export/escape.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/vectorised.hpp"
#include "modes/export/decode/decoder.hpp"

namespace pgpvac::row_export {
namespace {

constexpr char kDelete = 0x7F;
constexpr const char* kZeroByte = "the text holds a zero byte";

bool is_beyond_ascii(char byte) {
  return (byte & 0x80) != 0;
}

enum class BeyondAscii { special, plain };

// The position of the first control character, backslash or `kOther`, or else the size. Most text
// has none of them, and is then copied in one piece.
template <char kOther, BeyondAscii kBeyond>
std::size_t find_special(std::string_view text) {
#if defined(__SSE2__) && !defined(PGPVAC_PORTABLE)
  const auto specials = [](__m128i bytes) {
    const auto equal = [&](char one) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(one)); };
    // As signed numbers, the bytes beyond ASCII are less than a space too.
    const __m128i low = kBeyond == BeyondAscii::special
                            ? _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))
                            : _mm_cmpeq_epi8(bytes, _mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)));
    return static_cast<unsigned>(
        _mm_movemask_epi8(_mm_or_si128(low, _mm_or_si128(equal('\\'), equal(kOther)))));
  };
  const std::byte* data = text_bytes(text).data();
  if (text.size() >= 16) {
    // The last step overlaps the one before it, so that it reads nothing past the end.
    const std::size_t last = text.size() - 16;
    for (std::size_t at = 0;; at = std::min(at + 16, last)) {
      if (const unsigned found = specials(load<__m128i>(data + at)))
        return at + std::countr_zero(found);
      if (at == last) return text.size();
    }
  }
  if (text.size() >= 8 &&
      specials(_mm_set_epi64x(load<std::int64_t>(data),
                              load<std::int64_t>(data + text.size() - 8))) == 0) {
    return text.size();
  }
#endif
  const auto is_special = [](char one) {
    return is_beyond_ascii(one) ? kBeyond == BeyondAscii::special
                                : one < ' ' || one == '\\' || one == kOther;
  };
  return std::ranges::find_if(text, is_special) - text.begin();
}

// Walks through the text, and hands it on in stretches that stand for themselves and in single
// special characters. If there is an encoding, it checks the text from its first byte beyond ASCII.
template <char kOther, typename Stretch, typename Special>
void split_text(std::string_view text, const catalog::Encoding* encoding, Stretch stretch,
                Special special) {
  bool is_checked = encoding == nullptr;
  std::size_t start = 0;
  for (std::size_t at = 0;;) {
    at += is_checked ? find_special<kOther, BeyondAscii::plain>(text.substr(at))
                     : find_special<kOther, BeyondAscii::special>(text.substr(at));
    if (at == text.size()) break;
    if (!is_checked && is_beyond_ascii(text[at])) {
      if (!encoding->is_valid(text.substr(at)))
        refuse_value("the text is not valid in the database's encoding");
      is_checked = true;
      continue;
    }
    if (encoding != nullptr && text[at] == '\0') refuse_value(kZeroByte);
    stretch(text.substr(start, at - start));
    special(text[at]);
    start = ++at;
  }
  stretch(text.substr(start));
}

void append_escaped(std::string& line, std::string_view text, const catalog::Encoding* encoding) {
  const auto escape = [&](char character) {
    line += '\\';
    if (character == '\\') {
      line += '\\';
    } else if (character >= '\b' && character <= '\r') {
      line += std::string_view("btnvfr")[character - '\b'];
    } else {
      for (const int shift : {6, 3, 0}) line += static_cast<char>('0' + (character >> shift & 7));
    }
  };
  split_text<kDelete>(
      text, encoding, [&](std::string_view plain) { line += plain; }, escape);
}

// Moves the end of `out` aside, so that it can be appended again in another form. The result is
// valid until the next call.
std::string_view take_tail(std::string& out, std::size_t start) {
  thread_local std::string tail;
  tail.assign(out, start);
  out.resize(start);
  return tail;
}

void escape_tail(std::string& line, std::size_t start, const catalog::Encoding* encoding) {
  const std::size_t first =
      start + find_special<kDelete, BeyondAscii::special>(std::string_view(line).substr(start));
  if (first < line.size()) append_escaped(line, take_tail(line, first), encoding);
}

enum class ZeroBytes { escaped, refused };

// A JSON library would take only UTF-8, but a database may have any encoding.
void append_json(std::string& out, std::string_view text, ZeroBytes zero_bytes) {
  const auto escape = [&](char character) {
    if (character == '\0' && zero_bytes == ZeroBytes::refused) refuse_value(kZeroByte);
    out += '\\';
    const std::size_t named = std::string_view("\"\\\b\t\n\f\r").find(character);
    if (named != std::string_view::npos) {
      out += std::string_view("\"\\btnfr")[named];
    } else {
      out += "u00";
      append_hex(out, bytes_of(character));
    }
  };
  out += '"';
  split_text<'"'>(
      text, nullptr, [&](std::string_view plain) { out += plain; }, escape);
  out += '"';
}

// The two digits of each byte.
constexpr auto hex_pairs(std::string_view digits) {
  std::array<std::array<char, 2>, 256> pairs{};
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {digits[i / 16], digits[i % 16]};
  return pairs;
}

}  // namespace

void append_copy_field(std::string& line, std::string_view text) {
  append_escaped(line, text, nullptr);
}

void append_copy_field(std::string& line, std::string_view text,
                       const catalog::Encoding& encoding) {
  append_escaped(line, text, &encoding);
}

void escape_copy_field(std::string& line, std::size_t start) {
  escape_tail(line, start, nullptr);
}

void escape_copy_field(std::string& line, std::size_t start, const catalog::Encoding& encoding) {
  escape_tail(line, start, &encoding);
}

void require_valid_text(std::string_view text, const catalog::Encoding& encoding) {
  split_text<kDelete>(
      text, &encoding, [](std::string_view) {}, [](char) {});
}

Quoting::Quoting(std::string_view punctuation, bool has_null_word) : has_null_word_(has_null_word) {
  for (const std::string_view some : {punctuation, std::string_view("\"\\ \t\n\v\f\r")}) {
    for (const char character : some) needs_quotes_[static_cast<unsigned char>(character)] = true;
  }
}

Quoting Quoting::of_array(char delimiter) {
  return {std::string("{}") + delimiter, true};
}

Quoting Quoting::of_composite() {
  return {"(),", false};
}

Quoting Quoting::of_range() {
  return {"()[],", false};
}

void Quoting::apply(std::string& out, std::size_t start) const {
  const std::string_view text = std::string_view(out).substr(start);
  const bool reads_as_null =
      text.empty() || (has_null_word_ && text.size() == 4 && (text[0] | 0x20) == 'n' &&
                       ascii_lower(text) == "null");
  const auto needs_quotes = [&](char one) {
    return needs_quotes_[static_cast<unsigned char>(one)];
  };
  if (!reads_as_null && std::ranges::none_of(text, needs_quotes)) return;
  // Each level of nesting doubles the backslashes, so the length is checked before it is reached.
  require_loadable_length(text.size() + std::ranges::count_if(text, [](char one) {
                            return one == '"' || one == '\\';
                          }));
  append_quoted(out, take_tail(out, start));
}

void append_quoted(std::string& out, std::string_view text, char quote) {
  out += quote;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != quote && text[at] != '\\') continue;
    out += text.substr(start, at - start);
    out += '\\';
    start = at;
  }
  out += text.substr(start);
  out += quote;
}

void require_loadable_length(std::size_t length) {
  constexpr std::size_t kLongestLine = 0x3FFF'FFFF;  // MaxAllocSize, memutils.h
  if (length >= kLongestLine) refuse_value("the value's text would be longer than COPY can read");
}

std::string json_string(std::string_view text) {
  std::string quoted;
  append_json(quoted, text, ZeroBytes::escaped);
  return quoted;
}

void append_jsonb_string(std::string& out, std::string_view text) {
  append_json(out, text, ZeroBytes::refused);
}

void append_hex(std::string& out, Bytes bytes, Letters letters) {
  static constexpr auto kLower = hex_pairs("0123456789abcdef");
  static constexpr auto kUpper = hex_pairs("0123456789ABCDEF");
  const auto& pairs = letters == Letters::lower ? kLower : kUpper;
  const std::size_t start = out.size();
  out.resize(start + bytes.size() * 2);
  char* to = out.data() + start;
  for (const std::byte byte : bytes) {
    std::memcpy(to, pairs[std::to_integer<std::size_t>(byte)].data(), 2);
    to += 2;
  }
}

std::string hex_text(Bytes bytes) {
  std::string text;
  append_hex(text, bytes);
  return text;
}

}  // namespace pgpvac::row_export
