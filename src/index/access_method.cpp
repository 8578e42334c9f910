#include "index/access_method.hpp"

#include <array>

#include "index/brin/brin.hpp"
#include "index/btree/btree.hpp"
#include "index/gin/gin.hpp"
#include "index/gist/gist.hpp"
#include "index/hash/hash.hpp"
#include "index/spgist/spgist.hpp"

namespace pgpvac::index {
namespace {

// Every method that this code knows. A new one needs a folder of its own and a place here.
constexpr std::array kRegistry{btree::method, hash::method,   gist::method,
                               gin::method,   spgist::method, brin::method};

}  // namespace

const AccessMethod* find_access_method(const Handler& handler) {
  for (const auto registered : kRegistry) {
    const AccessMethod& method = registered();
    if (method.library == handler.library && method.symbol == handler.symbol) return &method;
  }
  return nullptr;
}

// SHIM
const AccessMethod* find_access_method(Oid method) {
  constexpr std::array<std::uint32_t, kRegistry.size()> kOids{403, 405, 783, 2742, 4000, 3580};
  for (std::size_t i = 0; i < kOids.size(); ++i) {
    if (kOids[i] == method.value) return &kRegistry[i]();
  }
  return nullptr;
}
// END SHIM

}  // namespace pgpvac::index
