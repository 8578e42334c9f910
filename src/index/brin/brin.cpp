// A BRIN index stores a summary of the values in each range of heap blocks, and no heap TIDs. A
// summary that still covers a dead row is only less selective, so a vacuum has nothing to remove
// and the method has no Vacuumer. The Verifier only checks that the metapage is that of a BRIN
// index.
#include "index/brin/brin.hpp"

#include <fmt/core.h>

namespace pgpvac::index::brin {
namespace {

constexpr BlockNumber kMetaBlock{0};             // BRIN_METAPAGE_BLKNO, brin_page.h
constexpr std::uint32_t kMagic = 0xA8109CFA;     // BRIN_META_MAGIC
constexpr std::uint32_t kVersion = 1;            // BRIN_CURRENT_VERSION
constexpr std::uint16_t kMetaPageType = 0xF091;  // BRIN_PAGETYPE_META

constexpr std::size_t kMagicAt = kPageHeaderSize;        // BrinMetaPageData.brinMagic
constexpr std::size_t kVersionAt = kPageHeaderSize + 4;  // BrinMetaPageData.brinVersion
constexpr std::size_t kPageTypeAt = kPageSize - 2;       // BrinPageType()

class BrinVerifier final : public Verifier {
 public:
  void verify_identity(const Context& /*context*/, PageSource& pages) const override {
    Page page;
    pages.read(kMetaBlock, page);
    const auto magic = load<std::uint32_t>(page.data() + kMagicAt);
    const auto version = load<std::uint32_t>(page.data() + kVersionAt);
    const auto type = load<std::uint16_t>(page.data() + kPageTypeAt);
    if (magic != kMagic || version != kVersion || type != kMetaPageType) {
      throw Damage(ProblemCode::index_page,
                   fmt::format("this is no BRIN metapage: magic {:#x}, version {}", magic, version),
                   {}, kMetaBlock.value);
    }
  }

  void list_entries(const Context& /*context*/, BlockNumber /*block*/, PageView /*page*/,
                    std::vector<Entry>& /*entries*/) const override {}
};

constexpr BrinVerifier kVerifier;
// None of the traits applies. BRIN does have a free space map, but it records how many bytes are
// free in each page, and a PageState cannot express that.
constexpr AccessMethod kMethod{.symbol = "brinhandler", .verifier = &kVerifier};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::brin
