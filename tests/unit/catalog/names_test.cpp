#include "catalog/names.hpp"

#include "catalog/encoding.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"

namespace pgpvac::catalog {

using Parts = std::vector<std::string>;

TEST_CASE("names follow SQL's rules") {
  CHECK(parse_qualified_name(" Shop . ORDERS ", 2) == Parts{"shop", "orders"});
  CHECK(parse_qualified_name(R"("a.B"."c""d")", 2) == Parts{"a.B", "c\"d"});
  CHECK(parse_qualified_name("Ä", 1) == Parts{"Ä"});
  for (const char* text : {"", "a.", ".a", "a.b.c", "a b", "\"a", "\"\"", "a\"b\"", R"("a"")"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_qualified_name(text, 2), Error);
  }
}

TEST_CASE("a suggested name can be typed back") {
  CHECK(as_typed("orders") == "orders");
  for (const char* name : {"Orders", "a b", "a.b", "a\"b", "a\\b"}) {
    CHECK(parse_qualified_name(as_typed(name), 1) == Parts{name});
  }
}

TEST_CASE("a suggestion survives the shell") {
  CHECK(for_shell("café") == "café");
  CHECK(for_shell("it's") == R"('it'\''s')");
  CHECK(for_shell("caf\xE9 '\\") == R"($'caf\xe9 \'\\')");
}

TEST_CASE("a typed name is cut where the server would cut it") {
  const Encoding ascii(0);
  const Encoding utf8(6);
  const Encoding latin1(8);
  const std::string stem(62, 'a');
  CHECK(utf8.meanings_of(stem + "bc") == Parts{stem + "b"});
  CHECK(utf8.meanings_of(stem + "é").back() == stem);
  CHECK(latin1.meanings_of(stem + "éé").back() == stem + "é");
  CHECK(ascii.meanings_of(stem + "é") == Parts{stem + "\xC3"});
}

TEST_CASE("what cannot be converted stays as it is") {
  for (const std::int32_t number : {0, 1, 6, 7, 35, -1}) {
    CAPTURE(number);
    CHECK(Encoding(number).to_utf8("caf\xE9") == "caf\xE9");
  }
}

TEST_CASE("advice for a database that is not in UTF-8 is in ASCII") {
  CHECK(Encoding(6).sql_identifier("café") == R"("café")");
  CHECK(Encoding(8).sql_identifier("café\"") == R"(U&"caf\00E9""")");
  CHECK(Encoding(5).sql_literal("𠀋") == R"(U&'\+02000B')");
}

}  // namespace pgpvac::catalog
