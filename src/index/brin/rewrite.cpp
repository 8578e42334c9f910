#include "index/brin/rewrite.hpp"

#include <utility>

#include "index/brin/page.hpp"
#include "index/index_tuple.hpp"

namespace pgpvac::index::brin {
namespace {

// The server extends the range map when it needs to, but the map must have one page from the start.
// The planner subtracts one from Meta::last_map_block, and would get absurd costs from a zero.
constexpr BlockNumber kMapBlock{1};

// What lies in Load::state.
struct Progress {
  std::uint32_t claimed;  // 1 once the only task has been claimed
};
static_assert(sizeof(Progress) == 4);

class EmptyIndexTask final : public workers::StagedWork {
 public:
  explicit EmptyIndexTask(const Load& load) : load_(load) {}

  bool claim() override { return std::exchange(load_.shared<Progress>().claimed, 1) == 0; }

  // It releases no page, so the caller still looks at all of them for damage.
  void emit() override {
    Meta meta = read_meta(load_.old_pages);
    meta.last_map_block = kMapBlock;
    Page& metapage = draft(PageType::meta);
    store(metapage.data() + kPageHeaderSize, meta);
    metapage.set_lower(kPageHeaderSize + sizeof meta);
    load_.new_pages.commit_draft(kMetaBlock);

    draft(PageType::range_map);
    load_.new_pages.commit_draft(kMapBlock);
  }

 private:
  Page& draft(PageType type) {
    Page& page = load_.new_pages.draft();
    page.initialise(sizeof(Special));
    store_special(page, Special{.type = type});
    return page;
  }

  Load load_;
};

}  // namespace

std::size_t BrinRewriter::state_bytes() const {
  return sizeof(Progress);
}

std::unique_ptr<workers::StagedWork> BrinRewriter::start(const Load& load) const {
  return std::make_unique<EmptyIndexTask>(load);
}

}  // namespace pgpvac::index::brin
