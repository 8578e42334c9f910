// All that is known of one database's types: what is built in, and what remains of the catalogs.
// Names are in the database's encoding.
#pragma once

#include "catalog/columns.hpp"
#include "catalog/encoding.hpp"

namespace pgpvac::catalog {

struct Extension {
  Oid oid;  // zero if pg_extension does not have it
  std::string name;
  Oid schema;
};

class TypeCatalog {
 public:
  // Without catalogs.
  TypeCatalog(const Version& version, std::int32_t encoding);
  // It never throws Damage. Damage to pg_attribute, pg_type and pg_enum goes to the source's
  // handler, if it has one.
  TypeCatalog(const Source& source, const Database& database);

  const Version& version() const { return version_; }
  const Encoding& encoding() const { return encoding_; }
  // Both are null without catalogs.
  const Source* source() const { return source_ ? &*source_ : nullptr; }
  const Database* database() const { return database_; }

  // Unless a type is broken, the types that it is built on are nested only a few levels deep, and
  // so a walk through them may recurse.
  const std::map<Oid, Type>& types() const { return types_; }
  // Null if there is none.
  const Type* find(Oid type) const;
  // Of a table or a composite type. Throws Damage if pg_attribute lacks one of them.
  std::vector<Column> columns_of(Oid relation) const;

  // A schema that pg_namespace has lost is named after its OID.
  std::string schema_name(Oid schema) const;
  // The extension that makes a type or a relation, or null.
  const Extension* extension_of_type(Oid type) const;
  const Extension* extension_of_relation(Oid relation) const;

 private:
  void add_built_in_types();
  void add_array(Oid oid, Oid element);
  void recover_enums();
  void read_ranges();
  void read_extensions();
  void recognise_extension_types();
  void assume_extension_types();
  void mark_broken_types();

  Version version_;
  Encoding encoding_;
  std::optional<Source> source_;
  const Database* database_ = nullptr;
  Columns columns_;
  std::map<Oid, Type> types_;
  std::map<Oid, std::string> schemas_;
  std::map<Oid, Extension> type_extensions_;
  std::map<Oid, Extension> relation_extensions_;
};

}  // namespace pgpvac::catalog
