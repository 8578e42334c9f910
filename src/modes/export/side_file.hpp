// The lines of NAME.meta, which say where a row was and what is special about it. docs/salvage.md
// has the format. Scripts count on its five columns, so all that is new goes into the JSON of the
// fifth.
#pragma once

#include <string>
#include <vector>

#include "format/types.hpp"

namespace pgpvac::row_export {

// Bytes that did not become text. Their field is NULL.
struct RawValue {
  std::string column;     // empty for the whole tuple
  std::string_view form;  // "plain", "stored" or "tuple"
  std::string reason;
  std::string hex;
};

enum class Mark : std::uint8_t {
  guessed,   // its fate
  damaged,   // its bytes may be wrong
  given_up,  // by the repair that follows
  deep,      // only --deep has found it
};

// What is special about one row.
struct Remarks {
  std::vector<RawValue> raw_values;
  std::vector<std::pair<Mark, std::string_view>> marks;  // each with its reason

  // Of each kind, only the first is kept.
  void add(Mark mark, std::string_view reason) {
    if (!has(mark)) marks.emplace_back(mark, reason);
  }
  bool has(Mark mark) const;
  bool empty() const { return raw_values.empty() && marks.empty(); }
  void clear() {
    raw_values.clear();
    marks.clear();
  }
};

struct RowOrigin {
  Tid tid;
  Xid xmin;
  Xid xmax;  // never a multixact
  std::string_view fate;
};

void append_side_line(std::string& out, const RowOrigin& origin, const Remarks& remarks);

}  // namespace pgpvac::row_export
