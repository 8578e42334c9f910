// Out-of-line values, found by scanning a TOAST table's heap. Its index is not used: it may be
// damaged, or have lost the entries of dead chunks.
#pragma once

#include <vector>

#include "catalog/catalog.hpp"
#include "format/varlena.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac::catalog {

// A tuple of a TOAST table.
struct Chunk {
  Oid value;
  std::uint32_t number;
  Bytes data;
};

// Throws Damage.
Chunk read_chunk(const HeapTuple& tuple);

enum class Chunks {
  live,  // those that are visible, or that a prepared transaction has inserted
  all,   // dead and aborted ones too
};

// Where each value's chunks are. It needs 20 bytes of memory for each page that a value has chunks
// on.
class ToastIndex {
 public:
  // Throws Damage, unless the source's on_damage handler takes it.
  ToastIndex(const Source& source, const Relation& toast_table, Chunks wanted);

  // Throws Damage unless each of the value's chunks is there exactly once. It reads no page. The
  // caller adds the block and offset of the tuple that holds the pointer.
  void require_complete(const ToastPointer& pointer) const;
  // Joins the value's chunks and decompresses them. Throws Damage, likewise without a block.
  std::vector<std::byte> fetch(const ToastPointer& pointer);

 private:
  // Consecutive chunks of one value, at consecutive offsets of one page.
  struct Run {
    Oid value;
    std::uint32_t first_chunk = 0;
    Tid start;
    std::uint16_t chunks = 0;
    std::uint16_t bytes = 0;
  };

  void add(Tid tid, const HeapTuple& tuple);
  std::span<const Run> runs_of(Oid value) const;

  Oid table_;
  storage::PageReader reader_;
  std::vector<Run> runs_;  // by value, then by chunk
};

}  // namespace pgpvac::catalog
