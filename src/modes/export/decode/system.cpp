// The types with which the server describes itself: places, snapshots, objects and privileges.
#include <fmt/core.h>

#include <algorithm>

#include "format/array.hpp"
#include "format/built_in_types.hpp"
#include "modes/export/decode/base_types.hpp"
#include "modes/export/decode/digits.hpp"
#include "modes/export/decode/scalars.hpp"

namespace pgpvac::row_export {
namespace {

// An int2vector or an oidvector is an array of one dimension, without NULLs.
template <typename Integer>
void append_integers(Bytes bytes, std::string& out) {
  ArrayCursor cursor(bytes, {sizeof(Integer), alignof(Integer)});
  for (bool first = true; !cursor.at_end(); first = false) {
    const std::optional<Bytes> element = cursor.next();
    if (!element || cursor.dimensions().size() > 1) refuse_value("the vector is malformed");
    if (!first) out += ' ';
    append_integer(out, load_exactly<Integer>(*element));
  }
}

void append_role(Oid role, const catalog::ObjectNames& roles, std::string& out) {
  const auto found = roles.find(role);
  // Unlike the reg* types, aclitem does not read an OID in place of a name.
  if (found == roles.end())
    throw bad_value(fmt::format("the role with OID {} is not known", role.value));
  out += catalog::quoted_if_needed(found->second);
}

}  // namespace

void append_tid(Bytes bytes, std::string& out) {
  const Tid tid = load_tid(load_exactly<std::array<std::byte, kTidSize>>(bytes).data());
  out += '(';
  append_integer(out, tid.block.value);
  out += ',';
  append_integer(out, tid.offset);
  out += ')';
}

void append_lsn(Bytes bytes, std::string& out) {
  const auto lsn = load_exactly<std::uint64_t>(bytes);
  out += fmt::format("{:X}/{:X}", lsn >> 32, lsn & UINT32_MAX);
}

// pg_snapshot, xid8funcs.c: the number of transactions in progress, xmin, xmax, and those
// transactions in ascending order.
void append_snapshot(Bytes bytes, std::string& out) {
  constexpr const char* kImpossible = "the snapshot is impossible";
  ByteReader reader = value_reader(bytes);
  const std::size_t count = reader.read<std::uint32_t>();
  const auto xmin = reader.read<std::uint64_t>();
  const auto xmax = reader.read<std::uint64_t>();
  if ((xmin & UINT32_MAX) == 0 || (xmax & UINT32_MAX) == 0 || xmin > xmax)
    refuse_value(kImpossible);
  for (const std::uint64_t xid : {xmin, xmax}) {
    append_integer(out, xid);
    out += ':';
  }
  std::uint64_t least = xmin;
  for (std::size_t i = 0; i < count; ++i) {
    const auto xid = reader.read<std::uint64_t>();
    if (xid < least || xid >= xmax) refuse_value(kImpossible);
    if (i > 0) out += ',';
    append_integer(out, xid);
    least = xid;
  }
}

void append_int2vector(Bytes bytes, std::string& out) {
  append_integers<std::int16_t>(bytes, out);
}

void append_oidvector(Bytes bytes, std::string& out) {
  append_integers<std::uint32_t>(bytes, out);
}

Decoder reg_decoder(catalog::ObjectNames names) {
  return Decoder([names = std::make_shared<catalog::ObjectNames>(std::move(names))](
                     Bytes bytes, std::string& out) {
    const auto oid = load_exactly<Oid>(bytes);
    const auto found = names->find(oid);
    if (found == names->end()) return append_integer(out, oid.value);
    out += found->second;
  });
}

// AclItem, acl.h: the grantee, which is zero for PUBLIC, the grantor, a set of privileges, and the
// set of those that may be passed on. The sets have 16 bits each, or 32 from PostgreSQL 16.
Decoder aclitem_decoder(catalog::ObjectNames roles, const Version& version) {
  return Decoder([roles = std::make_shared<catalog::ObjectNames>(std::move(roles)),
                  letters = privilege_letters(version)](Bytes bytes, std::string& out) {
    ByteReader reader = value_reader(bytes);
    const auto grantee = reader.read<Oid>();
    const auto grantor = reader.read<Oid>();
    const bool wide = reader.remaining() == sizeof(std::uint64_t);
    const std::uint32_t held = wide ? reader.read<std::uint32_t>() : reader.read<std::uint16_t>();
    const std::uint32_t grantable =
        wide ? reader.read<std::uint32_t>() : reader.read<std::uint16_t>();
    if ((held | grantable) >> letters.size() != 0)
      refuse_value("the aclitem has an unknown privilege");
    if (grantee.valid()) append_role(grantee, *roles, out);
    out += '=';
    for (std::size_t bit = 0; bit < letters.size(); ++bit) {
      if ((held >> bit & 1) == 0) continue;
      out += letters[bit];
      if ((grantable >> bit & 1) != 0) out += '*';
    }
    out += '/';
    append_role(grantor, *roles, out);
  });
}

}  // namespace pgpvac::row_export
