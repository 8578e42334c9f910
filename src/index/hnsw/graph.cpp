#include "index/hnsw/graph.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "index/hnsw/metric.hpp"
#include "index/index_tuple.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::hnsw {

// pgvector only ever appends to the chain, so it runs in block order. It passes over the new pages
// that failed insertions have left.
Graph::Graph(const Context& context, PageSource& pages, const KeepsRow& keeps_row)
    : meta_(read_meta(pages)),
      has_known_type_(find_metric(context.support_function) != nullptr),
      first_in_block_(kFirstDataBlock.value + 1) {
  BlockNumber last = kMetaBlock;
  BlockNumber next = kFirstDataBlock;
  bool has_insert_block = false;
  std::size_t tuples = 0;
  Page page;
  for (BlockNumber block = kFirstDataBlock; block < context.end; ++block) {
    try {
      pages.read(block, page);
      read_elements(block, page.view(), keeps_row);
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
    if (page.view().is_new() && block != next) continue;
    if (page.view().is_new()) throw bad_link(block, "the page is in the chain, but all zero");
    if (block != next) throw bad_link(block, "the chain of pages passes over this one");
    last = block;
    next = load_special<Special>(page.view()).next;
    has_insert_block |= block == meta_.insert_block;
    tuples += page.view().last_offset();
  }
  if (next != kNoBlock)
    throw bad_link(last, fmt::format("the chain of pages cannot go on in block {}", next.value));
  if (!has_insert_block) {
    throw bad_link(kMetaBlock, fmt::format("insertions are sent to block {}, outside the chain",
                                           meta_.insert_block.value));
  }
  verify_pairs(tuples);
  if (meta_.entry_block != kNoBlock) find_entry_point();
}

void Graph::find_entry_point() {
  entry_point_ = follow(kMetaBlock, {meta_.entry_block, meta_.entry_offset});
  const Element& entry = elements_[entry_point_];
  if (entry.life == Life::deleted) throw bad_link(kMetaBlock, "the entry point is deleted");
  if (entry.level != meta_.entry_level) {
    throw bad_link(kMetaBlock, fmt::format("the entry point has level {}, but the metapage says {}",
                                           entry.level, meta_.entry_level));
  }
}

void Graph::read_elements(BlockNumber block, PageView page, const KeepsRow& keeps_row) {
  for_each_element(block, page, [&](OffsetNumber offset, const ElementTuple& tuple) {
    Life life = Life::deleted;
    if (!tuple.is_deleted())
      life = (keeps_row ? keeps_row(tuple) : !tuple.rows().empty()) ? Life::live : Life::hollow;
    // Each of pgvector's types starts with its number of dimensions, in at least 16 bits.
    if (has_known_type_ && !tuple.is_deleted() &&
        (tuple.value().size() < sizeof(std::uint16_t) ||
         load<std::uint16_t>(tuple.value().data()) !=
             static_cast<std::uint16_t>(meta_.dimensions))) {
      throw Damage(ProblemCode::index_page, "the vector lacks the index's dimensions", offset);
    }
    if (size() == kNoElement)
      throw bad_link(block, "the index has more elements than are supported");
    elements_.push_back({.tuple = {block, offset},
                         .neighbor_tuple = tuple.neighbor_tuple(),
                         .first_link = link_count_,
                         .tuple_size = static_cast<std::uint16_t>(tuple.bytes().size()),
                         .level = tuple.level(),
                         .version = tuple.version(),
                         .life = life});
    link_count_ += meta_.links_at_level(tuple.level());
  });
  first_in_block_.push_back(size());
}

// Each element has a neighbor tuple to itself, and none of those is left over.
void Graph::verify_pairs(std::size_t tuples) const {
  std::vector<Tid> places(elements_.size());
  std::ranges::transform(elements_, places.begin(), &Element::neighbor_tuple);
  std::sort(places.begin(), places.end());
  if (const auto shared = std::adjacent_find(places.begin(), places.end());
      shared != places.end()) {
    throw bad_link(std::ranges::find(elements_, *shared, &Element::neighbor_tuple)->tuple.block,
                   fmt::format("two elements have the neighbor tuple ({},{})", shared->block.value,
                               shared->offset));
  }
  if (tuples != 2 * elements_.size()) {
    throw bad_link(kMetaBlock, fmt::format("the index has {} elements, but {} neighbor tuples",
                                           size(), tuples - size()));
  }
}

ElementId Graph::follow(BlockNumber from, Tid link) const {
  if (link.block.value < first_in_block_.size() - 1) {
    const ElementId first = first_in_block_[link.block.value];
    // Element tuples and neighbor tuples take turns, unless a pair is split over two pages.
    const ElementId end = first_in_block_[link.block.value + 1];
    const ElementId likely = first + (link.offset - 1U) / 2;
    if (likely < end && elements_[likely].tuple == link) return likely;
    for (ElementId id = first; id < end; ++id) {
      if (elements_[id].tuple == link) return id;
    }
  }
  throw bad_link(from, fmt::format("a link leads to ({},{}), where there is no element",
                                   link.block.value, link.offset));
}

// A link may lead to an element of a lower level that has taken a deleted one's place. pgvector
// leaves such links when an insertion meets its vacuum, and scans pass over them. But a scan fails
// at a deleted element, so only those that no scan meets may link to one.
template <typename Visit>
void Graph::for_each_link(PageSource& pages, Visit visit) const {
  LastPage reader(pages);
  for (const Element& element : elements_) {
    const auto [block, offset] = element.neighbor_tuple;
    if (block == kMetaBlock || block.value >= first_in_block_.size() - 1)
      throw bad_link(element.tuple.block, "an element's neighbor tuple lies outside the index");
    try {
      const NeighborTuple tuple(reader.read(block), offset);
      if (tuple.count() != meta_.links_at_level(element.level)) {
        throw bad_link(block, fmt::format("an element of level {} has room for {} links",
                                          element.level, tuple.count()));
      }
      if (tuple.version() != element.version)
        throw bad_link(block, "an element and its links have different versions");
      for (std::size_t i = 0; i < tuple.count(); ++i) {
        const Tid link = tuple.link(i);
        const ElementId id = link.offset == 0 ? kNoElement : follow(block, link);
        if (id != kNoElement && element.life == Life::live && elements_[id].life == Life::deleted)
          throw bad_link(block, "a link leads to a deleted element");
        visit(id);
      }
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
  }
}

void Graph::verify_links(PageSource& pages) const {
  for_each_link(pages, [](ElementId /*link*/) {});
}

void Graph::read_links(PageSource& pages) {
  // The levels are not verified yet, but no more links than this fit into the index.
  links_.reserve(std::min(link_count_, first_in_block_.size() * (kPageSize / kTidSize)));
  for_each_link(pages, [&](ElementId link) { links_.push_back(link); });
}

Meta Graph::meta() const {
  Meta meta = meta_;
  const bool is_empty = entry_point_ == kNoElement;
  const Tid entry = is_empty ? kNoTid : elements_[entry_point_].tuple;
  meta.entry_block = entry.block;
  meta.entry_offset = entry.offset;
  meta.entry_level = is_empty ? Meta{}.entry_level : std::int16_t{elements_[entry_point_].level};
  return meta;
}

std::size_t Graph::first_link(ElementId id, std::size_t layer) const {
  return elements_[id].first_link + (elements_[id].level - layer) * meta_.m;
}

std::span<const ElementId> Graph::links(ElementId id, std::size_t layer) const {
  const ElementId* const first = links_.data() + first_link(id, layer);
  return {first, std::find(first, first + capacity(layer), kNoElement)};
}

void Graph::set_links(ElementId id, std::size_t layer, std::span<const ElementId> links) {
  ElementId* const first = links_.data() + first_link(id, layer);
  std::fill(std::copy(links.begin(), links.end(), first), first + capacity(layer), kNoElement);
  elements_[id].has_new_links = true;
}

std::span<const ElementId> Graph::all_links(ElementId id) const {
  const Element& element = elements_[id];
  return std::span(links_).subspan(element.first_link, meta_.links_at_level(element.level));
}

}  // namespace pgpvac::index::hnsw
