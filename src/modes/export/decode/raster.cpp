// The type raster of the extension postgis_raster, whose names stand beside the definitions.
//
// A raster is a header and then its bands. A band is a byte with its pixel type and flags, the
// value that means "no data", and its pixels or the name of the file that has them. The text is
// hexadecimal WKB, as PostGIS itself writes it: the same bytes without their padding.
#include <algorithm>

#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/scalars.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

// rt_raster_serialized_t, after its varlena header.
struct RasterHeader {
  std::uint16_t version;
  std::uint16_t bands;                             // numBands
  std::array<std::byte, 6 * sizeof(double)> grid;  // scaleX to skewY
  std::int32_t srid;
  std::uint16_t width;
  std::uint16_t height;
};
static_assert(sizeof(RasterHeader) == 60);

constexpr unsigned kPixelTypeMask = 0x0F;  // BANDTYPE_PIXTYPE_MASK
constexpr unsigned kBandInFile = 0x80;     // BANDTYPE_FLAG_OFFDB
constexpr std::size_t kBandAlignment = 8;
constexpr const char* kMalformedRaster = "the raster is malformed";

// By rt_pixtype, from PT_1BB to PT_64BF; zero where there is no such type. A pixel of fewer than
// eight bits takes a whole byte.
constexpr std::array<unsigned, kPixelTypeMask + 1> kPixelBits{1,  2,  4,  8, 8,  16,
                                                              16, 32, 32, 0, 32, 64};

void append_band(ByteReader& reader, std::size_t pixel_count, std::string& out) {
  const auto copy = [&](std::size_t size) {
    const Bytes bytes = reader.take(size);
    append_hex(out, bytes, Letters::upper);
    return bytes;
  };
  const auto type = std::to_integer<unsigned>(copy(1)[0]);
  const unsigned bits = kPixelBits[type & kPixelTypeMask];
  if (bits == 0) refuse_value(kMalformedRaster);
  const std::size_t pixel_size = divide_up(bits, 8);
  reader.skip(pixel_size - 1);
  copy(pixel_size);  // nodataval
  if ((type & kBandInFile) != 0) {
    copy(1);  // the band's number in the file
    copy(terminated_text(reader.rest()).size() + 1);
    return;
  }
  const Bytes pixels = copy(pixel_count * pixel_size);
  const auto is_too_large = [&](std::byte pixel) { return (pixel >> bits) != std::byte{}; };
  if (bits < 8 && std::ranges::any_of(pixels, is_too_large)) refuse_value(kMalformedRaster);
}

}  // namespace

void append_raster(Bytes bytes, std::string& out) {
  require_loadable_length(bytes.size() * 2);
  ByteReader reader = value_reader(bytes);
  const auto header = reader.read<RasterHeader>();
  if (header.version != 0) refuse_value(kMalformedRaster);
  out += "01";  // little-endian
  append_hex(out, bytes_of(header), Letters::upper);
  // The header ends at an aligned place, which the bands' padding is counted from.
  ByteReader bands = value_reader(reader.rest());
  for (unsigned band = 0; band < header.bands; ++band) {
    append_band(bands, std::size_t{header.width} * header.height, out);
    bands.align(kBandAlignment);
  }
  if (bands.remaining() > 0) refuse_value(kMalformedRaster);
}

}  // namespace pgpvac::row_export
