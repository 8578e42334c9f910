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

}  // namespace pgpvac::index
