#include "cli/validators.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdint>

#include "base/text.hpp"
#include "base/units.hpp"
#include "datadir/debian_cluster.hpp"
#include "run/option_rules.hpp"

namespace pgpvac::cli {
namespace {

std::optional<double> parse_whole(std::string_view text) {
  std::uint32_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

std::optional<double> parse(std::string_view text, Notation notation) {
  constexpr std::uint64_t kBytesPerKilobyte = 1024;
  constexpr double kMillisecondsPerSecond = 1000;
  switch (notation) {
    case Notation::whole:
      return parse_whole(text);
    case Notation::real:
      return parse_number(text);
    case Notation::size:
      return parse_bytes(text, kBytesPerKilobyte);
    case Notation::milliseconds:
      return parse_milliseconds(text, 1);
    case Notation::seconds:
      return parse_milliseconds(text, kMillisecondsPerSecond);
  }
  return std::nullopt;
}

// `accepts` may rewrite the value. The Error quotes it as it was typed.
template <typename Predicate>
CLI::Validator validator(const std::string& flag, std::string_view wanted, Predicate accepts) {
  const auto validate = [=](std::string& text) {
    std::string rewritten = text;
    if (!accepts(rewritten)) throw option_rules::invalid_value(flag, text, wanted);
    text = std::move(rewritten);
    return std::string();
  };
  return {validate, /*validator_desc=*/""};
}

}  // namespace

CLI::Validator number_in_range(const std::string& flag, Notation notation) {
  const option_rules::Range& range = option_rules::range_of(flag);
  const CLI::Range complaint_about(range.least, range.most);
  return validator(flag, range.wanted, [=](std::string& text) {
    const std::optional<double> number = parse(text, notation);
    if (!number) return false;
    text = fmt::format("{}", *number);
    return complaint_about(text).empty();
  });
}

CLI::Validator not_empty(const std::string& flag) {
  return validator(flag, "a value that is not empty",
                   [](const std::string& text) { return !text.empty(); });
}

CLI::Validator cluster_name(const std::string& flag) {
  return validator(
      flag, "a version and a name as pg_lsclusters lists them, such as 15/main",
      [](const std::string& text) { return datadir::DebianCluster::parse(text).has_value(); });
}

std::optional<IndexCleanup> parse_index_cleanup(std::string_view text) {
  if (ascii_lower(text) == "auto") return IndexCleanup::automatic;
  const std::optional<bool> wanted = parse_boolean(text);
  if (!wanted) return std::nullopt;
  return *wanted ? IndexCleanup::on : IndexCleanup::off;
}

CLI::Validator index_cleanup_choice(const std::string& flag) {
  return validator(flag, "auto, on or off",
                   [](const std::string& text) { return parse_index_cleanup(text).has_value(); });
}

// As in the server's setting, "on" means pglz.
std::optional<WalCompression> parse_wal_compression(std::string_view text) {
  const std::string word = ascii_lower(text);
  if (word == "auto") return WalCompression::automatic;
  if (word == "pglz") return WalCompression::pglz;
  if (word == "lz4") return WalCompression::lz4;
  if (word == "zstd") return WalCompression::zstd;
  const std::optional<bool> wanted = parse_boolean(text);
  if (!wanted) return std::nullopt;
  return *wanted ? WalCompression::pglz : WalCompression::off;
}

CLI::Validator wal_compression_choice(const std::string& flag) {
  return validator(flag, "auto, off, pglz, lz4 or zstd",
                   [](const std::string& text) { return parse_wal_compression(text).has_value(); });
}

std::optional<Order> parse_order(std::string_view text) {
  const std::string word = ascii_lower(text);
  if (word == "age") return Order::age;
  if (word == "benefit") return Order::benefit;
  return std::nullopt;
}

CLI::Validator order_choice(const std::string& flag) {
  return validator(flag, "age or benefit",
                   [](const std::string& text) { return parse_order(text).has_value(); });
}

}  // namespace pgpvac::cli
