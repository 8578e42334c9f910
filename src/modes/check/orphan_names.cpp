#include "modes/check/orphan_names.hpp"

#include <charconv>

namespace pgpvac::check {
namespace {

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

std::optional<Oid> oid_named(std::string_view text) {
  Oid oid;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), oid.value);
  if (error != std::errc{} || end != text.data() + text.size() || text.starts_with('0'))
    return std::nullopt;
  return oid;
}

std::optional<RelationFileName> parse_relation_file_name(std::string_view name) {
  std::string_view rest = name;
  const bool is_temporary = take_prefix(rest, "t");
  if (is_temporary && (take_digits(rest).empty() || !take_prefix(rest, "_"))) return std::nullopt;
  const std::optional<Oid> number = oid_named(take_digits(rest));
  if (!number) return std::nullopt;
  const std::string_view stem = name.substr(0, name.size() - rest.size());

  for (const char* fork : {"_fsm", "_vm", "_init"}) {  // forkNames, relpath.c
    if (take_prefix(rest, fork)) break;
  }
  constexpr Oid kLastSegment{UINT32_MAX / kBlocksPerSegment};
  const std::optional<Oid> segment = take_prefix(rest, ".") ? oid_named(rest) : std::nullopt;
  const bool is_servers = segment ? *segment <= kLastSegment : rest.empty() && !name.ends_with('.');
  return RelationFileName{std::string(stem), *number, is_temporary, is_servers};
}

}  // namespace pgpvac::check
