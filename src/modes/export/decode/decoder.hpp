// Decoders turn the stored bytes of a value into text that PostgreSQL reads back as the same value,
// whatever the session's DateStyle, IntervalStyle and TimeZone are.
#pragma once

#include <functional>
#include <string>

#include "base/bytes.hpp"
#include "base/problem.hpp"

namespace pgpvac::row_export {

// A decoder takes the value detoasted, and without its varlena header. It appends to a buffer, and
// for the common types allocates nothing else.
//
// It throws Damage for bytes that are no valid value of the type. It must not print them as best it
// can, because one value that the server refuses would keep a whole file from loading. It may have
// appended a part of the text by then, so the caller cuts the buffer back.
class Decoder {
 public:
  using Function = std::function<void(Bytes value, std::string& out)>;

  Decoder() = default;
  // `text` appends the value's text, which is then escaped to make a field.
  explicit Decoder(Function text);
  // For a type that has a quicker way to the escaped text.
  Decoder(Function text, Function field) : text_(std::move(text)), field_(std::move(field)) {}
  // For a type whose text never holds a backslash or a control character.
  static Decoder plain(const Function& text) { return {text, text}; }

  explicit operator bool() const { return static_cast<bool>(text_); }
  void operator()(Bytes value, std::string& out) const { text_(value, out); }
  std::string operator()(Bytes value) const;
  // Appends the value as a field of COPY's text format.
  void append_field(Bytes value, std::string& out) const { field_(value, out); }

 private:
  Function text_;
  Function field_;
};

inline Damage bad_value(const std::string& message) {
  return {ProblemCode::tuple_data, message};
}

// The same as `throw bad_value(message)`, but it keeps the callers' hot paths small.
[[noreturn]] void refuse_value(const char* message);

// Loads a value of a type with a fixed size. Throws Damage if `bytes` has another size.
template <typename T>
T load_exactly(Bytes bytes) {
  if (bytes.size() != sizeof(T)) refuse_value("the value has a wrong size for its type");
  return load<T>(bytes.data());
}

}  // namespace pgpvac::row_export
