// Holding a tuple's values against its table's columns, and taking those of dropped columns out.
// DROP COLUMN only marks a column in the catalog, so each tuple from before it still has the value.
#pragma once

#include <vector>

#include "format/heap_tuple.hpp"
#include "format/varlena.hpp"

namespace pgpvac::heap {

class TableColumns {
 public:
  struct Column {
    ColumnLayout layout;
    bool dropped = false;
  };

  // A value that is compressed or out of line.
  struct ToastedValue {
    std::size_t column;  // from zero
    bool dropped;
    Varlena varlena;
  };

  // A stripped tuple can be the longer one, by a null bitmap that it did not need before.
  struct Stripped {
    alignas(kMaxAlign) std::array<std::byte, kPageSize + 256> buffer;
    std::size_t size = 0;

    Bytes bytes() const { return Bytes(buffer).first(size); }
  };

  // `columns` are all of the table's. Each has a `layout` and says whether it is `dropped`.
  template <typename Columns>
  explicit TableColumns(const Columns& columns) {
    for (const auto& column : columns) add({column.layout, column.dropped});
  }

  bool has_dropped() const { return !dropped_.empty(); }

  // Whether walk() has nothing to find in any tuple that has that header and at least that length.
  bool needs_no_walk(const TupleHeader& header, std::size_t length) const;
  // Appends the tuple's toasted values. Throws Damage unless all values fit the columns and the
  // tuple, and every TOAST pointer is possible. There may be bytes after the last value, which some
  // releases of the server leave when they fill in a missing one.
  void walk(const HeapTuple& tuple, std::vector<ToastedValue>& toasted) const {
    if (!has_only_plain_values(tuple)) walk_each_value(tuple, toasted);
  }

  // Returns false if the tuple has no value of a dropped column. Otherwise `result` is the tuple
  // with NULL in their places. A tuple that lacks the table's last columns still lacks them, and
  // goes on taking their values from the catalog. Throws Damage.
  bool strip(const HeapTuple& tuple, Stripped& result) const;

 private:
  void add(Column column);
  void require_known_columns(const HeapTuple& tuple) const;
  bool has_only_plain_values(const HeapTuple& tuple) const;
  void walk_each_value(const HeapTuple& tuple, std::vector<ToastedValue>& toasted) const;

  std::vector<Column> columns_;
  std::vector<std::size_t> dropped_;
  // The leading columns of a fixed length.
  std::size_t fixed_columns_ = 0;
  std::size_t fixed_bytes_ = 0;
};

}  // namespace pgpvac::heap
