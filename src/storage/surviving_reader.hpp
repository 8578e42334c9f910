// Reading heap pages from files and disks that may be failing. Unlike a PageReader, it survives a
// failed read, and gives what is left of a damaged page. It never maps a file, because a bad sector
// would then kill the process.
#pragma once

#include <functional>

#include "storage/page_reader.hpp"
#include "storage/page_remains.hpp"
#include "storage/surviving_fork.hpp"

namespace pgpvac::storage {

struct SurvivingPage {
  enum class State {
    sound,
    flawed,   // the page is verified, but some of its line pointers or tuples are damaged
    damaged,  // it fails as a whole, so any of its bytes may be wrong
    zeros,
    absent,  // it lies in a gap, or outside the fork
  };

  State state = State::absent;
  // A HeapTuple can be made for each of its normal line pointers. It may have none.
  PageView page{nullptr};
  std::optional<Damage> damage;  // with the block, if it is flawed or damaged
  PageRemains remains;           // likewise

  // Why that tuple's bytes are in doubt, or null.
  const char* doubt(OffsetNumber offset) const;

  template <typename Visit>
  void for_each_tuple(Visit visit) const {
    const OffsetNumber last = page.last_offset();
    for (OffsetNumber offset = 1; offset <= last; ++offset) {
      if (page.line_pointer(offset).state() == LineState::normal)
        visit(offset, HeapTuple(page, offset));
    }
  }
};

class SurvivingReader {
 public:
  // As File::read_some(). Tests put a failing disk here.
  using Read = std::function<std::size_t(const File&, std::uint64_t offset, MutableBytes)>;

  // `fork` must outlive it. See gather_remains() for `columns`.
  explicit SurvivingReader(const SurvivingFork& fork, std::vector<ColumnLayout> columns = {},
                           Read read = &File::read_some)
      : fork_(fork), columns_(std::move(columns)), read_(std::move(read)) {}

  // Valid until the next call. Blocks before `read_ahead_to` may be read with the same system call.
  // It throws only an Error for a limit on memory or open files.
  const SurvivingPage& read(BlockNumber block, BlockNumber read_ahead_to = {});
  // The latest page as it lies in the file, unless that was absent.
  PageOrDamage as_stored() const {
    return {pages_[current_ - loaded_.first].view(), current_, fork_.checksums};
  }

 private:
  void load(BlockRange blocks);
  // Returns how many bytes it has read, or nothing after a failure.
  std::optional<std::size_t> try_read(BlockNumber block, std::size_t skipped, MutableBytes into);
  SectorSet read_by_sector(BlockNumber block, Page& page);
  void examine(SectorSet unreadable);

  const SurvivingFork& fork_;
  std::vector<ColumnLayout> columns_;
  Read read_;
  std::optional<File> file_;
  std::uint32_t file_segment_ = 0;
  std::string failure_;  // why the latest read has failed
  BlockRange loaded_;
  std::vector<Page> pages_;
  std::vector<SectorSet> unreadable_;
  BlockNumber current_ = kNoBlock;
  SurvivingPage result_;
  Page mended_;
};

}  // namespace pgpvac::storage
