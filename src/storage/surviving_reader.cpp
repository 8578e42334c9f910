#include "storage/surviving_reader.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

namespace pgpvac::storage {
namespace {

// Few enough to stay in the processor's cache until they are decoded.
constexpr std::uint32_t kBlocksPerRead = 16;

const Page kPageOfZeros{};

}  // namespace

const char* SurvivingPage::doubt(OffsetNumber offset) const {
  if (state == State::sound) return nullptr;
  if (remains.carved.contains(offset)) return "no line pointer leads to the tuple";
  if (remains.bad_headers.contains(offset)) return "the tuple's header is impossible";
  return state == State::damaged && damage ? damage->what() : nullptr;
}

const SurvivingPage& SurvivingReader::read(BlockNumber block, BlockNumber read_ahead_to) {
  if (block == current_ && block != kNoBlock) return result_;
  current_ = block;
  result_ = {.page = kPageOfZeros.view()};
  if (block < fork_.blocks.first || block >= fork_.blocks.end || fork_.is_in_gap(block))
    return result_;
  if (block < loaded_.first || block >= loaded_.end) {
    const BlockNumber end = std::clamp(read_ahead_to, block + 1, fork_.blocks.end);
    const std::uint32_t in_segment = kBlocksPerSegment - block.value % kBlocksPerSegment;
    load({block, block + std::min({end - block, kBlocksPerRead, in_segment})});
  }
  examine(unreadable_[block - loaded_.first]);
  return result_;
}

std::optional<std::size_t> SurvivingReader::try_read(BlockNumber block, std::size_t skipped,
                                                     MutableBytes into) {
  try {
    if (!file_ || file_segment_ != block.value / kBlocksPerSegment) {
      file_.reset();
      file_ = File::open(fork_.segment_path(block), O_RDONLY | O_NONBLOCK);
      file_segment_ = block.value / kBlocksPerSegment;
    }
    return read_(*file_, offset_in_segment(block) + skipped, into);
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
    failure_ = error.what();
    return std::nullopt;
  }
}

// After a failure the reads get smaller, so that only the bad sectors are lost.
void SurvivingReader::load(BlockRange blocks) {
  if (pages_.size() < blocks.size()) pages_.resize(blocks.size());
  unreadable_.assign(blocks.size(), 0);
  loaded_ = blocks;
  failure_.clear();
  const MutableBytes all = std::as_writable_bytes(std::span(pages_).first(blocks.size()));
  const std::size_t whole_pages = try_read(blocks.first, 0, all).value_or(0) / kPageSize;
  for (auto i = static_cast<std::uint32_t>(whole_pages); i < blocks.size(); ++i) {
    if (try_read(blocks.first + i, 0, pages_[i].bytes) != kPageSize)
      unreadable_[i] = read_by_sector(blocks.first + i, pages_[i]);
  }
}

SectorSet SurvivingReader::read_by_sector(BlockNumber block, Page& page) {
  page = {};
  if (!file_) return kAllSectors;
  SectorSet unreadable = 0;
  for (std::size_t sector = 0; sector < kPageSize / kSectorSize; ++sector) {
    const MutableBytes into = MutableBytes(page.bytes).subspan(sector * kSectorSize, kSectorSize);
    if (try_read(block, sector * kSectorSize, into) == kSectorSize) continue;
    std::ranges::fill(into, std::byte{0});
    unreadable |= static_cast<SectorSet>(1U << sector);
  }
  return unreadable;
}

void SurvivingReader::examine(SectorSet unreadable) {
  using State = SurvivingPage::State;
  const PageOrDamage stored = as_stored();
  if (unreadable != 0 && !failure_.empty()) {
    result_.damage.emplace(ProblemCode::pages_lost,
                           fmt::format("{} bytes of the page are unreadable: {}",
                                       std::popcount(unreadable) * kSectorSize, failure_));
  } else if (unreadable != 0 && !all_zero(stored.unverified().bytes())) {
    // A part of a page of zeros is no damage: a full disk leaves that when a table is extended.
    result_.damage.emplace(ProblemCode::segment_size, "the file ends inside this page");
  } else {
    try {
      result_.page = stored.page();
      result_.state = result_.page.is_new() ? State::zeros : State::sound;
      if (result_.state == State::zeros) return;
      verify_heap_page(result_.page);
      if (has_whole_tuples(result_.page)) return;
    } catch (const Damage& damage) {
      result_.damage = damage;
    }
  }
  result_.state = result_.damage ? State::damaged : State::flawed;
  result_.remains = gather_remains(stored.unverified(), current_, unreadable, columns_, mended_);
  result_.page = mended_.view();
  if (!result_.damage) result_.damage = result_.remains.first_damage;
  if (!result_.damage)
    result_.damage.emplace(ProblemCode::page_header, "a tuple lies in the page's free space");
  result_.damage = result_.damage->in_block(current_.value);
}

}  // namespace pgpvac::storage
