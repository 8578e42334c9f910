// The type modifiers (atttypmod) that pack several numbers into one.
#pragma once

#include <optional>

#include "format/varlena.hpp"

namespace pgpvac::row_export {

// make_numeric_typmod(), numeric.c: the precision in the high half, a signed scale in the low 11
// bits, and VARHDRSZ added to the whole.
struct NumericModifier {
  static constexpr int kScaleMask = 0x7FF;
  static constexpr int kScaleSign = 0x400;
  static constexpr int kOffset = kVarlenaHeaderSize;

  int precision = 0;
  int scale = 0;

  static std::optional<NumericModifier> unpack(std::int32_t modifier) {
    if (modifier < kOffset) return std::nullopt;
    const int bits = modifier - kOffset;
    return NumericModifier{bits >> 16, ((bits & kScaleMask) ^ kScaleSign) - kScaleSign};
  }
  std::int32_t pack() const { return (precision << 16 | (scale & kScaleMask)) + kOffset; }
};

// Of PostGIS's geometry and geography. TYPMOD_GET_SRID and its siblings, liblwgeom.h
struct GeometryModifier {
  static constexpr int kHasM = 0x01;
  static constexpr int kHasZ = 0x02;
  static constexpr int kShapeShift = 2;
  static constexpr int kShapeMask = 0x3F;
  static constexpr int kSridShift = 8;

  int shape = 0;  // PostGIS's number for a point, a polygon and so on, or zero for any
  bool has_z = false;
  bool has_m = false;
  int srid = 0;  // zero for any

  static std::optional<GeometryModifier> unpack(std::int32_t modifier) {
    if (modifier < 0) return std::nullopt;
    return GeometryModifier{modifier >> kShapeShift & kShapeMask, (modifier & kHasZ) != 0,
                            (modifier & kHasM) != 0, modifier >> kSridShift};
  }
  std::int32_t pack() const {
    return srid << kSridShift | shape << kShapeShift | (has_z ? kHasZ : 0) | (has_m ? kHasM : 0);
  }
};

}  // namespace pgpvac::row_export
