// The distances between a graph's elements. Their vectors are read from the index when they are
// needed, and only so many are kept, so the index may be larger than the machine's memory.
#pragma once

#include <deque>

#include "index/hnsw/graph.hpp"
#include "index/hnsw/metric.hpp"

namespace pgpvac::index::hnsw {

class Distances {
 public:
  static constexpr std::size_t kUsualMemory = std::size_t{256} << 20;

  Distances(const Graph& graph, PageSource& pages, const Metric& metric,
            std::size_t memory = kUsualMemory)
      : graph_(graph),
        pages_(pages),
        metric_(metric),
        memory_(memory),
        vectors_(graph.size()),
        is_kept_(graph.size()) {}

  // Neither element may be deleted. The result is never NaN, so distances can be sorted.
  float between(ElementId a, ElementId b);

 private:
  const Vector& vector_of(ElementId id);
  void forget_oldest();

  const Graph& graph_;
  LastPage pages_;
  const Metric& metric_;
  std::size_t memory_;
  std::size_t used_ = 0;
  std::vector<Vector> vectors_;
  std::vector<bool> is_kept_;
  std::deque<ElementId> kept_;  // the oldest first
};

}  // namespace pgpvac::index::hnsw
