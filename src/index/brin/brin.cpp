// A BRIN index stores a summary of the values in each range of heap blocks, and no heap TIDs. A
// summary that still covers a dead row is only less selective, so a vacuum has nothing to remove
// and the method has no Vacuumer. The Verifier only checks that the metapage is that of a BRIN
// index.
#include "index/brin/brin.hpp"

#include "index/brin/page.hpp"
#include "index/brin/rewrite.hpp"

namespace pgpvac::index::brin {
namespace {

class BrinVerifier final : public Verifier {
 public:
  void verify_identity(const Context& /*context*/, PageSource& pages) const override {
    read_meta(pages);
  }

  void list_entries(const Context& /*context*/, BlockNumber /*block*/, PageView /*page*/,
                    std::vector<Entry>& /*entries*/) const override {}
};

constexpr BrinVerifier kVerifier;
constexpr BrinRewriter kRewriter;
// None of the traits applies. BRIN does have a free space map, but it records how many bytes are
// free in each page, and a PageState cannot express that.
constexpr AccessMethod kMethod{
    .symbol = "brinhandler", .verifier = &kVerifier, .rewriter = &kRewriter};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::brin
