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

 protected:
  ~PageSink() = default;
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
