// CLI11 validators for the values of flags. A message of CLI11's own has no next step, so these
// throw an Error instead, which names the flag and says what it takes.
#pragma once

#include <CLI/Error.hpp>  // Validators.hpp uses it without including it
#include <CLI/Validators.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "pgpvac/options.hpp"

namespace pgpvac::cli {

// How a number is spelled.
enum class Notation {
  whole,         // decimal digits only, so that an OID with a leading zero is not read as octal
  real,          // 0.25
  size,          // 64MB; a bare number is kB
  milliseconds,  // 2s; a bare number is milliseconds
  seconds,       // 2h; a bare number is seconds
};

// Accepts a number within the flag's range in run/option_rules.hpp. It rewrites the value as a
// plain decimal number, with a size in bytes and a time in milliseconds, for CLI11 to convert.
CLI::Validator number_in_range(const std::string& flag, Notation notation);

// For a name or a path. An unset shell variable must not select everything, or fall back to
// $PGDATA.
CLI::Validator not_empty(const std::string& flag);

CLI::Validator cluster_name(const std::string& flag);

std::optional<IndexCleanup> parse_index_cleanup(std::string_view text);
CLI::Validator index_cleanup_choice(const std::string& flag);

std::optional<WalCompression> parse_wal_compression(std::string_view text);
CLI::Validator wal_compression_choice(const std::string& flag);

std::optional<Order> parse_order(std::string_view text);
CLI::Validator order_choice(const std::string& flag);

}  // namespace pgpvac::cli
