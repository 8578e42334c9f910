// The server's own geometric types (geo_decls.h), which are made of doubles.
#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

struct Point {
  double x;
  double y;
};

void append_coordinates(Point point, std::string& out) {
  out += '(';
  append_float(out, point.x);
  out += ',';
  append_float(out, point.y);
  out += ')';
}

// `points` must be exactly `count` of them, and at least one.
void append_points(Bytes points, std::size_t count, std::string& out) {
  if (count == 0 || points.size() != count * sizeof(Point)) {
    refuse_value("the geometric value has a wrong number of points");
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0) out += ',';
    append_coordinates(load<Point>(&points[i * sizeof(Point)]), out);
  }
}

}  // namespace

void append_point(Bytes bytes, std::string& out) {
  append_points(bytes, 1, out);
}

// The coefficients of Ax + By + C = 0.
void append_line(Bytes bytes, std::string& out) {
  constexpr double kEpsilon = 1.0E-06;  // EPSILON
  const auto line = load_exactly<std::array<double, 3>>(bytes);
  if (std::abs(line[0]) <= kEpsilon && std::abs(line[1]) <= kEpsilon)
    refuse_value("the line has no direction");
  for (std::size_t i = 0; i < line.size(); ++i) {
    out += i == 0 ? '{' : ',';
    append_float(out, line[i]);
  }
  out += '}';
}

void append_lseg(Bytes bytes, std::string& out) {
  out += '[';
  append_points(bytes, 2, out);
  out += ']';
}

void append_box(Bytes bytes, std::string& out) {
  append_points(bytes, 2, out);
}

// PATH: the number of points, whether it is closed, padding, and the points.
void append_path(Bytes bytes, std::string& out) {
  ByteReader reader = value_reader(bytes);
  const auto count = reader.read<std::uint32_t>();
  const bool closed = reader.read<std::uint32_t>() != 0;
  reader.skip(sizeof(std::uint32_t));
  out += closed ? '(' : '[';
  append_points(reader.rest(), count, out);
  out += closed ? ')' : ']';
}

// POLYGON: the number of points, the two corners of a bounding box, and the points.
void append_polygon(Bytes bytes, std::string& out) {
  ByteReader reader = value_reader(bytes);
  const auto count = reader.read<std::uint32_t>();
  reader.skip(2 * sizeof(Point));
  out += '(';
  append_points(reader.rest(), count, out);
  out += ')';
}

void append_circle(Bytes bytes, std::string& out) {
  const auto [x, y, radius] = load_exactly<std::array<double, 3>>(bytes);
  if (radius < 0) refuse_value("the circle has a negative radius");
  out += '<';
  append_coordinates({x, y}, out);
  out += ',';
  append_float(out, radius);
  out += '>';
}

}  // namespace pgpvac::row_export
