// Taking the values of dropped columns out of tuples. DROP COLUMN only marks a column in the
// catalog, so each tuple from before it still holds the value.
#pragma once

#include <vector>

#include "format/heap_tuple.hpp"

namespace pgpvac::heap {

class DroppedColumns {
 public:
  struct Column {
    ColumnLayout layout;
    bool dropped = false;
  };

  // A stripped tuple can be the longer one, by a null bitmap that it did not need before.
  struct Stripped {
    alignas(kMaxAlign) std::array<std::byte, kPageSize + 256> buffer;
    std::size_t size = 0;
    std::vector<Oid> toast_values;  // those that the dropped values pointed to

    Bytes bytes() const { return Bytes(buffer).first(size); }
  };

  DroppedColumns() = default;
  // All columns of the table.
  explicit DroppedColumns(std::vector<Column> columns);

  bool empty() const { return dropped_.empty(); }

  // Returns false if the tuple has no such value. Otherwise `result` is the tuple with NULL in
  // their places. A tuple that lacks the table's last columns still lacks them, and goes on taking
  // their values from the catalog. Throws Damage if the values do not fit the columns.
  bool strip(const HeapTuple& tuple, Stripped& result) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::size_t> dropped_;
};

}  // namespace pgpvac::heap
