// Vacuuming and verifying an HNSW index. pgvector vacuums one in three passes, in hnswvacuum.c.
//
// The first is the sweep: all workers take the dead heap TIDs out of the elements. An element that
// loses its last one is hollow, and still serves searches as a waypoint. So any subset of these
// edits leaves a sound index.
//
// In the second, one worker leads the links around the hollow elements (relink.cpp). Old and new
// links all lead to elements that a search can pass through, so any mixture of them is sound too.
//
// The third, which marks hollow elements as deleted for insertions to reuse, is left to pgvector's
// next vacuum. No lock could keep a standby's scans away from an element while it is cleared.
#include "index/hnsw/hnsw.hpp"

#include <algorithm>

#include "index/hnsw/relink.hpp"
#include "index/hnsw/rewrite.hpp"
#include "index/tid_batch.hpp"

namespace pgpvac::index::hnsw {
namespace {

// Copies the page without the heap TIDs that are dead in `batch`, which has all of them in order.
void remove_dead_rows(BlockNumber block, PageView page, const TidBatch& batch, Page& edited) {
  edited.copy_from(page);
  zero_hole(edited);
  std::size_t index = 0;
  for_each_element(block, page, [&](OffsetNumber offset, const ElementTuple& element) {
    std::array<Tid, ElementTuple::kMostRows> staying;
    std::size_t count = 0;
    for (const Tid row : element.rows()) {
      if (!batch.is_dead(index++)) staying[count++] = row;
    }
    ElementTuple::set_rows(edited.data() + page.line_pointer(offset).position(),
                           std::span(staying).first(count));
  });
}

void write_new_links(const Graph& graph, PageStore& pages) {
  std::vector<ElementId> changed;
  for (ElementId id = 0; id < graph.size(); ++id) {
    if (graph[id].has_new_links) changed.push_back(id);
  }
  std::ranges::sort(changed, {}, [&](ElementId id) { return graph[id].neighbor_tuple.block; });
  Page page;
  for (auto next = changed.begin(); next != changed.end() && !pages.interrupted();) {
    const BlockNumber block = graph[*next].neighbor_tuple.block;
    pages.read(block, page);
    for (; next != changed.end() && graph[*next].neighbor_tuple.block == block; ++next) {
      const LinePointer pointer = page.view().line_pointer(graph[*next].neighbor_tuple.offset);
      std::size_t index = 0;
      for (const ElementId link : graph.all_links(*next)) {
        NeighborTuple::set_link(page.data() + pointer.position(), index++,
                                link == kNoElement ? kNoTid : graph[link].tuple);
      }
    }
    zero_hole(page);
    pages.commit(full_page_images_record(), std::array{PageEdit{block, &page}});
  }
}

class HnswVacuumer final : public Vacuumer {
 public:
  // A repair, or a run that was stopped, may have left links to hollow elements.
  bool wants_cleanup(const Context& /*context*/, PageSource& /*pages*/) const override {
    return true;
  }

  Sweep sweep(const Context& /*context*/, BlockNumber block, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    TidBatch batch;
    bool has_hollow = false;
    for_each_element(block, page, [&](OffsetNumber /*offset*/, const ElementTuple& element) {
      has_hollow |= element.rows().empty() && !element.is_deleted();
      for (const Tid row : element.rows()) batch.add(row);
    });
    Sweep sweep{.removed = batch.look_up(dead)};
    sweep.remaining = batch.size() - sweep.removed;
    if (has_hollow || sweep.removed > 0) sweep.state = PageState::removable;
    if (sweep.removed == 0) return sweep;
    remove_dead_rows(block, page, batch, edited);
    // A plain image is safe on a standby. No tuple moves, and a scan there checks each row in the
    // heap with an MVCC snapshot.
    sweep.record = full_page_images_record();
    return sweep;
  }

  std::uint32_t restructure(const Context& context, PageStore& pages, std::span<PageState> states,
                            const Totals& /*totals*/) const override {
    const Metric* metric = find_metric(context.support_function);
    if (metric == nullptr || pages.interrupted()) return 0;
    Graph graph(context, pages);
    graph.read_links(pages);
    const ElementId old_entry_point = graph.entry_point();
    Distances distances(graph, pages, *metric);
    if (!relink(graph, distances, [&] { return !pages.interrupted(); })) return 0;
    write_new_links(graph, pages);
    if (pages.interrupted()) return 0;
    if (graph.entry_point() != old_entry_point) {
      Page page;
      make_metapage(graph.meta(), page);
      pages.commit(full_page_images_record(), std::array{PageEdit{kMetaBlock, &page}});
    }
    std::ranges::replace(states, PageState::removable, PageState::in_use);
    return 0;
  }
};

class HnswVerifier final : public Verifier {
 public:
  void verify_identity(const Context& /*context*/, PageSource& pages) const override {
    read_meta(pages);
  }

  void list_entries(const Context& /*context*/, BlockNumber block, PageView page,
                    std::vector<Entry>& entries) const override {
    for_each_element(block, page, [&](OffsetNumber offset, const ElementTuple& element) {
      for (const Tid row : element.rows()) entries.push_back({row, offset});
    });
  }

  void verify_structure(const Context& context, PageSource& pages,
                        const DamageSink& report) const override {
    try {
      Graph(context, pages).verify_links(pages);
    } catch (const Damage& damage) {
      report(damage.in_block(kMetaBlock.value));
    }
  }
};

constexpr Traits kTraits{
    .counts_rows = true,
    .repacks = true,
    .indexes_every_row = false,  // a NULL has no entry, nor has a zero vector under cosine distance
    .needs_restructuring = true,
};
constexpr HnswVerifier kVerifier;
constexpr HnswVacuumer kVacuumer;
constexpr GraphRewriter kRewriter;
constexpr AccessMethod kMethod{.library = "vector",
                               .symbol = "hnswhandler",
                               .traits = kTraits,
                               .verifier = &kVerifier,
                               .vacuumer = &kVacuumer,
                               .rewriter = &kRewriter};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::hnsw
