// JSON text, written as it comes. Building a tree first takes longer than vacuuming a small table.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pgpvac::report {

// Writes a struct as an object through `void write_members(JsonWriter&, const Struct&)`.
class JsonWriter {
 public:
  // `key` needs no escaping.
  template <typename Value>
  void member(std::string_view key, const Value& value) {
    begin_member(key, "");
    write(value);
  }
  // The same, with a line for the key and one for each item.
  template <typename Item>
  void long_member(std::string_view key, const std::vector<Item>& items) {
    begin_member(key, "\n");
    write(items, "\n");
  }

  template <typename Struct>
  requires requires(JsonWriter& json, const Struct& value) { write_members(json, value); }
  void write(const Struct& value) {
    text_ += '{';
    write_members(*this, value);
    text_ += '}';
  }

  std::string take_text() { return std::move(text_); }

 private:
  void begin_member(std::string_view key, std::string_view before);
  void write(std::string_view text);
  void write(double seconds);
  void write_integer(std::int64_t number);
  void write_integer(std::uint64_t number);

  template <std::integral Number>
  void write(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      text_ += number ? "true" : "false";
    } else {
      write_integer(
          std::conditional_t<std::is_signed_v<Number>, std::int64_t, std::uint64_t>{number});
    }
  }
  template <typename Value>
  void write(const std::optional<Value>& value) {
    if (value) return write(*value);
    text_ += "null";
  }
  template <typename Item>
  void write(const std::vector<Item>& items, std::string_view before_each = "") {
    text_ += '[';
    for (const Item& item : items) {
      if (&item != items.data()) text_ += ',';
      text_ += before_each;
      write(item);
    }
    text_ += ']';
  }

  std::string text_;
};

}  // namespace pgpvac::report
