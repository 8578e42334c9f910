// Sampling one index. Which of its entries are dead is taken from the sample of its heap.
#pragma once

#include "modes/estimate/heap_sample.hpp"

namespace pgpvac::estimate {

IndexFigures sample_index(PageVisits& visits, const Target& table, const HeapSample& heap,
                          const IndexTarget& index, std::uint32_t pages);

// The size of the index after a rewrite that leaves it that many entries.
std::uint32_t rewritten_pages(const IndexTarget& index, const IndexFigures& figures,
                              double entries);

}  // namespace pgpvac::estimate
