// The types of the extension PostGIS, whose names stand beside the definitions.
//
// A geometry or a geography (GSERIALIZED) is a SRID in three bytes, a byte of flags, perhaps more
// flags and a bounding box, and then a shape. A shape is its kind, a count, and its points, rings
// or member shapes. The text is hexadecimal EWKB, as PostGIS itself writes it, which keeps every
// bit.
#include <algorithm>

#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/modifiers.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

// The flags. PostGIS 2 wrote version 1, which is still found in upgraded databases.
constexpr unsigned kFlagZ = 0x01;         // G2FLAG_Z
constexpr unsigned kFlagM = 0x02;         // G2FLAG_M
constexpr unsigned kFlagBox = 0x04;       // G2FLAG_BBOX
constexpr unsigned kFlagGeodetic = 0x08;  // G2FLAG_GEODETIC
constexpr unsigned kFlagExtended = 0x10;  // G2FLAG_EXTENDED; in version 1 it means something else
constexpr unsigned kFlagVersion2 = 0x40;  // G2FLAG_VER_0

constexpr std::uint32_t kWkbZ = 0x80000000;     // WKBZOFFSET
constexpr std::uint32_t kWkbM = 0x40000000;     // WKBMOFFSET
constexpr std::uint32_t kWkbSrid = 0x20000000;  // WKBSRIDFLAG
constexpr std::uint8_t kWkbLittleEndian = 1;

constexpr int kGreatestSrid = 999'999;  // SRID_MAXIMUM
constexpr int kDeepestShape = 200;      // LW_PARSER_MAX_DEPTH, which no nesting reaches
constexpr const char* kMalformedGeometry = "the geometry is malformed";

// POINTTYPE to TINTYPE
enum class GeometryKind : std::uint32_t {
  point = 1,
  line,
  polygon,
  multipoint,
  multiline,
  multipolygon,
  collection,
  circular_string,
  compound_curve,
  curve_polygon,
  multicurve,
  multisurface,
  polyhedral_surface,
  triangle,
  tin,
};

// WKB numbers the last three differently.
std::uint32_t wkb_code(GeometryKind kind) {
  if (kind == GeometryKind::polyhedral_surface) return 15;  // WKB_POLYHEDRALSURFACE_TYPE
  if (kind == GeometryKind::tin) return 16;                 // WKB_TIN_TYPE
  if (kind == GeometryKind::triangle) return 17;            // WKB_TRIANGLE_TYPE
  return static_cast<std::uint32_t>(kind);
}

bool may_hold(GeometryKind whole, GeometryKind member) {
  using enum GeometryKind;
  const bool is_segment = member == line || member == circular_string;
  // clang-format off
  switch (whole) {
    case multipoint: return member == point;
    case multiline: return member == line;
    case multipolygon: case polyhedral_surface: return member == polygon;
    case compound_curve: return is_segment;
    case curve_polygon: case multicurve: return is_segment || member == compound_curve;
    case multisurface: return member == polygon || member == curve_polygon;
    case tin: return member == triangle;
    default: return member >= point && member <= tin;
  }
  // clang-format on
}

class EwkbWriter {
 public:
  // Reads the header.
  EwkbWriter(Bytes bytes, std::string& out) : reader_(value_reader(bytes)), out_(out) {
    require_loadable_length(bytes.size() * 2);
    const auto [high, middle, low, flags] = reader_.read<std::array<std::uint8_t, 4>>();
    srid_ = high << 16 | middle << 8 | low;
    if (srid_ > kGreatestSrid) refuse_value(kMalformedGeometry);
    has_z_ = (flags & kFlagZ) != 0;
    has_m_ = (flags & kFlagM) != 0;
    dimensions_ = 2 + has_z_ + has_m_;
    if ((flags & kFlagVersion2) != 0 && (flags & kFlagExtended) != 0)
      reader_.skip(sizeof(std::uint64_t));
    // A geography's box is around the globe, and so always has three dimensions.
    if ((flags & kFlagBox) != 0)
      reader_.skip(((flags & kFlagGeodetic) != 0 ? 3 : dimensions_) * 2 * sizeof(float));
  }

  GeometryKind next_kind() const { return ByteReader(reader_).read<GeometryKind>(); }

