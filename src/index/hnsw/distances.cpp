#include "index/hnsw/distances.hpp"

#include <cmath>
#include <limits>

namespace pgpvac::index::hnsw {
namespace {

std::size_t memory_of(const Vector& vector) {
  return vector.numbers.size() * sizeof(float) + vector.words.size() * sizeof(std::uint32_t);
}

}  // namespace

float Distances::between(ElementId a, ElementId b) {
  while (used_ > memory_) forget_oldest();
  const float distance = metric_.distance(vector_of(a), vector_of(b));
  return std::isnan(distance) ? std::numeric_limits<float>::infinity() : distance;
}

const Vector& Distances::vector_of(ElementId id) {
  Vector& vector = vectors_[id];
  if (is_kept_[id]) return vector;
  const auto [block, offset] = graph_[id].tuple;
  vector = metric_.decode(ElementTuple(pages_.read(block), offset).value());
  is_kept_[id] = true;
  kept_.push_back(id);
  used_ += memory_of(vector);
  return vector;
}

void Distances::forget_oldest() {
  const ElementId id = kept_.front();
  kept_.pop_front();
  used_ -= memory_of(vectors_[id]);
  vectors_[id] = Vector{};
  is_kept_[id] = false;
}

}  // namespace pgpvac::index::hnsw
