// The values of one TOAST table that have lost chunks to pruning.
#pragma once

#include "format/varlena.hpp"
#include "modes/export/deep/spool.hpp"
#include "modes/export/deep/trace.hpp"

namespace pgpvac::row_export::deep {

// Add the chunks, call finish(), and then fetch. Their data lies in a spool, and memory holds 24
// bytes for each.
class PrunedValues {
 public:
  explicit PrunedValues(const std::string& scratch_folder) : spool_(scratch_folder) {}

  // Both pass over a tuple that is no chunk. Add all pruned chunks first: one that the table still
  // has is only kept if its value has a pruned one.
  void add_pruned(const Trace& trace);
  void add_remaining(const HeapTuple& tuple);
  void finish();

  // Joins the chunks and decompresses them. Throws Damage.
  std::vector<std::byte> fetch(const ToastPointer& pointer) const;

 private:
  struct Piece {
    Oid value;
    std::uint32_t number = 0;
    bool is_carved = false;  // of two copies of a chunk, the other is used
    std::uint32_t size = 0;
    std::uint64_t position = 0;
  };

  void add(const HeapTuple& tuple, bool is_pruned, bool is_carved);
  void sort();

  Spool spool_;
  std::vector<Piece> pieces_;
  std::size_t sorted_ = 0;  // that many of them, from the first on
};

}  // namespace pgpvac::row_export::deep
