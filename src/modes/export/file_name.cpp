#include "modes/export/file_name.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::size_t kLongestStem = 200;

bool is_word_character(unsigned char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') || byte == '_';
}

std::string percent_encoded(std::string_view name) {
  const bool readable = printable(name) == name;
  std::string encoded;
  for (const char character : name) {
    const auto byte = static_cast<unsigned char>(character);
    // A leading dash would make programs read the name as an option.
    if (is_word_character(byte) || (byte >= 0x80 && readable) ||
        (byte == '-' && !encoded.empty())) {
      encoded += character;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

}  // namespace

std::string file_stem(catalog::TableRef ref) {
  std::string stem =
      fmt::format("{}.{}.{}", percent_encoded(ref.database->name),
                  percent_encoded(ref.table->schema), percent_encoded(ref.table->name));
  if (stem.size() <= kLongestStem) return stem;
  std::size_t cut = kLongestStem;
  while (is_utf8_continuation(stem[cut])) --cut;
  return fmt::format("{}~{}-{}", stem.substr(0, cut), ref.database->oid.value,
                     ref.table->oid.value);
}

// A name has at most 63 bytes, so even with each of them encoded it is short enough.
std::string script_name(const catalog::Database& database) {
  return percent_encoded(database.name) + ".sql";
}

std::string lone_file_stem(const std::string& path) {
  return path.substr(path.rfind('/') + 1, kLongestStem);
}

}  // namespace pgpvac::row_export
