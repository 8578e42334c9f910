#include "index/hnsw/rewrite.hpp"

#include <algorithm>
#include <utility>

#include "index/hnsw/relink.hpp"
#include "index/index_tuple.hpp"
#include "index/page_builder.hpp"

namespace pgpvac::index::hnsw {
namespace {

// What lies in Load::state.
struct GraphProgress {
  std::uint64_t is_claimed;
};

// Hands out the places of the new index's tuples, in the way of pgvector's CreateGraphPages().
class Places {
 public:
  // An element's two tuples share a page if any page can hold both.
  std::pair<Tid, Tid> take_pair(std::size_t element_size, std::size_t neighbor_size) {
    const std::size_t both = room_for(element_size) + room_for(neighbor_size);
    if (both > room_ && both <= kPageRoom) turn_page();
    const Tid element = take(element_size);
    return {element, take(neighbor_size)};
  }
  BlockNumber last_block() const { return last_.block; }

 private:
  static constexpr std::size_t kPageRoom = kPageSize - kPageHeaderSize - sizeof(Special);

  static std::size_t room_for(std::size_t size) {
    return align_up(size, kMaxAlign) + sizeof(LinePointer);
  }
  void turn_page() {
    last_ = {last_.block + 1, 0};
    room_ = kPageRoom;
  }
  Tid take(std::size_t size) {
    if (room_for(size) > room_) turn_page();
    room_ -= room_for(size);
    ++last_.offset;
    return last_;
  }

  Tid last_{kFirstDataBlock, 0};
  std::size_t room_ = kPageRoom;
};

// Fills the new chain of pages, one after the other.
class ChainWriter {
 public:
  explicit ChainWriter(storage::NewPages& pages) : pages_(pages) {
    empty_.initialise(sizeof(Special));
    builder_.emplace(empty_.view(), page_);
  }

  // Room for the tuple at `place`, which comes right after the last one.
  std::byte* allocate(Tid place, std::size_t size) {
    if (place.block != block_) finish_page(place.block);
    return builder_->allocate(size);
  }

  void finish_page(BlockNumber next) {
    builder_->finish();
    store_special(page_, Special{.next = next});
    pages_.draft() = page_;
    pages_.commit_draft(std::exchange(block_, next));
    builder_.emplace(empty_.view(), page_);
  }

 private:
  storage::NewPages& pages_;
  BlockNumber block_ = kFirstDataBlock;
  Page empty_;
  Page page_;
  std::optional<PageBuilder> builder_;
};

class GraphTask final : public workers::StagedWork {
 public:
  explicit GraphTask(const Load& load) : load_(load) {}

  bool claim() override { return std::exchange(load_.shared<GraphProgress>().is_claimed, 1) == 0; }

  void gather() override {
    Graph graph(load_.context, load_.old_pages,
                [&](const ElementTuple& tuple) { return translate_rows(tuple); });
    graph.read_links(load_.old_pages);
    const Metric* metric = find_metric(load_.context.support_function);
    if (metric != nullptr) {
      Distances distances(graph, load_.old_pages, *metric);
      relink(graph, distances, [&] { return notice_stop(); });
    }
    // Without a metric, the hollow elements must stay to hold the graph together.
    Meta meta = graph.meta();
    meta.insert_block = choose_places(graph, metric == nullptr);
    write_elements(graph);
    write_metapage(meta, graph.entry_point());
    load_.old_pages.release({kMetaBlock, load_.context.end});
  }

 private:
  bool translate_rows(const ElementTuple& tuple) {
    std::array<Tid, ElementTuple::kMostRows> found;
    load_.tids.translate(tuple.rows(), found.data());
    const auto end =
        std::remove_if(found.begin(), found.begin() + tuple.rows().size(), TidTranslator::is_gone);
    rows_.insert(rows_.end(), found.begin(), end);
    row_counts_.push_back(static_cast<std::uint8_t>(end - found.begin()));
    return row_counts_.back() > 0;
  }

