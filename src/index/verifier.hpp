// Reading an index without changing it: whether it is of the expected kind, which rows it points
// to, and whether the links between its pages agree.
#pragma once

#include <functional>
#include <vector>

#include "base/problem.hpp"
#include "index/context.hpp"

namespace pgpvac::index {

// One pointer from an index to a row. An item with a posting list holds many.
struct Entry {
  Tid heap_tid;
  OffsetNumber offset = 0;  // of the item that holds it; zero where the page has no items
};

using DamageSink = std::function<void(const Damage&)>;

class Verifier {
 public:
  // Throws Damage unless the index is of this kind, in a version that this code knows.
  virtual void verify_identity(const Context& context, PageSource& pages) const = 0;

  // Appends the entries of one page that a scan could return.
  virtual void list_entries(const Context& context, BlockNumber block, PageView page,
                            std::vector<Entry>& entries) const = 0;

  // The bytes of an entry's key, from its first column on. They are empty if that column is NULL,
  // or if the method does not store its value as the table does.
  virtual Bytes key_of(PageView /*page*/, const Entry& /*entry*/) const { return {}; }

  // Follows the links between pages, and reports each that is wrong with its block. It carries on
  // after a fault where it can.
  virtual void verify_structure(const Context& /*context*/, PageSource& /*pages*/,
                                const DamageSink& /*report*/) const {}

 protected:
  ~Verifier() = default;
};

}  // namespace pgpvac::index
