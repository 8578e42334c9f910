// An element that loses only a few links does without them. Any other gets new links in the way
// that a new element does (Malkov and Yashunin, "Efficient and robust approximate nearest neighbor
// search using Hierarchical Navigable Small World graphs"). Until the end, hollow elements stay in
// the graph as waypoints for those searches.
#include "index/hnsw/relink.hpp"

#include <algorithm>
#include <limits>
#include <queue>
#include <utility>

namespace pgpvac::index::hnsw {
namespace {

// An element needs no search while it lacks at most one in this many links of the lowest layer.
constexpr std::size_t kSpareLinks = 16;
constexpr std::size_t kWidestSearch = 1000;  // HNSW_MAX_EF_CONSTRUCTION

// An element, with its distance from the one that links are chosen for.
struct Candidate {
  float distance;
  ElementId id;

  friend bool operator<(Candidate a, Candidate b) {
    return a.distance != b.distance ? a.distance < b.distance : a.id < b.id;
  }
  friend bool operator>(Candidate a, Candidate b) { return b < a; }
};
using Candidates = std::vector<Candidate>;

class Relinker {
 public:
  Relinker(Graph& graph, Distances& distances)
      : graph_(graph),
        distances_(distances),
        width_(std::clamp<std::size_t>(graph.meta().ef_construction, graph.capacity(0),
                                       kWidestSearch)),
        last_search_(graph.size()),
        incoming_(graph.size()) {
    for (ElementId id = 0; id < graph.size(); ++id) {
      if (!graph.is_live(id)) continue;
      for (const ElementId link : graph.links(id, 0)) ++incoming_[link];
    }
  }

  bool run(const std::function<bool()>& goes_on) {
    if (!leads_to_lost_elements()) return true;
    if (graph_.entry_point() == kNoElement) choose_entry_point();
    for (const ElementId id : elements_in_need()) {
      if (!goes_on()) return false;
      find_links(id, Start::also_at_itself);
    }
    choose_entry_point();
    drop_lost_links();

    // All links to an element may have come from hollow ones, or have been replaced.
    std::vector<bool> is_reached(graph_.size());
    reach_from(graph_.entry_point(), is_reached);
    for (ElementId id = 0; id < graph_.size(); ++id) {
      if (is_reached[id] || !graph_.is_live(id)) continue;
      if (!goes_on()) return false;
      find_links(id, Start::only_at_entry_point);
      reach_from(id, is_reached);
    }
    return true;
  }

 private:
  enum class Start { also_at_itself, only_at_entry_point };

  bool is_waypoint(ElementId id, std::size_t layer) const {
    return graph_[id].life != Life::deleted && graph_[id].level >= layer;
  }
  bool is_lost(ElementId link) const { return link != kNoElement && !graph_.is_live(link); }
  std::size_t count_lost(std::span<const ElementId> links) const {
    return std::ranges::count_if(links, [&](ElementId link) { return is_lost(link); });
  }

  bool leads_to_lost_elements() const {
    for (ElementId id = 0; id < graph_.size(); ++id) {
      if (graph_.is_live(id) &&
          (graph_.entry_point() == kNoElement || count_lost(graph_.all_links(id)) > 0))
        return true;
    }
    return is_lost(graph_.entry_point());
  }

  bool is_in_need(ElementId id) const {
    if (!graph_.is_live(id)) return false;
    const std::span<const ElementId> lowest = graph_.links(id, 0);
    const std::size_t lost = count_lost(lowest);
    const std::size_t lacking = graph_.capacity(0) - lowest.size() + lost;
    // The higher layers have few elements, and their links span long distances.
    return count_lost(graph_.all_links(id)) > lost ||
           (lost > 0 && lacking * kSpareLinks > graph_.capacity(0));
  }

  // Neighbors follow each other here, so a search finds most vectors kept from those before it.
  std::vector<ElementId> elements_in_need() const {
    std::vector<ElementId> order;
    std::vector<bool> is_reached(graph_.size());
    for (ElementId id = 0; id < graph_.size(); ++id) {
      reach_from(id, is_reached, [&](ElementId reached) {
        if (is_in_need(reached)) order.push_back(reached);
      });
    }
    return order;
  }