  void require_fits(std::int32_t modifier) const {
    const auto wanted = GeometryModifier::unpack(modifier);
    if (!wanted) return;
    using enum GeometryKind;
    const GeometryKind kind = next_kind();
    const auto wanted_kind = static_cast<GeometryKind>(wanted->shape);
    const bool kind_fits =
        wanted->shape == 0 || kind == wanted_kind ||
        (wanted_kind == collection && kind >= multipoint && kind <= multipolygon);
    if (!kind_fits || has_z_ != wanted->has_z || has_m_ != wanted->has_m ||
        (wanted->srid != 0 && srid_ != wanted->srid)) {
      refuse_value("the geometry has another shape or SRID than its type allows");
    }
  }

  void write() {
    write_shape(GeometryKind::collection, 1);
    if (reader_.remaining() > 0) refuse_value(kMalformedGeometry);
  }

 private:
  template <typename T>
  void put(T value) {
    append_hex(out_, bytes_of(value), Letters::upper);
  }

  void copy_points(std::size_t count) {
    append_hex(out_, reader_.take(count * dimensions_ * sizeof(double)), Letters::upper);
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by kDeepestShape
  void write_shape(GeometryKind parent, int depth) {
    const auto kind = reader_.read<GeometryKind>();
    const auto count = reader_.read<std::uint32_t>();
    if (!may_hold(parent, kind) || depth > kDeepestShape) refuse_value(kMalformedGeometry);
    const bool with_srid = depth == 1 && srid_ != 0;
    put(kWkbLittleEndian);
    put(wkb_code(kind) | (has_z_ ? kWkbZ : 0) | (has_m_ ? kWkbM : 0) | (with_srid ? kWkbSrid : 0));
    if (with_srid) put(srid_);
    switch (kind) {
      case GeometryKind::point:
        return write_point(count);
      case GeometryKind::triangle:
        if (count > 0) put(std::uint32_t{1});  // WKB has it as a polygon of one ring.
        [[fallthrough]];
      case GeometryKind::line:
      case GeometryKind::circular_string:
        put(count);
        return copy_points(count);
      case GeometryKind::polygon:
        return write_rings(count);
      default:
        put(count);
        for (std::uint32_t i = 0; i < count; ++i) write_shape(kind, depth + 1);
    }
  }

  // WKB has no count for a point, so it writes an empty one with coordinates that are NaN.
  void write_point(std::uint32_t count) {
    if (count > 1) refuse_value(kMalformedGeometry);
    if (count == 1) return copy_points(1);
    for (std::size_t i = 0; i < dimensions_; ++i) put(std::numeric_limits<double>::quiet_NaN());
  }

  // The sizes of all rings come first, padded to eight bytes.
  void write_rings(std::uint32_t count) {
    ByteReader sizes = value_reader(reader_.take(align_up(count * sizeof count, sizeof(double))));
    put(count);
    for (std::uint32_t i = 0; i < count; ++i) {
      const auto points = sizes.read<std::uint32_t>();
      put(points);
      copy_points(points);
    }
  }

  ByteReader reader_;
  std::string& out_;
  std::int32_t srid_ = 0;
  bool has_z_ = false;
  bool has_m_ = false;
  std::size_t dimensions_ = 0;
};

// The coordinates of the lower corner, and then of the upper one.
void append_corners(std::string_view name, std::span<const double> coordinates, std::string& out) {
  out += name;
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    out += i == 0 ? '(' : i == coordinates.size() / 2 ? ',' : ' ';
    append_float(out, coordinates[i]);
  }
  out += ')';
}

}  // namespace

void append_geometry(Bytes bytes, std::string& out, std::int32_t modifier) {
  EwkbWriter writer(bytes, out);
  writer.require_fits(modifier);
  writer.write();
}

void append_geography(Bytes bytes, std::string& out, std::int32_t modifier) {
  if (EwkbWriter(bytes, out).next_kind() > GeometryKind::collection)
    refuse_value(kMalformedGeometry);
  append_geometry(bytes, out, modifier);
}

// GBOX: flags, padded to eight bytes, and then the least and the greatest value on each axis.
void append_box2d(Bytes bytes, std::string& out) {
  const auto [flags, left, right, bottom, top] = value_reader(bytes).read<std::array<double, 5>>();
  append_corners("BOX", std::array{left, bottom, right, top}, out);
}

// BOX3D: both corners, and then a SRID, for which its text has no place.
void append_box3d(Bytes bytes, std::string& out) {
  append_corners("BOX3D", value_reader(bytes).read<std::array<double, 6>>(), out);
}

}  // namespace pgpvac::row_export
