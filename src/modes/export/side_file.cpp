#include "modes/export/side_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "modes/export/decode/digits.hpp"
#include "modes/export/escape.hpp"

namespace pgpvac::row_export {
namespace {

// A column's name is in the database's encoding, which a JSON library's tree cannot hold. So each
// string is escaped alone.
std::string remarks_as_json(const Remarks& remarks) {
  constexpr std::array kMarkNames = {"guessed", "damaged", "given_up", "deep"};
  std::string json;
  for (const RawValue& value : remarks.raw_values) {
    json += fmt::format(R"({}{{"column": {}, "reason": {}, "form": "{}", "hex": "{}"}})",
                        json.empty() ? "[" : ", ",
                        value.column.empty() ? "null" : json_string(value.column),
                        json_string(value.reason), value.form, value.hex);
  }
  for (const auto& [mark, reason] : remarks.marks) {
    json += fmt::format(R"({}{{"mark": "{}", "reason": {}}})", json.empty() ? "[" : ", ",
                        kMarkNames.at(static_cast<std::size_t>(mark)), json_string(reason));
  }
  return json + ']';
}

}  // namespace

bool Remarks::has(Mark mark) const {
  return std::ranges::any_of(marks, [&](const auto& known) { return known.first == mark; });
}

void append_side_line(std::string& out, const RowOrigin& origin, const Remarks& remarks) {
  append_integer(out += '(', origin.tid.block.value);
  append_integer(out += ',', origin.tid.offset);
  append_integer(out += ")\t", origin.xmin.value);
  append_integer(out += '\t', origin.xmax.value);
  ((out += '\t') += origin.fate) += '\t';
  if (remarks.empty()) {
    out += kCopyNull;
  } else {
    append_copy_field(out, remarks_as_json(remarks));
  }
  out += '\n';
}

}  // namespace pgpvac::row_export
