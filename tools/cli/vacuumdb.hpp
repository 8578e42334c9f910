// People who know vacuumdb will try its flags. Those that have a meaning here are in flags.cpp, and
// this is what to say of the others.
#pragma once

#include <optional>
#include <string_view>

namespace pgpvac::cli {

// `word` is an option as it was typed, with or without its value: "-Upostgres" or "--port=5432".
std::optional<std::string_view> advice_for_vacuumdb_users(std::string_view word);

}  // namespace pgpvac::cli
