#include "index/access_method.hpp"

namespace pgpvac::index {

const AccessMethod* find_access_method(Oid method) {
  switch (method.value) {
      // 403: btree

      // 405: hash

      // 783: gist

      // 2742: gin

      // 3580: brin

      // 4000: spgist

    default:
      return nullptr;
  }
}

}  // namespace pgpvac::index
