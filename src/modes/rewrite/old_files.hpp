// One worker's way to read the old files of a part.
#pragma once

#include "cluster/cluster.hpp"
#include "heap/packing.hpp"
#include "modes/rewrite/workspace.hpp"
#include "storage/block_scan.hpp"

namespace pgpvac::rewrite {

// Reads are charged to the pacer, and releases are noted in the PartWork.
class OldFork final : public storage::OldPages {
 public:
  OldFork(const cluster::Cluster& cluster, const PartWork& work, const workers::Pacer& pacer)
      : work_(work), pacer_(pacer), file_(work.part->path, work.part->end, cluster.checksums()) {}

  void read(BlockNumber block, Page& into) override;
  std::span<const Page> read_many(std::span<const BlockNumber> blocks) override;
  void release(BlockRange blocks) override;

  // Hands `visit` each wanted page with its block. Any Damage gets that block. Throws Stopped if
  // the run is to stop.
  template <typename IsWanted, typename Visit>
  void scan(BlockRange range, IsWanted is_wanted, Visit visit) {
    const auto visit_page = [&](const storage::PageOrDamage& read) {
      try {
        visit(read.block(), read.page());
      } catch (const Damage& damage) {
        throw damage.in_block(read.block().value);
      }
      return true;
    };
    if (!storage::scan_blocks(file_, range, pacer_, is_wanted, visit_page))
      throw workers::Stopped();
  }

 private:
  const PartWork& work_;
  const workers::Pacer& pacer_;
  storage::PageReader file_;
  std::vector<Page> many_;
};

// Claims runs of blocks from a cursor that all workers share, until it has passed `end`.
template <typename Visit>
void for_each_claim(std::atomic<std::uint64_t>& cursor, BlockNumber end, Visit visit) {
  constexpr std::uint32_t kRun = storage::ForkReader::kRunBlocks;
  for (std::uint64_t next = 0; (next = cursor.fetch_add(kRun)) < end.value;) {
    const BlockNumber first{static_cast<std::uint32_t>(next)};
    visit(BlockRange{first, first + std::min(kRun, end - first)});
  }
}

// Decides which rows of a heap's pages stay.
class RowFinder {
 public:
  RowFinder(const cluster::Cluster& cluster, const PartWork& work)
      : work_(work), planner_(work.part->rules, cluster.transactions) {}

  // `page` is not new. Both results are valid until the next call. Throws Damage.
  heap::StayingRows rows_of(PageView page);
  const heap::PagePlan& plan() const { return *plan_; }

 private:
  const PartWork& work_;
  heap::PagePlanner planner_;
  const heap::PagePlan* plan_ = nullptr;
};

}  // namespace pgpvac::rewrite
