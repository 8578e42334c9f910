#include "modes/estimate/sample.hpp"

#include <atomic>

#include "modes/estimate/index_sample.hpp"
#include "workers/pool.hpp"

namespace pgpvac::estimate {

std::vector<Figures> sample(const cluster::Cluster& cluster, std::span<const Target> targets,
                            const Effort& effort, const workers::Requests& requests,
                            workers::ProblemLog& problems) {
  if (targets.empty()) return {};
  // The relations are numbered through: each heap, and then its indexes.
  std::vector<std::uint32_t> sizes;
  std::vector<std::size_t> number_of_heap;
  for (const Target& target : targets) {
    number_of_heap.push_back(sizes.size());
    sizes.push_back(target.end.value);
    for (const IndexTarget& index : target.indexes) sizes.push_back(index.end.value);
  }
  const std::vector<std::uint32_t> shares = share_out(sizes, effort.pages);

  const workers::SharedArray<HeapFigures> heaps(targets.size());
  const workers::SharedArray<IndexFigures> indexes(sizes.size());
  const workers::Shared<std::atomic<std::size_t>> claimed;
  const auto sample_target = [&](PageVisits& visits, std::size_t place) {
    const Target& target = targets[place];
    std::size_t number = number_of_heap[place];
    const HeapSample heap(visits, target, shares[number]);
    const HeapFigures& figures = heaps[place] = heap.figures();
    if (target.columns == nullptr && (figures.keeps_dead || figures.counts.dead_pointers == 0))
      return;
    for (const IndexTarget& index : target.indexes) {
      if (sizes[++number] > 0)
        indexes[number] = sample_index(visits, target, heap, index, shares[number]);
    }
  };
  const auto readers = static_cast<unsigned>(std::min<std::size_t>(effort.readers, targets.size()));
  workers::run_pool(readers, [&](unsigned /*rank*/) {
    cluster.transactions.never_search();
    PageVisits visits(cluster, effort.compression, requests, problems);
    try {
      for (std::size_t place = 0; !requests.poll() && (place = (*claimed)++) < targets.size();)
        sample_target(visits, place);
    } catch (const workers::Stopped&) {
      // The leader sees the request too.
    }
  });
  requests.throw_if_stopping();

  std::vector<Figures> figures;
  figures.reserve(targets.size());
  for (std::size_t place = 0; place < targets.size(); ++place) {
    const auto own =
        indexes.span().subspan(number_of_heap[place] + 1, targets[place].indexes.size());
    figures.push_back({heaps[place], {own.begin(), own.end()}});
  }
  return figures;
}

}  // namespace pgpvac::estimate
