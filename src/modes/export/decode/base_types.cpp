#include "modes/export/decode/base_types.hpp"

#include <algorithm>

#include "format/varlena.hpp"
#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

// What a decoder may depend on.
struct Setting {
  std::string_view format;
  std::int32_t modifier;
  const catalog::TypeCatalog& types;
};

void append_boolean(Bytes bytes, std::string& out) {
  out += load_exactly<std::uint8_t>(bytes) != 0 ? 't' : 'f';
}

template <typename Integer>
void append_stored_integer(Bytes bytes, std::string& out) {
  append_integer(out, load_exactly<Integer>(bytes));
}

template <typename Float>
void append_stored_float(Bytes bytes, std::string& out) {
  append_float(out, load_exactly<Float>(bytes));
}

// The makers of decoders, for the table below.

template <auto kAppend>
Decoder plain(const Setting& /*setting*/) {
  return Decoder::plain(kAppend);
}

template <auto kAppend>
Decoder plain_with_modifier(const Setting& setting) {
  return Decoder::plain([modifier = setting.modifier](Bytes bytes, std::string& out) {
    kAppend(bytes, out, modifier);
  });
}

// For a type that holds strings in the database's encoding. What it puts between them is ASCII, so
// one check of the whole text covers them all.
Decoder checking_strings(catalog::Encoding encoding, auto append) {
  return {[encoding, append](Bytes bytes, std::string& out) {
            const std::size_t start = out.size();
            append(bytes, out);
            require_valid_text(std::string_view(out).substr(start), encoding);
          },
          [encoding, append](Bytes bytes, std::string& out) {
            const std::size_t start = out.size();
            append(bytes, out);
            escape_copy_field(out, start, encoding);
            require_loadable_length(out.size() - start);
          }};
}

template <auto kAppend>
Decoder with_strings(const Setting& setting) {
  return checking_strings(setting.types.encoding(), kAppend);
}

Decoder jsonpath_decoder(const Setting& setting) {
  return checking_strings(setting.types.encoding(),
                          [version = setting.types.version()](Bytes bytes, std::string& out) {
                            append_jsonpath(bytes, out, version);
                          });
}

// The modifier of a varchar or a char is its length in characters, plus VARHDRSZ.
Decoder string_decoder(const Setting& setting) {
  const catalog::Encoding encoding = setting.types.encoding();
  const bool limited =
      (setting.format == "varchar" || setting.format == "bpchar") && setting.modifier >= 0;
  const std::size_t longest =
      limited ? setting.modifier - std::int64_t{kVarlenaHeaderSize} : SIZE_MAX;
  const auto fitting = [encoding, longest](Bytes bytes) {
    if (bytes.size() > longest && encoding.count_characters(as_text(bytes)) > longest) {
      refuse_value("the text is longer than its type allows");
    }
    return as_text(bytes);
  };
  return {[encoding, fitting](Bytes bytes, std::string& out) {
            require_valid_text(fitting(bytes), encoding);
            out += as_text(bytes);
          },
          [encoding, fitting](Bytes bytes, std::string& out) {
            const std::size_t start = out.size();
            append_copy_field(out, fitting(bytes), encoding);
            require_loadable_length(out.size() - start);
          }};
}

Decoder bytea_decoder(const Setting& /*setting*/) {
  return {append_bytea, append_bytea_field};
}

Decoder char_decoder(const Setting& setting) {
  return Decoder([version = setting.types.version()](Bytes bytes, std::string& out) {
    append_char(bytes, out, version);
  });
}

Decoder numeric_decoder(const Setting& setting) {
  return Decoder::plain(
      [modifier = setting.modifier, version = setting.types.version()](
          Bytes bytes, std::string& out) { append_numeric(bytes, out, modifier, version); });
}

Decoder interval_decoder(const Setting& setting) {
  return Decoder::plain([version = setting.types.version()](Bytes bytes, std::string& out) {
    append_interval(bytes, out, version);
  });
}

Decoder object_name_decoder(const Setting& setting) {
  return reg_decoder(catalog::read_object_names(setting.types, setting.format));
}

Decoder privileges_decoder(const Setting& setting) {
  return aclitem_decoder(catalog::read_role_names(setting.types), setting.types.version());
}

using Maker = Decoder (*)(const Setting&);

