#include "index/page_copier.hpp"

#include <algorithm>

#include "base/problem.hpp"

namespace pgpvac::index {
namespace {

// What lies in Load::state. claim() changes the first field, and place() the last.
struct CopyProgress {
  BlockNumber next;  // the first block that no task has claimed
  std::uint32_t padding;
  std::uint64_t entries;  // on the new pages of the tasks that have been placed
};
static_assert(sizeof(CopyProgress) == 16);

// A page's place in the new file is known from the start, so gather() writes it at once. The later
// stages serve only a metapage that waits for the count of entries.
class CopyTask final : public workers::StagedWork {
 public:
  CopyTask(const PageCopier::Rules& rules, const Load& load) : rules_(rules), load_(load) {}

  bool claim() override {
    BlockNumber& next = load_.shared<CopyProgress>().next;
    if (next >= load_.context.end) return false;
    blocks_ = {next, next + std::min<std::uint32_t>(kPagesPerTask, load_.context.end - next)};
    next = blocks_.end;
    if (blocks_.first == kFirstBlock && rules_.copy_metapage_last != nullptr) ++blocks_.first;
    return true;
  }

  void gather() override {
    const std::uint64_t kept_before = load_.tids.kept();
    if (!blocks_.empty()) copy_blocks();
    own_entries_ = load_.tids.kept() - kept_before;
  }

  void place() override { entries_so_far_ = load_.shared<CopyProgress>().entries += own_entries_; }

  void emit() override {
    if (rules_.copy_metapage_last == nullptr || blocks_.end != load_.context.end) return;
    Page metapage;
    load_.old_pages.read(kFirstBlock, metapage);
    write(kFirstBlock, [&](Page& into) {
      rules_.copy_metapage_last(metapage.view(), entries_so_far_, load_.context.end, into);
    });
    load_.old_pages.release({kFirstBlock, kFirstBlock + 1});
  }

 private:
  static constexpr BlockNumber kFirstBlock{0};

  void copy_blocks() {
    std::array<BlockNumber, kPagesPerTask> numbers;
    for (std::uint32_t i = 0; i < blocks_.size(); ++i) numbers[i] = blocks_.first + i;
    BlockNumber block = blocks_.first;
    for (const Page& page : load_.old_pages.read_many({numbers.data(), blocks_.size()})) {
      write(block, [&](Page& into) { rules_.copy_page(block, page.view(), load_.tids, into); });
      ++block;
    }
    load_.old_pages.release(blocks_);
  }

  template <typename Fill>
  void write(BlockNumber block, Fill fill) {
    Page& draft = load_.new_pages.draft();
    try {
      fill(draft);
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
    draft.set_lsn(rules_.unlogged_lsn);
    load_.new_pages.commit_draft(block);
  }

  PageCopier::Rules rules_;
  Load load_;
  BlockRange blocks_;
  std::uint64_t own_entries_ = 0;
  std::uint64_t entries_so_far_ = 0;  // of this task and all earlier ones
};

}  // namespace

std::size_t PageCopier::state_bytes() const {
  return sizeof(CopyProgress);
}

std::unique_ptr<workers::StagedWork> PageCopier::start(const Load& load) const {
  return std::make_unique<CopyTask>(rules_, load);
}

void copy_data_page(PageView page, std::size_t length, Page& into) {
  const Bytes special = page.special_area();
  into.initialise(special.size());
  std::memcpy(into.data() + kPageHeaderSize, page.data() + kPageHeaderSize, length);
  std::memcpy(into.data() + page.special(), special.data(), special.size());
  into.set_lower(kPageHeaderSize + length);
}

}  // namespace pgpvac::index
