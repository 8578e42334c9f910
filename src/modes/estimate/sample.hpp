// Judging tables from some of their pages, which may change while they are read.
//
// Each page of the sample is planned as a vacuum or a rewrite would plan it, and the counts are
// scaled to the pages that such a run would read. The sample depends only on the sizes of the files
// and on the visibility maps, so the same files always give the same figures.
#pragma once

#include <array>
#include <cmath>

#include "catalog/selection.hpp"
#include "cluster/cluster.hpp"
#include "format/page_image.hpp"
#include "heap/page_plan.hpp"
#include "heap/table_columns.hpp"
#include "index/access_method.hpp"
#include "workers/problem_log.hpp"
#include "workers/requests.hpp"

namespace pgpvac::estimate {

// Which pages the run passes over, on the word of the visibility map.
enum class Skipping { nothing, frozen_pages, visible_pages };

struct IndexTarget {
  const catalog::Relation* relation = nullptr;
  const index::AccessMethod* method = nullptr;
  BlockNumber end;  // zero for an index that the run does not read
};

// One heap with its indexes, and what the run would do to it.
struct Target {
  catalog::TableRef ref;
  BlockNumber end;
  heap::Rules rules;
  std::vector<IndexTarget> indexes;

  // For a plain vacuum.
  Skipping skipping = Skipping::nothing;
  double eager_failure_rate = 0;
  bool keeps_dead = false;
  bool may_bypass_indexes = false;
  bool truncates = false;

  const heap::TableColumns* columns = nullptr;  // set for a rewrite, and only for that
};

// The WAL that the images of the changed pages take.
struct ImageBytes {
  double plain = 0;
  double compressed = 0;

  void add(const ImageBytes& other, double weight) {
    plain += other.plain * weight;
    compressed += other.compressed * weight;
  }
};

struct HeapCounts {
  double pages = 0;
  double pages_written = 0;
  double pages_with_dead_pointers = 0;
  double all_visible = 0;  // pages, afterwards
  double all_frozen = 0;
  double removed = 0;
  double frozen = 0;
  double live = 0;
  double not_removable = 0;
  double dead_pointers = 0;
  double bytes_freed = 0;
  ImageBytes images;

  // Only for a rewrite.
  double rows = 0;  // that stay; a HOT chain counts once
  double packed_pages = 0;
  double dropped_toast_bytes = 0;  // of values that only dropped columns point to

  void add(const HeapCounts& other, double weight);
};

inline constexpr std::size_t kSlices = 32;

struct HeapFigures {
  HeapCounts counts;  // of the pages that the run reads
  double pages_eager_scanned = 0;
  heap::Unfrozen unfrozen;  // the oldest that the sample would leave
  bool keeps_dead = false;
  bool skips_unfrozen_pages = false;
  std::uint32_t pages_skipped = 0;
  std::uint32_t frozen_pages_skipped = 0;
  BlockNumber new_end;
  std::array<Slice, kSlices> slices;
  std::uint32_t pages_sampled = 0;  // those that could be judged
  double cached_share = 1;          // of its pages, in the kernel's cache
};

struct IndexFigures {
  double entries = 0;
  double entry_bytes = 0;
  double removed = 0;
  double pages_written = 0;
  double pages_emptied = 0;
  ImageBytes images;
};

struct Figures {
  HeapFigures heap;
  std::vector<IndexFigures> indexes;  // in the order of the target's
};

struct Effort {
  // For all targets together. A relation that has pages gets at least one, even past this.
  std::uint32_t pages = 0;
  unsigned readers = 1;                         // processes
  Compression compression = Compression::none;  // for ImageBytes::compressed
};

inline std::uint64_t rounded(double count) {
  return count > 0 ? static_cast<std::uint64_t>(std::llround(count)) : 0;
}

// In the order of the targets. A page that cannot be judged is left out of the sample. That is a
// problem only in a cluster that was shut down cleanly. Throws Stopped.
std::vector<Figures> sample(const cluster::Cluster& cluster, std::span<const Target> targets,
                            const Effort& effort, const workers::Requests& requests,
                            workers::ProblemLog& problems);

}  // namespace pgpvac::estimate
