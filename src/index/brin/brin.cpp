#include "index/brin/brin.hpp"

#include <fmt/core.h>

namespace pgpvac::index::brin {
namespace {

constexpr BlockNumber kMetaBlock{0};
constexpr std::uint32_t kMagic = 0xA8109CFA;
constexpr std::uint32_t kVersion = 1;
constexpr std::uint16_t kMetaPageType = 0xF091;

class BrinVerifier final : public Verifier {
 public:
  void verify_identity(const Context& /*context*/, PageSource& pages) const override {
    Page page;
    pages.read(kMetaBlock, page);
    const auto magic = load<std::uint32_t>(page.data() + kPageHeaderSize);
    const auto version = load<std::uint32_t>(page.data() + kPageHeaderSize + sizeof magic);
    const auto type = load<std::uint16_t>(page.data() + kPageSize - sizeof kMetaPageType);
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
// No trait holds. BRIN has a free space map, but it records the bytes that are free in each page,
// which no PageState tells.
constexpr AccessMethod kMethod{.symbol = "brinhandler", .verifier = &kVerifier};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::brin
