#include "index/access_method.hpp"

#include "index/brin/brin.hpp"
#include "index/btree/btree.hpp"
#include "index/gin/gin.hpp"
#include "index/gist/gist.hpp"
#include "index/hash/hash.hpp"
#include "index/spgist/spgist.hpp"

namespace pgpvac::index {

const AccessMethod* find_access_method(Oid method) {
  switch (method.value) {
    case 403:
      return &btree::method();

    case 405:
      return &hash::method();

    case 783:
      return &gist::method();

    case 2742:
      return &gin::method();

    case 3580:
      return &brin::method();

    case 4000:
      return &spgist::method();

    default:
      return nullptr;
  }
}

}  // namespace pgpvac::index
