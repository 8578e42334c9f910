// An array's plain payload (ArrayType, array.h). Alignment counts from the 4-byte varlena header
// before it.
//
//   0 dimensions   4 where the elements start, or zero without NULLs   8 element type
//   12 each dimension's length, then each lower bound, then any null bitmap, then the elements
#pragma once

#include <array>
#include <optional>

#include "base/byte_reader.hpp"
#include "format/heap_tuple.hpp"

namespace pgpvac {

// Steps through the elements, last dimension fastest. Whatever does not fit is Damage.
class ArrayCursor {
 public:
  struct Dimension {
    std::int32_t length = 0;
    std::int32_t lower_bound = 0;
  };

  ArrayCursor(Bytes payload, ColumnLayout element_layout);

  Oid element_type() const { return element_type_; }
  std::span<const Dimension> dimensions() const { return {dimensions_.data(), dimension_count_}; }
  bool at_end() const { return index_ >= count_; }
  // Nothing for NULL, and past the end. A varlena comes with its header.
  std::optional<Bytes> next();

 private:
  static constexpr std::size_t kMostDimensions = 6;  // MAXDIM, array.h

  void read_dimensions(ByteReader& reader, std::size_t count);

  ColumnLayout layout_;
  Oid element_type_;
  std::array<Dimension, kMostDimensions> dimensions_;
  std::size_t dimension_count_ = 0;
  Bytes null_bitmap_;
  ByteReader elements_{{}, ProblemCode::tuple_data};
  std::size_t count_ = 0;
  std::size_t index_ = 0;
};

}  // namespace pgpvac
