#include "index/access_method.hpp"

#include <array>

#include "index/bloom/bloom.hpp"
#include "index/brin/brin.hpp"
#include "index/btree/btree.hpp"
#include "index/gin/gin.hpp"
#include "index/gist/gist.hpp"
#include "index/hash/hash.hpp"
#include "index/hnsw/hnsw.hpp"
#include "index/ivfflat/ivfflat.hpp"
#include "index/rum/rum.hpp"
#include "index/spgist/spgist.hpp"

namespace pgpvac::index {
namespace {

// Every method that this code knows. A new one needs a folder of its own and a place here.
constexpr std::array kRegistry{btree::method,  hash::method, gist::method,  gin::method,
                               spgist::method, brin::method, bloom::method, ivfflat::method,
                               hnsw::method,   rum::method};

}  // namespace

bool is_function(const Handler& function, std::string_view library, std::string_view symbol) {
  if (function.symbol != symbol) return false;
  if (function.library.empty() || library.empty()) return function.library == library;
  constexpr std::string_view kEnding = ".so";  // DLSUFFIX
  std::string_view file = function.library;
  file.remove_prefix(file.rfind('/') + 1);
  if (file.ends_with(kEnding)) file.remove_suffix(kEnding.size());
  return file == library;
}

const AccessMethod* find_access_method(const Handler& handler) {
  for (const auto registered : kRegistry) {
    const AccessMethod& method = registered();
    if (is_function(handler, method.library, method.symbol)) return &method;
  }
  return nullptr;
}

const AccessMethod* find_access_method(const Handler& handler, const IndexDescription& index) {
  return obstacle_in(handler, index).empty() ? find_access_method(handler) : nullptr;
}

std::string obstacle_in(const Handler& handler, const IndexDescription& index) {
  const AccessMethod* method = find_access_method(handler);
  return method != nullptr && method->obstacle_in != nullptr ? method->obstacle_in(index) : "";
}

}  // namespace pgpvac::index
