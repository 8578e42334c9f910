// One tuple as a line of COPY text.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "modes/export/shortcuts.hpp"
#include "modes/export/side_file.hpp"
#include "modes/export/toast_values.hpp"
#include "modes/export/types.hpp"

namespace pgpvac::row_export {

// The columns that COPY reads when it is given no list of them. A salvage writes these.
inline bool is_exported(const catalog::Column& column) {
  return !column.dropped && !column.generated && !column.is_in_header;
}

// Where out-of-line values come from, and how their text is kept from piling up.
struct OutOfLine {
  // Throws Damage if the table has no TOAST table.
  std::function<ToastReader&()> reader;
  // For a value that the TOAST table has lost. It may be empty, and throws Damage.
  std::function<std::vector<std::byte>(const ToastPointer&)> search;
  // Called in the middle of a line. It may write the buffer out and empty it.
  std::function<void()> spill;
};

class RowWriter {
 public:
  using IsWritten = bool (*)(const catalog::Column&);

  // `fields` must outlive it.
  RowWriter(std::span<const Field> fields, IsWritten is_written, OutOfLine out_of_line);

  // Whatever the tuple holds, the line has every field. What the side file must say of it is added
  // to `remarks`.
  void write(const HeapTuple& tuple, std::string& out, Remarks& remarks);

 private:
  struct Slot {
    const Field* field;
    ColumnLayout layout;
    bool is_written;
    Shortcut shortcut;
  };

  void append(const Field& field, Bytes stored, std::string& out, Remarks& remarks);
  // Nothing if it has appended the value itself.
  std::optional<Bytes> detoast(const Field& field, const ToastPointer& pointer, std::string& out,
                               Remarks& remarks);
  bool append_long(const Field& field, const ToastPointer& pointer, std::string& out);

  std::vector<Slot> slots_;
  bool writes_any_ = false;
  bool writes_oid_ = false;  // after the slots
  OutOfLine out_of_line_;
  std::vector<char> draft_;  // the part of the line that shortcuts have written
  std::vector<std::byte> expanded_;
};

}  // namespace pgpvac::row_export
