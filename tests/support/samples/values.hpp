// Stored values of the types with a decoder of their own, and the text of each.
#pragma once

#include <string>

#include "support/samples/items.hpp"

namespace pgpvac {

struct SampleValue {
  std::string type;  // as --columns spells it
  Item stored;       // without a varlena header
  std::string text;
};

inline std::vector<SampleValue> sample_values() {
  using namespace std::string_view_literals;
  using Half = std::uint16_t;
  using Long = std::int64_t;
  const auto numeric = [](Half digit) { return pack('\13', Half{0x8000}, digit); };
  return {
      {"bool", pack(true), "t"},
      {"int4", pack(-7), "-7"},
      {"float8", pack(0.1), "0.1"},
      {"numeric(8, 3)", pack(std::array<Half, 4>{0xA181, 1, 2345, 6700}), "-12345.670"},
      {"money", pack(Long{-5}), "-0.05"},
      {"varchar(20)", pack("a\tZoë, and some more"sv), "a\tZoë, and some more"},
      {"name", padded(pack('n'), 64), "n"},
      {"\"char\"", pack('c'), "c"},
      {"bytea", pack('\1', '\xFF'), "\\x01ff"},
      {"varbit", pack(9, 'a', '\0'), "011000010"},
      {"uuid", pack(Long{1}, Long{-1}), "01000000-0000-0000-ffff-ffffffffffff"},
      {"cidr", pack('\2', '\30', 0x0200C0), "192.0.2.0/24"},
      {"macaddr", pack(1, Half{2}), "01:00:00:00:02:00"},
      {"date", pack(-730120), "0001-12-31 BC"},
      {"timetz", pack(Long{500'000}, -19800), "00:00:00.5+05:30:00"},
      {"timestamptz", pack(Long{1}), "2000-01-01 00:00:00.000001+00"},
      {"interval", pack(Long{1'000'000}, 3, 14), "1 years 2 mons 3 days 00:00:01"},
      {"json", pack(R"({"a": [1.5e3, "\u00e9", null]})"sv), R"({"a": [1.5e3, "\u00e9", null]})"},
      {"jsonb",
       pack(0x20000001, 0x80000001, 0x50000017, int{'k'}, 0x40000002, 0x90000008, 0x30000000,
            8 << 2, 0x18000),
       R"({"k": [1, true]})"},
      // The items are $, a key, a filter, ==, @ and null.
      {"jsonpath", pack(1, 27, 8, 25, 14, 1, "a\0"sv, Half{29}, 0, 10, 8, 0, 16, 24, 26, 0, 0, 0),
       R"(strict $."a"?(@ == null))"},
      {"tsvector", pack(1, 2 << 1 | 1, "a'"sv, Half{2}, Half{1}, Half{0xC002}), R"('a\'':1,2A)"},
      {"tsquery", pack(3, 0x00020402, 2, 0, 0x00010801, 0, 2 << 12 | 1, 1, 0, 1, "a\0b\0"sv),
       "'a' <2> 'b':*A"},
      {"line", pack(1.0, -1.0, 0.0), "{1,-1,0}"},
      {"path", pack(2, 0, 0, 0.0, 1.0, 2.0, 3.0), "[(0,1),(2,3)]"},
      {"polygon", pack(1, Item(32), 1.0, 2.0), "((1,2))"},
      {"circle", pack(1.0, 2.0, 3.0), "<(1,2),3>"},
      {"tid", pack(Half{1}, Half{0}, Half{2}), "(65536,2)"},
      {"pg_lsn", pack(10, 1), "1/A"},
      {"pg_snapshot", pack(1, Long{10}, Long{20}, Long{15}), "10:20:15"},
      {"int2vector", pack(1, 0, 21, 2, 0, Half{1}, Half{2}), "1 2"},
      {"regclass", pack(1259), "1259"},
      {"int4[]", pack(2, 40, 23, 2, 2, 0, 5, 0b1101, 0, 1, 3, 4), "[0:1][5:6]={{1,NULL},{3,4}}"},
      {"box[]", pack(1, 32, 603, 2, 1, 0b01, 0, 1.0, 1.0, 0.0, 0.0), "{(1,1),(0,0);NULL}"},
      {"text[]", pack(1, 0, 25, 1, 1, 7 << 2, "a \""sv), R"({"a \""})"},
      {"int4range", pack(3904, 1, 5, '\2'), "[1,5)"},
      {"numrange", pack(3906, numeric(1), numeric(2), '\4'), "(1,2]"},
      {"int4multirange", pack(4451, 2, 0x80000004, '\10', '\2', Half{0}, 1, 3, 4), "{(,1),[3,4)}"},
      {"hstore", pack(0x80000001, 0x80000001, 0x40000001, 'k'), R"("k"=>NULL)"},
      {"ltree", pack(2, padded(pack(Half{1}, 'a'), 8), Half{2}, "bc"sv), "a.bc"},
      {"lquery", pack(1, Item(8), std::array<Half, 8>{24, 0x30, 1, 1, 2}, 0, Half{1}, '\2', 'a'),
       "!a@{1,2}"},
      {"ltxtquery", pack(2, 3, int{'!'}, 0, 2, 0, 0x0101, "a\0"sv), "!a*"},
      {"vector(2)", pack(2, 1.5F, -2.0F), "[1.5,-2]"},
      {"halfvec", pack(2, Half{0x3E00}, Half{0xC000}), "[1.5,-2]"},
      {"sparsevec", pack(5, 1, 0, 2, 1.5F), "{3:1.5}/5"},
      // In version 1 the flag 0x10 means read-only. In version 2 it means that more flags follow.
      {"geometry(Point, 4326)", pack("\0\x10\xE6\x10"sv, 1, 1, 1.0, 2.0),
       "0101000020E6100000000000000000F03F0000000000000040"},
      {"geometry", pack("\0\0\0\x54"sv, Long{1}, Item(16), 7, 1, 3, 1, 1, 0, 1.0, 2.0),
       "01070000000100000001030000000100000001000000000000000000F03F0000000000000040"},
      {"geography", pack("\0\x10\xE6\x0C"sv, Item(24), 2, 0), "0102000020E610000000000000"},
      {"box2d", pack(0.0, 1.0, 3.0, 2.0, 4.0, Item(25)), "BOX(1 2,3 4)"}};
}

}  // namespace pgpvac
