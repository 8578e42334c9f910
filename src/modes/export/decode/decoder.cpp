#include "modes/export/decode/decoder.hpp"

#include "modes/export/escape.hpp"

namespace pgpvac::row_export {

Decoder::Decoder(Function text)
    : text_(std::move(text)), field_([text = text_](Bytes value, std::string& out) {
        const std::size_t start = out.size();
        text(value, out);
        escape_copy_field(out, start);
        require_loadable_length(out.size() - start);
      }) {}

std::string Decoder::operator()(Bytes value) const {
  std::string text;
  text_(value, text);
  return text;
}

void refuse_value(const char* message) {
  throw bad_value(message);
}

}  // namespace pgpvac::row_export
