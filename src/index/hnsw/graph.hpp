// The elements and links of an HNSW index, in memory and without their vectors.
#pragma once

#include <functional>
#include <vector>

#include "index/hnsw/page.hpp"

namespace pgpvac::index::hnsw {

// An element's rank in the order of the element tuples.
using ElementId = std::uint32_t;
inline constexpr ElementId kNoElement = UINT32_MAX;

enum class Life : std::uint8_t {
  live,
  hollow,   // it has lost its rows, but a search can still pass through it
  deleted,  // pgvector has cleared its vector and its links
};

struct Element {
  Tid tuple;
  Tid neighbor_tuple;
  std::size_t first_link = 0;
  std::uint16_t tuple_size = 0;
  std::uint8_t level = 0;
  std::uint8_t version = 0;
  Life life = Life::live;
  bool has_new_links = false;
};

// Whatever reads pages here throws Damage, with its block, at the first fault.
class Graph {
 public:
  // Says whether an element that is not deleted keeps a row. It is asked about each, in order.
  using KeepsRow = std::function<bool(const ElementTuple&)>;

  // Reads the elements, and verifies the chain of pages and the metapage's links.
  Graph(const Context& context, PageSource& pages, const KeepsRow& keeps_row = {});

  // Both verify that every link leads to an element. Only the second needs memory for the links.
  void verify_links(PageSource& pages) const;
  void read_links(PageSource& pages);

  // With the entry point as it is now.
  Meta meta() const;
  ElementId size() const { return static_cast<ElementId>(elements_.size()); }
  const Element& operator[](ElementId id) const { return elements_[id]; }
  bool is_live(ElementId id) const { return elements_[id].life == Life::live; }

  ElementId entry_point() const { return entry_point_; }
  void set_entry_point(ElementId id) { entry_point_ = id; }

  std::size_t capacity(std::size_t layer) const { return layer == 0 ? 2 * meta_.m : meta_.m; }
  // The links in use. `layer` must not be above the element's level.
  std::span<const ElementId> links(ElementId id, std::size_t layer) const;
  // `links` has no more than capacity(), and does not lie in the graph's own memory.
  void set_links(ElementId id, std::size_t layer, std::span<const ElementId> links);
  // Those of all layers, as in the neighbor tuple. An unused one is kNoElement.
  std::span<const ElementId> all_links(ElementId id) const;

 private:
  void read_elements(BlockNumber block, PageView page, const KeepsRow& keeps_row);
  void verify_pairs(std::size_t tuples) const;
  void find_entry_point();
  template <typename Visit>
  void for_each_link(PageSource& pages, Visit visit) const;
  ElementId follow(BlockNumber from, Tid link) const;
  std::size_t first_link(ElementId id, std::size_t layer) const;

  Meta meta_;
  bool has_known_type_;  // of its values
  std::vector<Element> elements_;
  std::vector<ElementId> first_in_block_;  // for each block, and one more
  std::vector<ElementId> links_;
  std::size_t link_count_ = 0;
  ElementId entry_point_ = kNoElement;
};

}  // namespace pgpvac::index::hnsw