constexpr auto kMakers = std::to_array<std::pair<std::string_view, Maker>>({
    {"bool", plain<append_boolean>},
    {"int2", plain<append_stored_integer<std::int16_t>>},
    {"int4", plain<append_stored_integer<std::int32_t>>},
    {"int8", plain<append_stored_integer<std::int64_t>>},
    {"float4", plain<append_stored_float<float>>},
    {"float8", plain<append_stored_float<double>>},
    {"numeric", numeric_decoder},
    {"money", plain<append_money>},

    {"text", string_decoder},
    {"varchar", string_decoder},
    {"bpchar", string_decoder},
    {"xml", string_decoder},
    {"refcursor", string_decoder},
    {"name", with_strings<append_name>},
    // 9.6 gives a column this type if it has only a literal.
    {"unknown", with_strings<append_name>},
    {"char", char_decoder},
    {"bytea", bytea_decoder},
    {"bit", plain_with_modifier<append_bit>},
    {"varbit", plain_with_modifier<append_varbit>},
    {"uuid", plain<append_uuid>},
    {"inet", plain<append_inet>},
    {"cidr", plain<append_cidr>},
    {"macaddr", plain<append_macaddr>},
    {"macaddr8", plain<append_macaddr8>},

    {"date", plain<append_date>},
    {"time", plain<append_time>},
    {"timetz", plain<append_timetz>},
    {"timestamp", plain<append_timestamp>},
    {"timestamptz", plain<append_timestamptz>},
    {"interval", interval_decoder},
    {"abstime", plain<append_abstime>},
    {"reltime", plain<append_reltime>},
    {"tinterval", plain<append_tinterval>},

    {"json", with_strings<append_checked_json>},
    {"jsonb", with_strings<append_jsonb>},
    {"jsonpath", jsonpath_decoder},
    {"tsvector", with_strings<append_tsvector>},
    {"tsquery", with_strings<append_tsquery>},

    {"point", plain<append_point>},
    {"line", plain<append_line>},
    {"lseg", plain<append_lseg>},
    {"box", plain<append_box>},
    {"path", plain<append_path>},
    {"polygon", plain<append_polygon>},
    {"circle", plain<append_circle>},

    {"oid", plain<append_stored_integer<std::uint32_t>>},
    {"xid", plain<append_stored_integer<std::uint32_t>>},
    {"cid", plain<append_stored_integer<std::uint32_t>>},
    {"xid8", plain<append_stored_integer<std::uint64_t>>},
    {"tid", plain<append_tid>},
    {"pg_lsn", plain<append_lsn>},
    {"pg_snapshot", plain<append_snapshot>},
    {"txid_snapshot", plain<append_snapshot>},
    {"int2vector", plain<append_int2vector>},
    {"oidvector", plain<append_oidvector>},
    {"aclitem", privileges_decoder},
    {"regclass", object_name_decoder},
    {"regcollation", object_name_decoder},
    {"regconfig", object_name_decoder},
    {"regdictionary", object_name_decoder},
    {"regnamespace", object_name_decoder},
    {"regoper", object_name_decoder},
    {"regoperator", object_name_decoder},
    {"regproc", object_name_decoder},
    {"regprocedure", object_name_decoder},
    {"regrole", object_name_decoder},
    {"regtype", object_name_decoder},

    {"citext", string_decoder},
    {"hstore", with_strings<append_hstore>},
    {"ltree", with_strings<append_ltree>},
    {"lquery", with_strings<append_lquery>},
    {"ltxtquery", with_strings<append_ltxtquery>},
    {"vector", plain_with_modifier<append_vector>},
    {"halfvec", plain_with_modifier<append_halfvec>},
    {"sparsevec", plain_with_modifier<append_sparsevec>},
    {"geometry", plain_with_modifier<append_geometry>},
    {"geography", plain_with_modifier<append_geography>},
    {"box2d", plain<append_box2d>},
    {"box3d", plain<append_box3d>},
    {"raster", plain<append_raster>},
});

}  // namespace

Decoder base_decoder(std::string_view format, std::int32_t modifier,
                     const catalog::TypeCatalog& types) {
  for (const std::string_view wanted : {format, stand_in_for(format)}) {
    for (const auto& [name, make] : kMakers) {
      if (name == wanted) return make({wanted, modifier, types});
    }
  }
  return {};
}

std::string_view stand_in_for(std::string_view format) {
  constexpr auto kOpaque = std::to_array<std::string_view>(
      {"gtsvector", "pg_ndistinct", "pg_dependencies", "pg_mcv_list", "pg_brin_bloom_summary",
       "pg_brin_minmax_multi_summary"});
  if (format == "pg_node_tree" || format == "unknown") return "text";
  return std::ranges::count(kOpaque, format) > 0 ? "bytea" : "";
}

Decoder enum_decoder(std::span<const catalog::Type::Label> labels,
                     const catalog::Encoding& encoding) {
  const auto by_oid = std::make_shared<catalog::ObjectNames>();
  for (const catalog::Type::Label& label : labels) {
    if (encoding.is_valid(label.text)) (*by_oid)[label.oid] = label.text;
  }
  return Decoder([by_oid](Bytes bytes, std::string& out) {
    const auto found = by_oid->find(load_exactly<Oid>(bytes));
    if (found == by_oid->end()) refuse_value("the enum has no such label");
    out += found->second;
  });
}

}  // namespace pgpvac::row_export