  // Follows the links of the lowest layer, depth first.
  void reach_from(ElementId start, std::vector<bool>& is_reached,
                  const std::function<void(ElementId)>& visit = {}) const {
    if (start == kNoElement || is_reached[start]) return;
    is_reached[start] = true;
    for (std::vector<ElementId> waiting{start}; !waiting.empty();) {
      const ElementId id = waiting.back();
      waiting.pop_back();
      if (visit) visit(id);
      for (const ElementId link : graph_.links(id, 0)) {
        if (!is_reached[link]) waiting.push_back(link);
        is_reached[link] = true;
      }
    }
  }

  void choose_entry_point() {
    ElementId best = is_lost(graph_.entry_point()) ? kNoElement : graph_.entry_point();
    for (ElementId id = 0; id < graph_.size(); ++id) {
      if (graph_.is_live(id) && (best == kNoElement || graph_[id].level > graph_[best].level))
        best = id;
    }
    graph_.set_entry_point(best);
  }

  void drop_lost_links() {
    for (ElementId id = 0; id < graph_.size(); ++id) {
      if (!graph_.is_live(id) || count_lost(graph_.all_links(id)) == 0) continue;
      for (std::size_t layer = 0; layer <= graph_[id].level; ++layer) {
        std::vector<ElementId> links = links_of(id, layer);
        std::erase_if(links, [&](ElementId link) { return is_lost(link); });
        set_links(id, layer, links);
      }
    }
  }

  // `id` is live.
  void set_links(ElementId id, std::size_t layer, std::span<const ElementId> links) {
    if (layer == 0) {
      for (const ElementId link : graph_.links(id, 0)) --incoming_[link];
      for (const ElementId link : links) ++incoming_[link];
    }
    graph_.set_links(id, layer, links);
  }

  std::vector<ElementId> links_of(ElementId id, std::size_t layer) const {
    const std::span<const ElementId> links = graph_.links(id, layer);
    return {links.begin(), links.end()};
  }

  // Goes down the layers from the entry point, and replaces the element's links in each of its own.
  void find_links(ElementId id, Start start) {
    const ElementId entry = graph_.entry_point();
    const std::size_t level = graph_[id].level;
    Candidates starts{{distances_.between(id, entry), entry}};
    for (std::size_t layer = std::max<std::size_t>(graph_[entry].level, level) + 1; layer-- > 0;) {
      const bool is_own = layer <= level;
      if (is_own && start == Start::also_at_itself)
        starts.push_back({std::numeric_limits<float>::lowest(), id});
      const Candidates nearest = search(id, starts, layer, is_own ? width_ : 1);
      if (!nearest.empty()) starts = nearest;
      if (!is_own) continue;
      const std::vector<ElementId> links = choose(nearest, graph_.capacity(layer));
      set_links(id, layer, links);
      // The nearest that can must link back, or nothing might lead to the element.
      bool has_way_in = false;
      for (const ElementId link : links) has_way_in |= link_back(link, id, layer, !has_way_in);
    }
  }

  // The `width` live elements nearest to `id` that a search of one layer finds, the nearest first.
  Candidates search(ElementId id, const Candidates& starts, std::size_t layer, std::size_t width) {
    ++searches_;
    std::priority_queue<Candidate, Candidates, std::greater<>> open;
    std::priority_queue<Candidate> nearest;
    const auto is_first_visit = [&](ElementId other) {
      return std::exchange(last_search_[other], searches_) != searches_ &&
             is_waypoint(other, layer);
    };
    const auto is_too_far = [&](Candidate candidate) {
      return nearest.size() == width && candidate > nearest.top();
    };
    const auto consider = [&](Candidate candidate) {
      if (is_too_far(candidate)) return;
      open.push(candidate);
      if (candidate.id != id && graph_.is_live(candidate.id)) nearest.push(candidate);
      if (nearest.size() > width) nearest.pop();
    };

    for (const Candidate start : starts) {
      if (is_first_visit(start.id)) consider(start);
    }
    std::size_t detours = 0;
    while (!open.empty() && !is_too_far(open.top())) {
      const ElementId from = open.top().id;
      open.pop();
      // Where nearly all elements are hollow, passing through each of them would find little more.
      if (!graph_.is_live(from) && nearest.size() == width && ++detours > width) continue;
      for (const ElementId link : graph_.links(from, layer)) {
        if (is_first_visit(link)) consider({distances_.between(id, link), link});
      }
    }
    Candidates sorted(nearest.size());
    for (std::size_t i = sorted.size(); i-- > 0; nearest.pop()) sorted[i] = nearest.top();
    return sorted;
  }

