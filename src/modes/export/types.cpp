#include "modes/export/types.hpp"

#include <fmt/core.h>

namespace pgpvac::row_export {
namespace {

using catalog::Type;

// In a damaged pg_type, a type can be built on itself. This bounds the recursion.
constexpr int kDeepestType = 32;

// NOLINTNEXTLINE(misc-no-recursion): bounded by kDeepestType
Decoder resolve(Oid oid, const std::map<Oid, Type>& types, const Version& version, int depth) {
  if (Decoder built_in = built_in_decoder(oid, version)) return built_in;
  const auto found = types.find(oid);
  if (found == types.end() || depth == kDeepestType) return {};
  const Type& type = found->second;
  if (type.form == Type::Form::enumeration) return enum_decoder(type.labels);

  const auto inner_type = types.find(type.inner);
  if (inner_type == types.end()) return {};
  Decoder inner = resolve(type.inner, types, version, depth + 1);
  if (!inner || type.form == Type::Form::domain) return inner;
  return array_decoder(type.inner, inner_type->second.layout, std::move(inner));
}

}  // namespace

Decoder decoder_for(Oid type, const std::map<Oid, Type>& types, const Version& version) {
  if (Decoder decoder = resolve(type, types, version, 0)) return decoder;
  const auto found = types.find(type);
  const std::string name = found != types.end() ? found->second.name : std::to_string(type.value);
  return [name](Bytes) -> std::string {
    throw bad_value(fmt::format("the type {} is not covered", name));
  };
}

}  // namespace pgpvac::row_export
