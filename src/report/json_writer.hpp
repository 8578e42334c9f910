// JSON text, written as it comes. Building a tree first takes longer than vacuuming a small table.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace pgpvac::report {

// Writes a struct as an object through `void write_members(JsonWriter&, const Struct&)`.
class JsonWriter {
 public:
  explicit JsonWriter(std::function<void(std::string_view)> output) : output_(std::move(output)) {}

  // Hands all of it to the output, in pieces, and ends the line.
  template <typename Struct>
  void document(const Struct& value) {
    write(value);
    put("\n");
    flush();
  }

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

 private:
  void put(std::string_view text) {
    if (text.size() > buffer_.size() - size_) return put_beyond_buffer(text);
    std::memcpy(buffer_.data() + size_, text.data(), text.size());
    size_ += text.size();
  }
  void put_beyond_buffer(std::string_view text);
  void flush();

  void begin_member(std::string_view key, std::string_view before) {
    if (has_members_) put(",");
    put(before);
    put("\"");
    put(key);
    put("\":");
    has_members_ = true;
  }

  void write(std::string_view text);
  void write(double seconds);
  void write_integer(std::int64_t number);
  void write_integer(std::uint64_t number);

  template <typename Struct>
  requires requires(JsonWriter& json, const Struct& value) { write_members(json, value); }
  void write(const Struct& value) {
    put("{");
    has_members_ = false;
    write_members(*this, value);
    has_members_ = true;  // of the object around it
    put("}");
  }
  template <std::integral Number>
  void write(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      put(number ? "true" : "false");
    } else {
      write_integer(
          std::conditional_t<std::is_signed_v<Number>, std::int64_t, std::uint64_t>{number});
    }
  }
  template <typename Value>
  void write(const std::optional<Value>& value) {
    if (value) return write(*value);
    put("null");
  }
  template <typename Item>
  void write(const std::vector<Item>& items, std::string_view before_each = "") {
    put("[");
    for (const Item& item : items) {
      if (&item != items.data()) put(",");
      put(before_each);
      write(item);
    }
    put("]");
  }

  std::function<void(std::string_view)> output_;
  std::array<char, std::size_t{64} << 10> buffer_;
  std::size_t size_ = 0;
  bool has_members_ = false;
};

}  // namespace pgpvac::report
