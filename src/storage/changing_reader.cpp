#include "storage/changing_reader.hpp"

#include <fcntl.h>

#include <thread>

#include "base/problem.hpp"
#include "datadir/data_directory.hpp"
#include "storage/fork_reader.hpp"

namespace pgpvac::storage {

const File* ChangingReader::segment_of(BlockNumber block) {
  const std::uint32_t number = block.value / kBlocksPerSegment;
  if (segment_ != number) {
    file_ = File::open_if_exists(datadir::segment_path(path_, number), O_RDONLY);
    segment_ = number;
  }
  return file_ ? &*file_ : nullptr;
}

bool ChangingReader::copy(BlockNumber block, Page& into) {
  const File* file = segment_of(block);
  return file != nullptr && file->read_some(offset_in_segment(block), into.bytes) == kPageSize;
}

bool ChangingReader::read(BlockNumber block, Page& into) {
  constexpr int kMostReads = 4;
  for (int reads = 1; copy(block, into); ++reads) {
    try {
      verify_page(into.view(), block, checksums_);
      // Without a checksum, only a second read with the same bytes shows that the page is whole.
      Page again;
      if (checksums_ || (copy(block, again) && again.bytes == into.bytes)) return true;
      throw Damage(ProblemCode::page_header, "the page changes whenever it is read");
    } catch (const Damage&) {
      if (reads == kMostReads) throw;
    }
    std::this_thread::yield();
  }
  return false;
}

void ChangingReader::expect(BlockNumber block) {
  if (const File* file = segment_of(block)) {
    ::posix_fadvise(file->descriptor(), static_cast<off_t>(offset_in_segment(block)), kPageSize,
                    POSIX_FADV_WILLNEED);
  }
}

// The mapping is never touched, so it may lie past the file's end. It starts with the segment,
// because the kernel's pages can be larger than the server's.
bool ChangingReader::is_cached(BlockNumber block) {
  const File* file = segment_of(block);
  const std::uint64_t offset = offset_in_segment(block);
  return file != nullptr && Mapping::read_only(*file, 0, offset + kPageSize).is_cached(offset);
}

}  // namespace pgpvac::storage
