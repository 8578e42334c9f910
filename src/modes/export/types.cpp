#include "modes/export/types.hpp"

#include <fmt/core.h>

#include "modes/export/decode/base_types.hpp"
#include "modes/export/decode/containers.hpp"

namespace pgpvac::row_export {
namespace {

using catalog::Type;

Decoder refusing_decoder(Oid oid, const Type* type) {
  const std::string reason =
      type == nullptr ? fmt::format("the type with OID {} has no row in pg_type", oid.value)
      : type->form == Type::Form::base || type->form == Type::Form::pseudo
          ? fmt::format("the type {} is not covered", type->name)
          : fmt::format("the catalogs do not say what the type {} is made of", type->name);
  return Decoder::plain([reason](Bytes, std::string&) { throw bad_value(reason); });
}

}  // namespace

Types::Types(const Version& version, std::int32_t encoding) : catalog_(version, encoding) {}

Types::Types(const catalog::Source& source, const catalog::Database& database)
    : catalog_(source, database) {}

std::vector<Field> Types::fields_of(const catalog::Relation& table) const {
  std::vector<Field> fields;
  for (const catalog::Column& column : catalog_.columns_of(table.oid)) {
    fields.push_back({column, decoder_for(column.type, column.modifier)});
  }
  return fields;
}

Decoder Types::decoder_for(Oid type, std::int32_t modifier) const {
  return *shared_decoder(type, modifier);
}

// NOLINTNEXTLINE(misc-no-recursion): a type that is not broken has a bounded depth
std::shared_ptr<const Decoder> Types::shared_decoder(Oid type, std::int32_t modifier) const {
  std::shared_ptr<const Decoder>& shared = decoders_[{type, modifier}];
  if (shared) return shared;
  const Type* described = catalog_.find(type);
  Decoder decoder;
  if (described != nullptr && !described->is_broken) decoder = make_decoder(*described, modifier);
  shared = std::make_shared<const Decoder>(decoder ? std::move(decoder)
                                                   : refusing_decoder(type, described));
  return shared;
}

// NOLINTNEXTLINE(misc-no-recursion): a type that is not broken has a bounded depth
Decoder Types::make_decoder(const Type& type, std::int32_t modifier) const {
  using catalog::kNoModifier;
  const Type* inner = catalog_.find(type.inner);
  switch (type.form) {
    case Type::Form::base:
      return base_decoder(type.format, modifier, catalog_);
    case Type::Form::enumeration:
      return enum_decoder(type.labels, catalog_.encoding());
    case Type::Form::domain:
      return decoder_for(type.inner, type.modifier);
    case Type::Form::array:
      if (inner == nullptr) break;
      return array_decoder(inner->is_assumed ? Oid{} : type.inner, inner->delimiter,
                           {inner->layout, shared_decoder(type.inner, modifier)});
    case Type::Form::range:
      if (inner == nullptr) break;
      return range_decoder(type.format, {inner->layout, shared_decoder(type.inner, kNoModifier)});
    case Type::Form::multirange:
      if (const Type* bound = inner != nullptr ? catalog_.find(inner->inner) : nullptr) {
        return multirange_decoder(inner->format,
                                  {bound->layout, shared_decoder(inner->inner, kNoModifier)});
      }
      break;
    case Type::Form::composite: {
      std::vector<Attribute> attributes;
      for (catalog::Column& column : catalog_.columns_of(type.relation)) {
        attributes.push_back(
            {{column.layout,
              column.dropped ? nullptr : shared_decoder(column.type, column.modifier)},
             std::move(column.missing_value)});
      }
      return composite_decoder(std::move(attributes));
    }
    case Type::Form::pseudo:
      break;
  }
  return {};
}

}  // namespace pgpvac::row_export
