// The pages of one fork, as the code that edits them sees them. PageReader is the source that reads
// files, and commit::ForkStore the one store.
#pragma once

#include <cstdint>
#include <span>

#include "format/page.hpp"
#include "format/wal_record_spec.hpp"

namespace pgpvac::storage {

class PageSource {
 public:
  // The page is verified, and may be new. Damage if it is not sound, or lies past the fork's end.
  virtual void read(BlockNumber block, Page& into) = 0;

 protected:
  ~PageSource() = default;
};

// Takes pages that are changed one at a time. They are built in place, which spares a copy.
class PageSink {
 public:
  // Room for the next page. Valid until any other call.
  virtual Page& draft() = 0;
  virtual void commit_draft(BlockNumber block, const WalRecordSpec& record) = 0;
  // A hint about the page that was just committed: hurrying it to the device would be in vain.
  virtual void expect_another_change() {}

 protected:
  ~PageSink() = default;
};

// Takes the pages of a fork that is written from scratch. They may come in any order and from
// several workers, but each block comes once, and in the end none may be missing.
class NewPages {
 public:
  // Room for the next page, with arbitrary contents. Valid until any other call.
  virtual Page& draft() = 0;
  // Sets the page's checksum and, if it is logged, its LSN. Otherwise the draft's LSN stays.
  virtual void commit_draft(BlockNumber block) = 0;

 protected:
  ~NewPages() = default;
};

// The pages of a fork that is being replaced by a new one.
class OldPages : public PageSource {
 public:
  // Like read(), but neighbouring blocks share one system call. Valid until its next call.
  virtual std::span<const Page> read_many(std::span<const BlockNumber> blocks) = 0;
  // Says that no later task reads these blocks. Under --low-space they turn into zeros, at some
  // time when no task is under way.
  virtual void release(BlockRange blocks) = 0;

 protected:
  ~OldPages() = default;
};

struct PageEdit {
  BlockNumber block;
  const Page* page = nullptr;
  std::uint8_t id =
      0;  // the block's id in the WAL record; ids must rise, and their meaning is the record's
};

// Takes pages that must change together. Reads see earlier commits.
class PageStore : public PageSource {
 public:
  // After a crash, all of the edits hold or none, and a prefix of the commits holds. There are at
  // most kMaxImagesPerRecord edits, of different blocks. The store sets their LSNs and checksums.
  virtual void commit(const WalRecordSpec& record, std::span<const PageEdit> edits) = 0;

  // Whether work that can wait for another run should end between two commits.
  virtual bool interrupted() const = 0;

 protected:
  ~PageStore() = default;
};

}  // namespace pgpvac::storage