  // A read throws if the run is to stop, and relink() may go a long time without one.
  bool notice_stop() {
    constexpr std::size_t kElementsBetweenReads = 256;
    if (++relinked_ % kElementsBetweenReads == 0) read_meta(load_.old_pages);
    return true;
  }

  // Returns the last block of the new index.
  BlockNumber choose_places(const Graph& graph, bool keeps_hollow) {
    Places places;
    new_places_.assign(graph.size(), {kNoTid, kNoTid});
    for (ElementId id = 0; id < graph.size(); ++id) {
      if (graph.is_live(id) || (keeps_hollow && graph[id].life == Life::hollow)) {
        new_places_[id] = places.take_pair(graph[id].tuple_size,
                                           NeighborTuple::size_for(graph.all_links(id).size()));
      }
    }
    return places.last_block();
  }

  Tid new_place(ElementId id) const { return id == kNoElement ? kNoTid : new_places_[id].first; }

  void write_elements(const Graph& graph) {
    ChainWriter writer(load_.new_pages);
    LastPage old_pages(load_.old_pages);
    std::span<const Tid> rows = rows_;
    auto row_count = row_counts_.begin();
    for (ElementId id = 0; id < graph.size(); ++id) {
      if (graph[id].life == Life::deleted) continue;
      const std::span<const Tid> own_rows = rows.first(*row_count++);
      rows = rows.subspan(own_rows.size());
      const auto [place, neighbor_place] = new_places_[id];
      if (place == kNoTid) continue;

      const ElementTuple old(old_pages.read(graph[id].tuple.block), graph[id].tuple.offset);
      std::byte* const element = writer.allocate(place, old.bytes().size());
      std::ranges::copy(old.bytes(), element);
      ElementTuple::set_rows(element, own_rows);
      store_tid(element + ElementTuple::kNeighborsAt, neighbor_place);

      const std::size_t size = NeighborTuple::size_for(graph.all_links(id).size());
      std::byte* const neighbors = writer.allocate(neighbor_place, size);
      std::memset(neighbors, 0, size);
      neighbors[NeighborTuple::kVersionAt] = old.bytes()[ElementTuple::kVersionAt];
      fill_neighbor_tuple(graph, id, neighbors);
    }
    writer.finish_page(kNoBlock);
  }

  void fill_neighbor_tuple(const Graph& graph, ElementId id, std::byte* tuple) const {
    std::size_t count = 0;
    for (std::size_t layer = graph[id].level + 1; layer-- > 0;) {
      const std::size_t end = count + graph.capacity(layer);
      for (const ElementId link : graph.links(id, layer)) {
        if (new_place(link) != kNoTid) NeighborTuple::set_link(tuple, count++, new_place(link));
      }
      while (count < end) NeighborTuple::set_link(tuple, count++, kNoTid);
    }
    store(tuple, TupleType::neighbor);
    store(tuple + NeighborTuple::kCountAt, static_cast<std::uint16_t>(count));
  }

  void write_metapage(Meta meta, ElementId entry_point) {
    const Tid entry = new_place(entry_point);
    meta.entry_block = entry.block;
    meta.entry_offset = entry.offset;
    if (entry == kNoTid) meta.entry_level = Meta{}.entry_level;
    make_metapage(meta, load_.new_pages.draft());
    load_.new_pages.commit_draft(kMetaBlock);
  }

  Load load_;
  std::vector<Tid> rows_;                        // the new heap TIDs, in the order of the elements
  std::vector<std::uint8_t> row_counts_;         // for each element that is not deleted
  std::vector<std::pair<Tid, Tid>> new_places_;  // of each element's two tuples, if it stays
  std::size_t relinked_ = 0;
};

}  // namespace

std::size_t GraphRewriter::state_bytes() const {
  return sizeof(GraphProgress);
}

std::unique_ptr<workers::StagedWork> GraphRewriter::start(const Load& load) const {
  return std::make_unique<GraphTask>(load);
}

}  // namespace pgpvac::index::hnsw
