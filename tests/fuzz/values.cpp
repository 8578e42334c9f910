// The decoders of values, and the parser of --columns.
#include "support/samples/values.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "modes/export/decode/base_types.hpp"
#include "modes/export/decode/containers.hpp"
#include "modes/export/sql/column_list.hpp"
#include "modes/export/sql/script.hpp"
#include "target.hpp"

namespace pgpvac::fuzz {
namespace {

using row_export::Decoder;
using row_export::Types;

constexpr std::int32_t kUtf8 = 6;  // PG_UTF8, pg_wchar.h

// The newest major has every type.
const Types& newest_types() {
  static const Types types(supported_versions().back(), kUtf8);
  return types;
}

Decoder decoder_named(const std::string& type) {
  return row_export::parse_columns("v " + type, newest_types()).front().decoder;
}

void expect_sound_field(const Decoder& decoder, Bytes value) {
  std::string field;
  decoder.append_field(value, field);
  ensure(std::ranges::none_of(field, is_control), "a field has no control character");
  ensure(utf8_prefix_length(field) == field.size(), "a field is valid in its encoding");
  must_accept([&] {
    ensure(decoder(value).find('\0') == std::string::npos,
           "no text has a zero byte, which COPY refuses");
  });
}

void decode_value(Input& input) {
  static const std::vector<Decoder> decoders = [] {
    std::vector<Decoder> all;
    for (const SampleValue& sample : sample_values()) all.push_back(decoder_named(sample.type));
    return all;
  }();
  const Decoder& decoder = decoders[input.number<std::uint8_t>() % decoders.size()];
  expect_sound_field(decoder, input.rest());
}

std::vector<Item> value_seeds(const Version& /*version*/) {
  std::vector<Item> seeds;
  for (const SampleValue& sample : sample_values()) {
    seeds.push_back(pack(static_cast<std::uint8_t>(seeds.size()), sample.stored));
  }
  return seeds;
}

// A composite of an aclitem, a dropped attribute, and a range of text.
void decode_composite(Input& input) {
  const auto member = [](ColumnLayout layout, Decoder decoder) {
    return row_export::Member{layout, std::make_shared<const Decoder>(std::move(decoder))};
  };
  constexpr ColumnLayout kVarlena{ColumnLayout::kVarlena, 4};
  static const Decoder decoder = row_export::composite_decoder(
      {{member({16, 8},
               row_export::aclitem_decoder({{Oid{10}, "owner"}}, supported_versions().back()))},
       {{{4, 4}, nullptr}},
       {member(kVarlena, row_export::range_decoder("", member(kVarlena, decoder_named("text"))))}});
  expect_sound_field(decoder, input.rest());
}

std::vector<Item> composite_seeds(const Version& /*version*/) {
  const Item header = pack(Item(14), std::uint16_t{3}, std::uint16_t{0}, std::uint16_t{24});
  return {pack(header, 0, 10, 3, 1, 7, '\25', 0, '\5', '"', '\5', 'b', '\2')};
}

void parse_column_list(Input& input) {
  const Item text = input.rest();
  const std::vector<row_export::Field> fields =
      row_export::parse_columns(as_text(text), newest_types());
  for (const auto& [column, decoder] : fields)
    ensure(decoder && column.layout.length != 0, "each column has a decoder and a size");
  const row_export::ScriptTable table{{}, "public", "t", fields, "t.copy"};
  const std::string script = row_export::make_script(newest_types(), {&table, 1}).text;
  ensure(utf8_prefix_length(script) == script.size(), "the script is valid in its encoding");
  ensure(script.find("\n\\") == script.rfind("\n\\"), "no name becomes a command of psql");
}

std::vector<Item> column_list_seeds(const Version& /*version*/) {
  std::vector<Item> seeds;
  for (const std::string_view text :
       {"id int, name text, price numeric(8, 2), tags text[], - regclass, \"a\"\"\n\\b\" "
        "geometry(PointZ, 4326)",
        "CREATE TABLE s.t (a serial PRIMARY KEY, -- one\n b timestamp(3) with time zone DEFAULT "
        "now() + '1'::interval day, "
        "c float(9) /* two */ CHECK (c > 0), d character varying(3) DEFAULT E'\\'', UNIQUE (a, "
        "b));"}) {
    seeds.push_back(pack(text));
  }
  return seeds;
}

}  // namespace

std::vector<Parser> parsers() {
  return {{"value", decode_value, value_seeds},
          {"composite", decode_composite, composite_seeds},
          {"columns", parse_column_list, column_list_seeds}};
}

}  // namespace pgpvac::fuzz