  // A link is covered, and adds little, if a search gets there as well through a nearer one.
  bool covers(ElementId nearer, Candidate link) {
    return distances_.between(link.id, nearer) <= link.distance;
  }

  // The `capacity` most useful links among the candidates, which are sorted. Covered ones come
  // last.
  std::vector<ElementId> choose(const Candidates& candidates, std::size_t capacity) {
    std::vector<ElementId> links;
    std::vector<ElementId> covered;
    for (const Candidate candidate : candidates) {
      if (links.size() == capacity) break;
      const bool is_covered =
          std::ranges::any_of(links, [&](ElementId nearer) { return covers(nearer, candidate); });
      (is_covered ? covered : links).push_back(candidate.id);
    }
    links.insert(links.end(), covered.begin(), covered.end());
    links.resize(std::min(links.size(), capacity));
    return links;
  }

  // Offers `owner` a link to `id`. If it has no room, it gives up a lost link or else its least
  // useful one. That may be the new one, unless `must_stay`, but not the only link to an element.
  // Returns whether it now has the link.
  bool link_back(ElementId owner, ElementId id, std::size_t layer, bool must_stay) {
    std::vector<ElementId> links = links_of(owner, layer);
    if (std::ranges::find(links, id) != links.end()) return true;
    const auto lost = std::ranges::find_if(links, [&](ElementId link) { return is_lost(link); });
    if (links.size() < graph_.capacity(layer)) {
      links.push_back(id);
    } else if (lost != links.end()) {
      *lost = id;
    } else {
      links.push_back(id);
      const ElementId dropped = least_useful(owner, links, [&](ElementId link) {
        return link == id ? !must_stay : layer > 0 || incoming_[link] > 1;
      });
      if (dropped == kNoElement || dropped == id) return false;
      links.erase(std::ranges::find(links, dropped));
    }
    set_links(owner, layer, links);
    return true;
  }

  // Of the links that may go, the farthest that any nearer one covers, or else the farthest. One of
  // the last few is nearly always covered, so this needs far fewer distances than choose() would.
  ElementId least_useful(ElementId owner, const std::vector<ElementId>& links, auto may_go) {
    Candidates sorted;
    sorted.reserve(links.size());
    for (const ElementId link : links) sorted.push_back({distances_.between(owner, link), link});
    std::sort(sorted.begin(), sorted.end());
    ElementId farthest = kNoElement;
    for (auto link = sorted.end(); link != sorted.begin();) {
      if (!may_go((--link)->id)) continue;
      const auto is_cover = [&](Candidate nearer) { return covers(nearer.id, *link); };
      if (std::any_of(sorted.begin(), link, is_cover)) return link->id;
      if (farthest == kNoElement) farthest = link->id;
    }
    return farthest;
  }

  Graph& graph_;
  Distances& distances_;
  std::size_t width_;                       // of a search for links
  std::vector<std::uint64_t> last_search_;  // for each element, the last search that has visited it
  std::vector<std::uint32_t> incoming_;     // for each, the lowest layer's links from live ones
  std::uint64_t searches_ = 0;
};

}  // namespace

bool relink(Graph& graph, Distances& distances, const std::function<bool()>& goes_on) {
  return Relinker(graph, distances).run(goes_on);
}

}  // namespace pgpvac::index::hnsw
