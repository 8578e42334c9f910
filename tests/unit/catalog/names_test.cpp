#include "catalog/names.hpp"

#include "catalog/mapper.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"
#include "support/samples/state_files.hpp"

namespace pgpvac::catalog {

using Parts = std::vector<std::string>;

TEST_CASE("names follow SQL's rules") {
  CHECK(parse_qualified_name(" Shop . ORDERS ", 2) == Parts{"shop", "orders"});
  CHECK(parse_qualified_name(R"("a.B"."c""d")", 2) == Parts{"a.B", "c\"d"});
  CHECK(parse_qualified_name("Ä", 1) == Parts{"Ä"});
  CHECK(parse_qualified_name(std::string(70, 'a'), 1) == Parts{std::string(63, 'a')});
  CHECK(parse_qualified_name(std::string(62, 'a') + "é", 1) == Parts{std::string(62, 'a')});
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

TEST_CASE("a mapper file counts only if it is whole") {
  const Version& version = *find_version(GENERATE(15, 16));
  Item file = mapper_file(version, {1259}, {16400});
  const auto damage = [&](Oid relation) {
    return damage_of([&] { Mapper(file, version).file_number(relation); });
  };
  CHECK(Mapper(file, version).file_number({1259}).value == 16400);
  CHECK(damage({1262}) == "catalog");
  SECTION("a changed byte") {
    file[12] ^= std::byte{1};
  }
  SECTION("cut off") {
    file.resize(500);
  }
  SECTION("more entries than fit") {
    put(file, 4, 65);
    seal_mapper(file, version);
  }
  CHECK(damage({1259}) == "state_file");
}

}  // namespace pgpvac::catalog
