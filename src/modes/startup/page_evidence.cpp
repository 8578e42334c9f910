#include "modes/startup/page_evidence.hpp"

#include <algorithm>
#include <atomic>

#include "format/checksum.hpp"
#include "format/heap_tuple.hpp"
#include "storage/page_reader.hpp"
#include "storage/relation_listing.hpp"
#include "workers/chunk_cursor.hpp"

namespace pgpvac::startup {
namespace {

struct SegmentFile {
  std::string fork_path;
  BlockRange blocks;
};

class SegmentReader {
 public:
  SegmentReader(const PageQuestions& questions, SegmentFacts& facts)
      : questions_(questions), facts_(facts) {}

  void take(const storage::PageOrDamage& read) {
    const PageView page = read.page();
    if (page.is_new() || is_unsummed_placeholder(page)) return;
    const bool has_checksum = page_checksum(page, read.block()) == page.checksum();
    ++(has_checksum ? facts_.right_checksums : facts_.wrong_checksums);
    facts_.has_unset_checksum |= page.checksum() == 0;
    if (page.lsn().value >= facts_.newest_lsn) {
      facts_.newest_lsn = page.lsn().value;
      facts_.newest_has_checksum = has_checksum;
    }
    if (questions_.checksums && !has_checksum) return;
    facts_.lsn.note(page.lsn().value);
    // Only heaps and maps have no special space, and maps have no line pointers.
    if (page.special() == kPageSize) take_tuples(page);
  }

 private:
  void take_tuples(PageView page) {
    using namespace infomask;
    verify_heap_page(page);
    xid_ = 0;
    std::uint64_t multi = 0;
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      if (page.line_pointer(offset).state() != LineState::normal) continue;
      const HeapTuple tuple(page, offset);
      const TupleHeader header = tuple.header();
      // A frozen xmin keeps its number, which may be from before a wraparound.
      if (!header.xmin_frozen())
        take_xid(header.xmin, header.has(kXminCommitted), header.has(kXminInvalid));
      if (!header.has(kXmaxIsMulti)) {
        const bool only_locks = header.xmax_only_locks();
        take_xid(header.xmax, header.has(kXmaxCommitted) && !only_locks,
                 header.has(kXmaxInvalid) || only_locks);
      } else if (!header.locked_before_upgrade() && header.xmax.valid()) {
        multi = std::max(multi, questions_.multis.rank(header.xmax.value));
      }
      std::optional<Oid> oid = tuple.oid();
      if (!oid && tuple.values().size() >= sizeof(Oid)) oid = load<Oid>(tuple.values().data());
      facts_.first_column = std::max(facts_.first_column, oid.value_or(Oid{}).value);
    }
    facts_.xid.note(xid_);
    facts_.multi.note(multi);
  }

  void take_xid(Xid xid, bool has_committed, bool does_not_count) {
    if (!xid.normal()) return;
    const std::uint64_t rank = questions_.xids.rank(xid.value);
    xid_ = std::max(xid_, rank);
    if (rank < questions_.log_end || rank >= questions_.log_files_end || does_not_count) return;
    (has_committed ? facts_.has_unlogged_commit : facts_.has_unlogged_unknown) = true;
  }

  const PageQuestions& questions_;
  SegmentFacts& facts_;
  std::uint64_t xid_ = 0;  // the highest rank on the page at hand
};

void list_segments(const datadir::DataDirectory& directory, std::vector<SegmentFile>& files,
                   std::vector<SegmentEvidence>& evidence) {
  for (const storage::Segment& segment : storage::list_main_segments(directory)) {
    const bool is_logged = !path_exists(datadir::fork_path(segment.fork_path, Fork::init));
    for (const Fork fork : kAllForks) {
      const std::string path = datadir::fork_path(segment.fork_path, fork);
      const std::uint64_t pages =
          file_size(datadir::segment_path(path, segment.number)).value_or(0) / kPageSize;
      if (pages == 0) continue;
      const BlockNumber first{segment.number * kBlocksPerSegment};
      const auto count = std::min<std::uint64_t>({pages, kBlocksPerSegment, kNoBlock - first});
      files.push_back({path, {first, first + static_cast<std::uint32_t>(count)}});
      evidence.push_back({segment.fork_path, is_logged || fork == Fork::init});
    }
  }
}

}  // namespace

std::uint64_t highest_witnessed(std::vector<std::uint64_t> values, std::uint64_t floor,
                                std::uint64_t reach) {
  std::erase_if(values, [&](std::uint64_t value) { return value <= floor; });
  values.push_back(floor);
  std::ranges::sort(values, std::greater());
  const auto found = std::ranges::adjacent_find(
      values, [&](std::uint64_t high, std::uint64_t low) { return high - low <= reach; });
  return found != values.end() ? *found : floor;
}

std::vector<SegmentEvidence> read_page_evidence(const datadir::DataDirectory& directory,
                                                const PageQuestions& questions,
                                                const workers::Runtime& runtime) {
  std::vector<SegmentFile> files;
  std::vector<SegmentEvidence> evidence;
  list_segments(directory, files, evidence);
  if (files.empty()) return evidence;

  struct Shared {
    workers::ChunkCursor cursor;
    std::atomic<std::uint64_t> pages_done;
  };
  const workers::Shared<Shared> shared;
  const workers::SharedArray<SegmentFacts> facts(files.size());
  shared->cursor.reset(files.size(), 1, runtime.allowance.jobs());
  const auto read_segment = [&](std::size_t number) {
    constexpr std::uint32_t kPagesPerRead = 32;
    storage::PageReader file(files[number].fork_path, files[number].blocks.end, false);
    SegmentReader reader(questions, facts[number]);
    for (BlockRange rest = files[number].blocks; !rest.empty() && !runtime.requests.poll();) {
      const storage::PageRun run =
          file.copy({rest.first, rest.first + std::min(rest.size(), kPagesPerRead)});
      shared->pages_done += run.blocks.size();
      for (; rest.first < run.blocks.end; ++rest.first) {
        try {
          reader.take(file.at(run, rest.first));
        } catch (const Damage&) {
          // A damaged page is no witness. The survey reports it.
        }
      }
    }
    return !runtime.requests.stopping();
  };

  Progress progress{.table = "all files", .phase = "reading counters"};
  for (const SegmentFile& file : files)
    progress.run_pages = progress.phase_pages += file.blocks.size();
  workers::run_pool(
      runtime.allowance.jobs(), [&](unsigned) { shared->cursor.for_each_claimed(read_segment); },
      [&] {
        progress.run_pages_done = progress.phase_pages_done = shared->pages_done;
        if (runtime.on_progress) runtime.on_progress(progress);
      });
  runtime.requests.throw_if_stopping();
  for (std::size_t i = 0; i < files.size(); ++i) evidence[i].facts = facts[i];
  return evidence;
}

// No checksum is ever zero, so such a page was written without. In doubt they count as on, which
// hides no damage, and which pg_checksums can take back.
Checksums judge_checksums(std::span<const SegmentEvidence> segments) {
  std::uint64_t right = 0;
  std::uint64_t wrong = 0;
  SegmentFacts newest{};
  for (const SegmentEvidence& segment : segments) {
    const SegmentFacts& facts = segment.facts;
    if (facts.has_unset_checksum) return Checksums::off;
    right += facts.right_checksums;
    wrong += facts.wrong_checksums;
    if (facts.newest_lsn >= newest.newest_lsn) newest = facts;
  }
  if (right <= wrong) return Checksums::off;
  return newest.newest_has_checksum ? Checksums::on : Checksums::on_unless_just_turned_off;
}

}  // namespace pgpvac::startup
