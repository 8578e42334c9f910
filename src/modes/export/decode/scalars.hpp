// The functions that write the base types' values. Each behaves as decoder.hpp says of a Decoder,
// but leaves it to base_types.cpp to check that the text is valid in the database's encoding.
// A `modifier` is the column's atttypmod, which is negative if there is none.
#pragma once

#include <compare>

#include "base/byte_reader.hpp"
#include "format/version.hpp"
#include "modes/export/decode/decoder.hpp"

namespace pgpvac::row_export {

inline ByteReader value_reader(Bytes bytes) {
  return {bytes, ProblemCode::tuple_data};
}

// strings.cpp
void append_name(Bytes bytes, std::string& out);
void append_char(Bytes bytes, std::string& out, const Version& version);
void append_bytea(Bytes bytes, std::string& out);
void append_bytea_field(Bytes bytes, std::string& out);
void append_bit(Bytes bytes, std::string& out, std::int32_t modifier);
void append_varbit(Bytes bytes, std::string& out, std::int32_t modifier);
void append_uuid(Bytes bytes, std::string& out);
void append_inet(Bytes bytes, std::string& out);
void append_cidr(Bytes bytes, std::string& out);
void append_macaddr(Bytes bytes, std::string& out);
void append_macaddr8(Bytes bytes, std::string& out);

// numeric.cpp
void append_numeric(Bytes bytes, std::string& out, std::int32_t modifier, const Version& version);
// Throws Damage for NaN and the infinities too, which JSON lacks.
void append_finite_numeric(Bytes bytes, std::string& out);
std::strong_ordering compare_numerics(Bytes left, Bytes right);
void append_money(Bytes bytes, std::string& out);

// datetime.cpp
void append_date(Bytes bytes, std::string& out);
void append_time(Bytes bytes, std::string& out);
void append_timetz(Bytes bytes, std::string& out);
void append_timestamp(Bytes bytes, std::string& out);
void append_timestamptz(Bytes bytes, std::string& out);
void append_interval(Bytes bytes, std::string& out, const Version& version);
// These three types went with PostgreSQL 12.
void append_abstime(Bytes bytes, std::string& out);
void append_reltime(Bytes bytes, std::string& out);
void append_tinterval(Bytes bytes, std::string& out);

// json.cpp, jsonb.cpp and jsonpath.cpp
void append_checked_json(Bytes bytes, std::string& out);
void append_jsonb(Bytes bytes, std::string& out);
void append_jsonpath(Bytes bytes, std::string& out, const Version& version);

// geometry.cpp
void append_point(Bytes bytes, std::string& out);
void append_line(Bytes bytes, std::string& out);
void append_lseg(Bytes bytes, std::string& out);
void append_box(Bytes bytes, std::string& out);
void append_path(Bytes bytes, std::string& out);
void append_polygon(Bytes bytes, std::string& out);
void append_circle(Bytes bytes, std::string& out);

// system.cpp
void append_tid(Bytes bytes, std::string& out);
void append_lsn(Bytes bytes, std::string& out);
void append_snapshot(Bytes bytes, std::string& out);
void append_int2vector(Bytes bytes, std::string& out);
void append_oidvector(Bytes bytes, std::string& out);

// text_search.cpp
void append_tsvector(Bytes bytes, std::string& out);
void append_tsquery(Bytes bytes, std::string& out);

// hstore.cpp and ltree.cpp
void append_hstore(Bytes bytes, std::string& out);
void append_ltree(Bytes bytes, std::string& out);
void append_lquery(Bytes bytes, std::string& out);
void append_ltxtquery(Bytes bytes, std::string& out);

// pgvector.cpp
void append_vector(Bytes bytes, std::string& out, std::int32_t modifier);
void append_halfvec(Bytes bytes, std::string& out, std::int32_t modifier);
void append_sparsevec(Bytes bytes, std::string& out, std::int32_t modifier);

// postgis.cpp
void append_geometry(Bytes bytes, std::string& out, std::int32_t modifier);
void append_geography(Bytes bytes, std::string& out, std::int32_t modifier);
void append_box2d(Bytes bytes, std::string& out);
void append_box3d(Bytes bytes, std::string& out);

// raster.cpp
void append_raster(Bytes bytes, std::string& out);

}  // namespace pgpvac::row_export
