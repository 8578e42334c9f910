// The distances of pgvector's operator classes, between vectors as an element tuple stores them.
// They only choose links, so they need not round as pgvector's do.
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "format/handler.hpp"

namespace pgpvac::index::hnsw {

// A value of any of the types, in the form that is quickest to measure.
struct Vector {
  std::vector<float> numbers;  // all of a dense vector's, or those of a sparse one's positions
  std::vector<std::uint32_t> words;  // a bit string's bits, or a sparse vector's positions
};

struct Metric {
  // `value` lacks its varlena header. Any bytes give some vector.
  Vector (*decode)(Bytes value);
  float (*distance)(const Vector& a, const Vector& b);
};

// The metric of the operator class with that distance function (HNSW_DISTANCE_PROC). Null if the
// function is null, or not one of pgvector's.
const Metric* find_metric(const Handler* function);

}  // namespace pgpvac::index::hnsw
