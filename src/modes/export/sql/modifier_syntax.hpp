// Type modifiers in SQL, such as the "(8, 2)" of a numeric, and as the catalogs store them. Each
// `format` is a catalog::Type's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace pgpvac::row_export {

// What follows the type's name. It is empty if there is no modifier, or if it is impossible.
std::string modifier_text(std::string_view format, std::int32_t modifier);

// `arguments` are in lower case, and `interval_fields` is empty or like "day to second". The result
// is empty if the type does not take them.
std::optional<std::int32_t> parse_modifier(std::string_view format,
                                           std::span<const std::string> arguments,
                                           std::string_view interval_fields = {});

}  // namespace pgpvac::row_export
