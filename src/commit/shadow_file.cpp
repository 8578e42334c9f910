#include "commit/shadow_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <charconv>

#include "format/checksum.hpp"
#include "storage/fork_reader.hpp"

namespace pgpvac::commit {
namespace {

// A fork has at most 32768 segments.
constexpr std::uint32_t kFirstShadowNumber = 1'000'000;

}  // namespace

DataFile shadow_of(DataFile segment) {
  segment.segment += kFirstShadowNumber;
  return segment;
}

bool is_shadow(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  if (dot == std::string::npos) return false;
  std::uint32_t number = 0;
  std::from_chars(&path[dot + 1], path.data() + path.size(), number);
  const std::string fork_path = path.substr(0, dot);
  return number - kFirstShadowNumber <= UINT32_MAX / kBlocksPerSegment &&
         path == datadir::segment_path(fork_path, number) && path_exists(fork_path + "_init");
}

ShadowWriter::ShadowWriter(Session& session, const DataFile& segment, BlockNumber first)
    : session_(session),
      old_(File::open(session.storage_manager().path_of(segment), O_RDONLY)),
      path_(session.storage_manager().path_of(shadow_of(segment))),
      first_(first) {}

void ShadowWriter::commit_draft(BlockNumber block, const WalRecordSpec& /*record*/) {
  if (block != first_ + count_) {
    const Page page = draft();
    copy_up_to(block);
    draft() = page;
  }
  const PlacedPage placed{.page = &draft(), .block = block};
  if (session_.directory().control().has_checksums()) set_page_checksums({&placed, 1});
  add(1);
}

void ShadowWriter::finish(BlockNumber end) {
  copy_up_to(end);
  write();
}

void ShadowWriter::copy_up_to(BlockNumber end) {
  while (first_ + count_ < end) {
    const std::uint32_t pages =
        std::min<std::uint32_t>(end - (first_ + count_), kBatchPages - count_);
    old_.read(storage::offset_in_segment(first_ + count_),
              std::as_writable_bytes(std::span(*pages_).subspan(count_, pages)));
    add(pages);
  }
}

void ShadowWriter::add(std::uint32_t pages) {
  count_ += pages;
  if (count_ == kBatchPages) write();
}

void ShadowWriter::write() {
  if (count_ == 0) return;
  session_.policy().guard();
  session_.disk().write_at(path_, storage::offset_in_segment(first_),
                           std::as_bytes(std::span(*pages_).first(count_)));
  first_ = first_ + count_;
  count_ = 0;
}

}  // namespace pgpvac::commit
