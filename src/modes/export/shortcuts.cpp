#include "modes/export/shortcuts.hpp"

namespace pgpvac::row_export {

// A damaged pg_attribute can give a type another length, which its Decoder then refuses.
Shortcut shortcut_for(const catalog::Column& column) {
  struct Entry {
    Oid type;
    std::int16_t length;
    Shortcut shortcut;
  };
  constexpr auto kEntries = std::to_array<Entry>({
      {{16}, 1, Shortcut::boolean},                      // BOOLOID, pg_type_d.h
      {{21}, 2, Shortcut::int2},                         // INT2OID
      {{23}, 4, Shortcut::int4},                         // INT4OID
      {{20}, 8, Shortcut::int8},                         // INT8OID
      {{1082}, 4, Shortcut::date},                       // DATEOID
      {{1114}, 8, Shortcut::timestamp},                  // TIMESTAMPOID
      {{1184}, 8, Shortcut::timestamptz},                // TIMESTAMPTZOID
      {{25}, ColumnLayout::kVarlena, Shortcut::text},    // TEXTOID
      {{1043}, ColumnLayout::kVarlena, Shortcut::text},  // VARCHAROID
  });
  for (const Entry& entry : kEntries) {
    if (entry.type == column.type && entry.length == column.layout.length) return entry.shortcut;
  }
  return Shortcut::none;
}

}  // namespace pgpvac::row_export
