// Writing each byte of an unlogged relation once.
//
// The journal protects such a relation's pages by writing each twice. So where a pass changes most
// pages of a segment, the whole segment is written to a shadow instead. That is synced, and renamed
// over the segment. After a crash, the segment is wholly old or wholly new.
//
// A rename cannot be taken back, whereas the next run takes back all that the journal holds. So a
// pass begins with an empty journal. Neither can an old page then be put into the new segment, nor
// can a change be taken back on which the new segment counts, such as an index's loss of entries.
#pragma once

#include <functional>

#include "commit/fork_store.hpp"
#include "workers/block_loop.hpp"

namespace pgpvac::commit {

// Make it before forking. It serves one pass at a time.
class Shadows {
 public:
  // The main fork of an unlogged relation, and its place in the pass.
  struct PassedFork {
    RelFileLocator relation;
    const workers::BlockNumbering& numbering;
    std::size_t place;
  };
  using WouldChange = std::function<bool(BlockNumber)>;
  // As for BlockLoop::run(). It changes pages only through the store's drafts, in rising order, and
  // a crash may keep any subset of the pass's changes.
  using Work = std::function<bool(BlockRange&)>;

  // Whether this session's runs can use shadows.
  static bool serve(Session& session);

  // A pass has at most that many blocks and forks. A shorter segment than `least_blocks` is not
  // worth the syncs of a shadow.
  Shadows(Session& session, std::size_t most_blocks, std::size_t most_forks,
          std::uint32_t least_blocks);

  // These two are for one process, while no other works and the others' batchers are flushed.
  void begin_pass(Batcher& own);
  // Completes the shadows of a pass that has ended early. Whoever has a file of these forks open
  // for reading must open it again afterwards.
  void end_pass();

  // Has `work` do the range, and returns false if that does. Each block of a pass comes once.
  // `would_change` is asked about a sample of each segment, before anybody works on that segment.
  bool pass_over(const PassedFork& fork, BlockRange& range, ForkStore& store,
                 const WouldChange& would_change, const Work& work);

 private:
  enum class Course : std::uint8_t { undecided, in_place, shadowed, renamed };
  struct Segment {
    workers::Mutex deciding;
    Course course;
    DataFile file;
    BlockRange blocks;
    std::uint64_t first_number;  // of its first block, in the pass's numbering
    std::atomic<std::uint32_t> blocks_written;
  };
  struct State {
    std::atomic<std::size_t> segments_end;  // those from here on are undecided
    std::atomic<std::uint64_t> shadowed_bytes;
  };

  Segment& enter(const PassedFork& fork, BlockNumber block, const WouldChange& would_change);
  bool take_room_for(const Segment& segment);
  bool create_shadow(const Segment& segment);
  std::span<std::uint8_t> marks_of(const Segment& segment, BlockRange blocks) const;
  void note_written(Segment& segment, BlockRange blocks);

  Session& session_;
  std::uint32_t least_blocks_;
  workers::Shared<State> state_;
  workers::SharedArray<Segment> segments_;
  workers::SharedArray<std::uint8_t> is_written_;  // for each block of a shadowed segment
};

}  // namespace pgpvac::commit
