#include "base/text.hpp"

#include "base/byte_reader.hpp"
#include "base/units.hpp"
#include "support/catch.hpp"

namespace pgpvac {

using namespace std::string_view_literals;

TEST_CASE("values are spelled as in the server") {
  for (const char* yes : {"on", "ON", "t", "True", "y", "1"}) CHECK(parse_boolean(yes) == true);
  for (const char* no : {"off", "of", "F", "no", "0"}) CHECK(parse_boolean(no) == false);
  for (const char* bad : {"", "o", "onn", "2", "01", " on"}) CHECK(!parse_boolean(bad));

  CHECK(parse_integer("0x1F") == 31);
  CHECK(parse_integer("017") == 15);
  CHECK(parse_integer(" -2.5 ") == -2);
  CHECK(parse_integer("1e3") == 1000);
  CHECK(parse_number("017") == 17.0);
  for (const char* bad : {"", "08", "1,5", "1 000", "1kB", "1e30", "nan"})
    CHECK(!parse_integer(bad));
  for (const char* bad : {"nan", "inf", "1e999", "3%"}) CHECK(!parse_number(bad));
  CHECK(!parse_number("1\0"sv));

  CHECK(parse_bytes("64kB", 1) == 65536U);
  CHECK(parse_bytes("1.5 GB", 1024) == 3U << 29);
  CHECK(parse_bytes("100", 1024) == 102400U);
  for (const char* bad : {"-1", "1gb", "GB", "1GB x", "1s", "9999999999TB"})
    CHECK(!parse_bytes(bad, 1));
  CHECK(parse_whole_size("-1", 1 << 20) == -1);
  CHECK(parse_whole_size("30.1GB", 1024) == 30822 * 1024);
  CHECK(parse_whole_time("1.5min", 1) == 90'000);
  CHECK(parse_milliseconds("2h", 1000) == 7'200'000.0);
  CHECK(parse_milliseconds("0.5", 1000) == 500.0);
}

TEST_CASE("printable text keeps UTF-8, and spells out what could steer a terminal") {
  CHECK(printable("größe €") == "größe €");
  CHECK(printable("a\x1B[2J\n") == "a\\x1b[2J\\x0a");
  CHECK(printable("\xC2\x9B") == "\\xc2\\x9b");
  CHECK(printable("\xC0\xAF") == "\\xc0\\xaf");
  CHECK(printable("\xE2\x82") == "\\xe2\\x82");
  CHECK(printable("\xED\xA0\x80") == "\\xed\\xa0\\x80");
  CHECK(printable("\xE2\x80\xAE") == "\\xe2\\x80\\xae");
}

TEST_CASE("names and values stay text in SQL") {
  CHECK(sql_identifier("a\"; b\\") == R"("a""; b\")");
  CHECK(sql_identifier("a\n\\") == R"(U&"a\000A\005C")");
  CHECK(sql_literal("it's") == "'it''s'");
  CHECK(sql_literal("\\'") == R"(U&'\005C''')");
}

TEST_CASE("sizes are shown in powers of 1024") {
  CHECK(human_bytes(1023) == "1023 B");
  CHECK(human_bytes(1536) == "1.5 kB");
  CHECK(human_bytes(std::uint64_t{32} << 30) == "32 GB");
  CHECK(human_bytes(UINT64_MAX) == "16 EB");
}

TEST_CASE("a byte reader stops at the end, and stays where it was") {
  ByteReader reader(text_bytes("\1abcde"), ProblemCode::state_file);
  CHECK(reader.read<std::uint8_t>() == 1);
  CHECK_THROWS_AS(reader.align(8), Damage);
  CHECK_THROWS_AS(reader.take(SIZE_MAX), Damage);
  reader.align(4);
  CHECK(as_text(reader.take(2)) == "de");
}

}  // namespace pgpvac
