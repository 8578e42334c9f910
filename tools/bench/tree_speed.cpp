// Microbenchmarks of the dead-TID tree. All but waiting is counted in CPU time.
#include <fmt/core.h>

#include <ctime>
#include <random>

#include "bench/contenders.hpp"
#include "bench/suites.hpp"
#include "format/checksum.hpp"
#include "tidset/tid_set.hpp"
#include "workers/chunk_cursor.hpp"
#include "workers/pool.hpp"
#include "workers/shared.hpp"

namespace pgpvac::bench {
namespace {

constexpr std::size_t kTidsPerLeaf = 367;  // of a btree on one integer
constexpr std::uint32_t kLargestClaim = 32768;

// In one page of `page_stride`, one row of `row_stride` is dead.
struct Shape {
  const char* name;
  unsigned rows_per_page;
  unsigned row_stride;
  unsigned page_stride;

  unsigned dead_per_page() const { return rows_per_page / row_stride; }
  bool dead(Tid tid) const {
    return tid.block.value % page_stride == 0 && tid.offset % row_stride == 0;
  }
};
constexpr auto kShapes = std::to_array<Shape>({{"45 of 226", 226, 5, 1},
                                               {"10 of 60", 60, 6, 1},
                                               {"4 of 20", 20, 5, 1},
                                               {"1 of 60", 60, 60, 1},
                                               {"10 of 60, every 10th page", 60, 6, 10}});

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

// Returns the workers' CPU seconds. With `checksums`, each block costs as much as verifying a
// cached page: the least that any scan spends on it, and so the worst case for waiting.
double build(tidset::TidSet set, const Shape& shape, std::uint32_t blocks, unsigned jobs,
             bool checksums) {
  OffsetSet offsets;
  for (OffsetNumber offset = 1; offset <= shape.rows_per_page; ++offset)
    if (shape.dead({{0}, offset})) offsets.insert(offset);
  const workers::Shared<workers::ChunkCursor> cursor;
  const workers::Shared<std::atomic<double>> seconds;
  const workers::Shared<Page> page;
  cursor->reset(blocks / shape.page_stride, kLargestClaim / shape.page_stride, jobs);
  set.clear();
  workers::run_pool(jobs, [&](unsigned /*rank*/) {
    const double start = cpu_seconds();
    tidset::Builder builder(set);
    for (workers::Chunk chunk = cursor->claim(); !chunk.empty(); chunk = cursor->claim()) {
      for (std::uint64_t index = chunk.first; index < chunk.end; ++index) {
        const BlockNumber block{static_cast<std::uint32_t>(index * shape.page_stride)};
        if (checksums) page_checksum(page->view(), block);
        if (!builder.add(block, offsets)) throw std::runtime_error("the tree is full");
      }
    }
    builder.flush();
    seconds->fetch_add(cpu_seconds() - start);
  });
  return seconds->load();
}

// Nanoseconds per TID, in the median run. A run before those maps the tree's pages.
double lookup_nanoseconds(tidset::TidSet set, const Shape& shape, std::span<const Tid> tids,
                          unsigned runs) {
  const std::size_t dead = std::ranges::count_if(tids, [&](Tid tid) { return shape.dead(tid); });
  std::vector<double> seconds;
  for (unsigned run = 0; run <= runs; ++run) {
    tidset::Reader reader(set);
    std::array<bool, kTidsPerLeaf> found{};
    std::size_t count = 0;
    const double start = cpu_seconds();
    for (std::size_t at = 0; at < tids.size(); at += kTidsPerLeaf)
      count +=
          reader.find(tids.subspan(at, std::min(kTidsPerLeaf, tids.size() - at)), found.data());
    if (run > 0) seconds.push_back(cpu_seconds() - start);
    require(count == dead, "the tree gave wrong answers");
  }
  std::ranges::sort(seconds);
  return seconds[(runs - 1) / 2] * 1e9 / static_cast<double>(tids.size());
}

Row measure_shape(const Plan& plan, const Shape& shape, std::uint64_t dead_tids) {
  constexpr std::uint32_t kBlocksForWaiting = 1 << 20;
  const std::uint64_t pages = dead_tids / shape.dead_per_page();
  require(pages * shape.page_stride < kNoBlock.value, "--rows is too large for the suite \"tree\"");
  const auto blocks = static_cast<std::uint32_t>(pages * shape.page_stride);
  const workers::SharedArray<std::byte> memory(pages * 64 + (1 << 20));
  const tidset::TidSet set(memory.span());

  const double scan_seconds =
      build(set, shape, std::min(blocks, kBlocksForWaiting), plan.jobs, true);
  const double waiting = set.seconds_waited() / scan_seconds;
  const double build_seconds = build(set, shape, blocks, plan.jobs, false);

  std::vector<Tid> tids(plan.rows);
  const auto nth_row = [&](std::uint64_t row) {
    return Tid{{static_cast<std::uint32_t>(row / shape.rows_per_page % blocks)},
               static_cast<OffsetNumber>(1 + row % shape.rows_per_page)};
  };
  std::ranges::generate(tids, [&, row = std::uint64_t{0}]() mutable { return nth_row(row++); });
  const double in_order = lookup_nanoseconds(set, shape, tids, plan.runs);
  std::ranges::generate(tids,
                        [&, random = std::mt19937_64()]() mutable { return nth_row(random()); });
  const double scattered = lookup_nanoseconds(set, shape, tids, plan.runs);

  return {shape.name,
          megabytes_cell(static_cast<double>(set.bytes_used())),
          fmt::format("{:.0f}", build_seconds * 1e9 / static_cast<double>(pages)),
          percent_cell(waiting),
          fmt::format("{:.1f}", in_order),
          fmt::format("{:.1f}", scattered)};
}

}  // namespace

void measure_tree_speed(Lab& lab) {
  const std::uint64_t dead_tids = lab.plan().rows * 10;
  Table table{fmt::format("The tree with {} dead TIDs", dead_tids),
              {"Dead rows per page", "MB", "Build, ns per page", "Waiting",
               "Heap order, ns per lookup", "Random, ns per lookup"}};
  for (const Shape& shape : kShapes)
    table.rows.push_back(measure_shape(lab.plan(), shape, dead_tids));
  lab.publish(table, lab.plan().runs);
}

}  // namespace pgpvac::bench
