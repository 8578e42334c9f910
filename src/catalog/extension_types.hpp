// The base types of extensions whose formats we know.
#pragma once

#include <array>
#include <string_view>

#include "format/heap_tuple.hpp"

namespace pgpvac::catalog {

struct ExtensionType {
  std::string_view extension;
  std::string_view name;
  // Where its input function is: the start of the library's file name, and the symbol.
  std::string_view library;
  std::string_view input_symbol;
  ColumnLayout layout = {ColumnLayout::kVarlena, 4};
  char delimiter = ',';
};

inline constexpr auto kExtensionTypes = std::to_array<ExtensionType>({
    {"citext", "citext", "", "textin"},
    {"hstore", "hstore", "hstore", "hstore_in"},
    {"ltree", "ltree", "ltree", "ltree_in"},
    {"ltree", "lquery", "ltree", "lquery_in"},
    {"ltree", "ltxtquery", "ltree", "ltxtq_in"},
    {"vector", "vector", "vector", "vector_in"},
    {"vector", "halfvec", "vector", "halfvec_in"},
    {"vector", "sparsevec", "vector", "sparsevec_in"},
    {"postgis", "geometry", "postgis", "LWGEOM_in", {ColumnLayout::kVarlena, 8}, ':'},
    {"postgis", "geography", "postgis", "geography_in", {ColumnLayout::kVarlena, 8}, ':'},
    {"postgis", "box2d", "postgis", "BOX2D_in", {65, 4}},
    {"postgis", "box3d", "postgis", "BOX3D_in", {52, 8}},
    {"postgis_raster", "raster", "postgis_raster", "RASTER_in", {ColumnLayout::kVarlena, 8}},
});

}  // namespace pgpvac::catalog
