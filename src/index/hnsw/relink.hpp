// Leading a graph's links around its hollow elements, which pgvector does in RepairGraph().
//
// A scan counts hollow elements against hnsw.ef_search, so it returns fewer rows the more of them
// it meets. An insertion links only to the live ones among the elements that it finds, so in a
// region of hollow ones its row is lost to all scans. Afterwards neither can meet a hollow element.
#pragma once

#include "index/hnsw/distances.hpp"

namespace pgpvac::index::hnsw {

// Changes the graph in memory, so that the entry point and the links of live elements lead only to
// live elements. A graph in which they do so already stays as it is. `goes_on` is asked now and
// then; if it says no, the result is false and the graph half done.
bool relink(Graph& graph, Distances& distances, const std::function<bool()>& goes_on);

}  // namespace pgpvac::index::hnsw
