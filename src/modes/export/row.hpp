// One tuple as a line of COPY text.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "catalog/columns.hpp"
#include "format/varlena.hpp"
#include "modes/export/decode/decoder.hpp"

namespace pgpvac::row_export {

// Bytes that did not become text. Their field is NULL.
struct RawValue {
  std::string column;     // empty for the whole tuple
  std::string_view form;  // "plain", "stored" or "tuple"; see docs/salvage.md
  std::string reason;
  std::string hex;
};

struct Row {
  std::string line;  // with its newline
  std::vector<RawValue> raw_values;
};

// The columns that COPY reads when it is given no list of them.
inline bool is_exported(const catalog::Column& column) {
  return !column.dropped && !column.generated;
}

class RowDecoder {
 public:
  // Returns the detoasted value, or throws Damage.
  using ToastFetcher = std::function<std::vector<std::byte>(const ToastPointer&)>;

  struct Field {
    catalog::Column column;
    Decoder decoder;
  };

  RowDecoder(std::vector<Field> fields, ToastFetcher fetch)
      : fields_(std::move(fields)), fetch_(std::move(fetch)) {}

  // Whatever the tuple holds, the line has every field.
  Row decode(const HeapTuple& tuple) const;

 private:
  std::vector<std::optional<Bytes>> split(const HeapTuple& tuple, Row& row) const;
  void append(const Field& field, Bytes stored, Row& row) const;

  std::vector<Field> fields_;
  ToastFetcher fetch_;
};

}  // namespace pgpvac::row_export
