// Strings of bytes, put together from fields.
#pragma once

#include <vector>

#include "format/page.hpp"

namespace pgpvac {

using Item = std::vector<std::byte>;

inline void append(Item& item, Bytes bytes) {
  item.insert(item.end(), bytes.begin(), bytes.end());
}

inline void append(Item& item, const Item& other) {
  append(item, Bytes(other));
}

inline void append(Item& item, std::string_view text) {
  append(item, text_bytes(text));
}

template <typename Field>
void append(Item& item, const Field& field) {
  append(item, bytes_of(field));
}

// Without padding.
template <typename... Fields>
Item pack(const Fields&... fields) {
  Item item;
  (append(item, fields), ...);
  return item;
}

// Overwrites from `offset` on. The item grows, with zeros, as far as it must.
template <typename... Fields>
void put(Item& item, std::size_t offset, const Fields&... fields) {
  const Item bytes = pack(fields...);
  item.resize(std::max(item.size(), offset + bytes.size()));
  std::copy(bytes.begin(), bytes.end(), item.data() + offset);
}

inline Item padded(Item item, std::size_t alignment) {
  item.resize(align_up(item.size(), alignment));
  return item;
}

inline std::array<std::byte, kTidSize> on_disk(Tid tid) {
  std::array<std::byte, kTidSize> bytes{};
  store_tid(bytes.data(), tid);
  return bytes;
}

// `empty` with the items. One that is a bare line pointer gets no storage.
inline Page filled(const Page& empty, const std::vector<Item>& items) {
  Page page = empty;
  for (const Item& item : items) {
    const PageView view = page.view();
    auto pointer = load<LinePointer>(item.data());
    if (item.size() != sizeof pointer) {
      page.set_upper(view.upper() - align_up(item.size(), kMaxAlign));
      std::copy(item.begin(), item.end(), page.data() + view.upper());
      pointer = LinePointer::make(LineState::normal, view.upper(), item.size());
    }
    page.set_lower(view.lower() + sizeof pointer);
    page.set_line_pointer(view.last_offset(), pointer);
  }
  return page;
}

}  // namespace pgpvac
