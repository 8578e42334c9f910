#include <limits>
#include <random>
#include <vector>

#include "modes/export/decode/base_types.hpp"
#include "modes/export/escape.hpp"
#include "modes/export/types.hpp"
#include "support/catch.hpp"

namespace pgpvac::row_export {
namespace {

using std::int16_t, std::int32_t, std::int64_t, std::uint16_t, std::uint32_t;
using Buffer = std::vector<std::byte>;

constexpr Oid kChar{18}, kInt4{23}, kText{25}, kFloat4{700}, kFloat8{701}, kInet{869}, kDate{1082},
    kTime{1083}, kTimestamptz{1184}, kInterval{1186}, kTimetz{1266}, kVarbit{1562}, kNumeric{1700},
    kJsonb{3802};
constexpr int32_t kLeast32 = std::numeric_limits<int32_t>::min();
constexpr int64_t kLeast64 = std::numeric_limits<int64_t>::min();

template <typename... Parts>
Buffer datum_of(const Parts&... parts) {
  Buffer buffer;
  for (const Bytes part : {bytes_of(parts)...}) {
    for (const std::byte byte : part) buffer.push_back(byte);
  }
  return buffer;
}

Decoder decoder_of(Oid type, int major = 18) {
  return Types(*find_version(major)).decoder_for(type);
}

template <typename... Parts>
std::string text(Oid type, const Parts&... parts) {
  return decoder_of(type)(datum_of(parts...));
}

template <typename... Words>
std::string numeric(Words... words) {
  return text(kNumeric, static_cast<uint16_t>(words)...);
}

Decoder int_array() {
  return decoder_of(Oid{1007});
}

// [0:1][5:6]={{1,NULL},{3,4}}
Buffer square_array() {
  return datum_of(2, 40, kInt4, 2, 2, 0, 5, 0b1101, 0, 1, 3, 4);
}

// {"k": [1, true]}
Buffer small_document() {
  return datum_of(0x20000001, 0x80000001, 0x50000017, int32_t{'k'}, 0x40000002, 0x90000008,
                  0x30000000, 8 << 2, uint16_t{0x8000}, uint16_t{1});
}

TEST_CASE("floats take the fewest digits that read back the same") {
  CHECK(text(kFloat4, 0.1F) == "0.1");
  CHECK(text(kFloat8, 0.1 + 0.2) == "0.30000000000000004");
  CHECK(text(kFloat8, -std::numeric_limits<double>::infinity()) == "-Infinity");
  CHECK(text(kFloat4, -std::numeric_limits<float>::quiet_NaN()) == "NaN");
  CHECK_THROWS_AS(text(kFloat8, 1.0F), Damage);
}

TEST_CASE("numerics keep their scale in both forms") {
  CHECK(numeric(0x8000) == "0");
  CHECK(numeric(0xA181, 1, 2345, 6700) == "-12345.670");
  CHECK(numeric(0x83FE, 120) == "0.0000012");
  CHECK(numeric(0x4001, 2, 7) == "-700000000.0");
  CHECK(numeric(0xC000) == "NaN");
  CHECK(numeric(0xF000) == "-Infinity");
  CHECK_THROWS_AS(numeric(0xE000), Damage);
  CHECK_THROWS_AS(decoder_of(kNumeric, 13)(datum_of(uint16_t{0xF000})), Damage);
  CHECK_THROWS_AS(numeric(0x8000, 10000), Damage);
  CHECK_THROWS_AS(numeric(0x0000), Damage);
}

TEST_CASE("dates and times reach the server's limits and no further") {
  CHECK(text(kDate, 59) == "2000-02-29");
  CHECK(text(kDate, -2451545) == "4714-11-24 BC");
  CHECK(text(kDate, 2145031948) == "5874897-12-31");
  CHECK(text(kDate, kLeast32) == "-infinity");
  CHECK_THROWS_AS(text(kDate, -2451546), Damage);
  CHECK_THROWS_AS(text(kDate, 2145031949), Damage);
  CHECK(text(kTimestamptz, int64_t{-1}) == "1999-12-31 23:59:59.999999+00");
  CHECK_THROWS_AS(text(kTimestamptz, kLeast64 + 1), Damage);
  CHECK(text(kTime, int64_t{86'400'000'000}) == "24:00:00");
  CHECK_THROWS_AS(text(kTime, int64_t{-1}), Damage);
  CHECK(text(kTimetz, int64_t{500'000}, -19800) == "00:00:00.5+05:30:00");
  CHECK_THROWS_AS(text(kTimetz, int64_t{0}, kLeast32), Damage);
}

TEST_CASE("intervals and \"char\" follow what the major can read") {
  CHECK(text(kInterval, int64_t{1'000'000}, 3, -14) == "-1 years -2 mons +3 days +00:00:01");
  const Buffer least = datum_of(kLeast64, kLeast32, kLeast32);
  CHECK(decoder_of(kInterval, 17)(least) == "-infinity");
  CHECK(decoder_of(kInterval, 16)(least) ==
        "-178956970 years -8 mons -2147483648 days -9223372036854775808 microseconds");
  CHECK_THROWS_AS(decoder_of(kInterval, 14)(least), Damage);
  CHECK(decoder_of(kChar, 15)(datum_of('\xC3')) == "\\303");
  CHECK_THROWS_AS(decoder_of(kChar, 14)(datum_of('\xC3')), Damage);
}

TEST_CASE("what the server would refuse is damage") {
  CHECK_THROWS_AS(text(kText, 'a', '\0'), Damage);
  CHECK_THROWS_AS(text(kVarbit, 9, 'a'), Damage);
  CHECK_THROWS_AS(text(kInet, '\2', '\41', 0), Damage);
  const std::vector<catalog::Type::Label> labels = {{Oid{7}, 1, "seven"}};
  CHECK_THROWS_AS(enum_decoder(labels, catalog::Encoding(0))(datum_of(8)), Damage);
  CHECK_THROWS_AS(text(kJsonb, 0x50000001, 0x10000006, 6 << 2, uint16_t{0xC000}), Damage);
  CHECK_THROWS_AS(text(kJsonb, 0x20000001, 0x40000000, 0x40000000), Damage);
  CHECK_THROWS_WITH(text(Oid{16384}, 1), "the type with OID 16384 has no row in pg_type");
}

TEST_CASE("arrays keep their shape, bounds and NULLs") {
  CHECK(int_array()(square_array()) == "[0:1][5:6]={{1,NULL},{3,4}}");
  CHECK(int_array()(datum_of(0, 0, kInt4)) == "{}");
  CHECK_THROWS_AS(int_array()(datum_of(0, 0, kText)), Damage);
  CHECK_THROWS_AS(int_array()(datum_of(7, 0, kInt4)), Damage);
  CHECK_THROWS_AS(int_array()(datum_of(2, 0, kInt4, 1 << 30, 1 << 30, 1, 1)), Damage);
  CHECK_THROWS_AS(int_array()(datum_of(1, 0, kInt4, 1, ~kLeast32, 5)), Damage);
}

TEST_CASE("jsonb nests to any depth") {
  CHECK(decoder_of(kJsonb)(small_document()) == R"({"k": [1, true]})");
  constexpr uint32_t kDepth = 200'000;
  std::vector<uint32_t> words;
  for (uint32_t below = kDepth - 1; below > 0; --below) {
    words.push_back(0x40000001);
    words.push_back(0x50000000 + below * 8 - 4);
  }
  words.push_back(0x40000000);
  const bool same = decoder_of(kJsonb)(std::as_bytes(std::span(words))) ==
                    std::string(kDepth, '[') + std::string(kDepth, ']');
  CHECK(same);
}

TEST_CASE("a cut value is damage, and a garbled one is damage or text") {
  std::mt19937 random(Catch::rngSeed());
  for (const auto& [decoder, whole] :
       {std::pair(int_array(), square_array()), std::pair(decoder_of(kJsonb), small_document())}) {
    for (auto end = whole.begin(); end != whole.end(); ++end) {
      CHECK_THROWS_AS(decoder(Buffer(whole.begin(), end)), Damage);
    }
    int refused = 0;
    for (int round = 0; round < 2000; ++round) {
      Buffer garbled = whole;
      garbled[random() % garbled.size()] = static_cast<std::byte>(random());
      try {
        decoder(garbled);
      } catch (const Damage&) {
        ++refused;
      }
    }
    CHECK(refused > 0);
  }
}

std::string array_element(std::string text) {
  Quoting::of_array(',').apply(text, 0);
  return text;
}

TEST_CASE("values stay data in COPY fields, arrays and JSON") {
  std::string line;
  append_copy_field(line,
                    "\\.\t\n\r\x1B"
                    "1é");
  CHECK(line == "\\\\.\\t\\n\\r\\0331é");
  CHECK(array_element("plain") == "plain");
  CHECK(array_element("") == "\"\"");
  CHECK(array_element("nuLL") == "\"nuLL\"");
  CHECK(array_element("a\"\\") == "\"a\\\"\\\\\"");
  CHECK(json_string("\"\\\n\x01é") == R"("\"\\\n\u0001é")");
  CHECK(json_string("") == R"("")");
}

TEST_CASE("a JSON string keeps bytes that are not UTF-8") {
  // LATIN1, a character that is cut off, a surrogate, an overlong form, and one beyond Unicode.
  const std::string stray =
      GENERATE("\xE9", "\xE2\x82", "\xED\xA0\x80", "\xC0\xA2", "\xF4\x90\x80\x80");
  CHECK(json_string(stray) == '"' + stray + '"');
  CHECK(json_string("é\t" + stray + "\"" + stray) == "\"é\\t" + stray + "\\\"" + stray + '"');
}

}  // namespace
}  // namespace pgpvac::row_export
