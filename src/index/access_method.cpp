#include "index/access_method.hpp"

#include "index/brin/brin.hpp"
#include "index/btree/btree.hpp"
#include "index/hash/hash.hpp"

namespace pgpvac::index {

const AccessMethod* find_access_method(Oid method) {
  switch (method.value) {
    case 403:
      return &btree::method();

    case 405:
      return &hash::method();

      // 783: gist

      // 2742: gin

    case 3580:
      return &brin::method();

      // 4000: spgist

    default:
      return nullptr;
  }
}

}  // namespace pgpvac::index
