#include "modes/export/sql/script.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "catalog/scan_remains.hpp"
#include "catalog/sequences.hpp"
#include "modes/export/sql/definitions.hpp"

namespace pgpvac::row_export {
namespace {

constexpr Oid kLargeObjects{2613};  // LargeObjectRelationId, pg_largeobject_d.h

// A page of a large object has LOBLKSIZE bytes (large_object.h).
constexpr std::string_view kLoadLargeObjects = R"(
CREATE TEMPORARY TABLE large_objects (loid oid, pageno int4, data bytea);
{}SELECT count(lo_create(loid)) AS large_objects FROM (SELECT DISTINCT loid FROM large_objects WHERE loid <> 0) one;
SELECT count(lo_put(loid, pageno * 2048::int8, data)) AS pages FROM large_objects WHERE loid <> 0 AND pageno >= 0;
DROP TABLE large_objects;
)";

// {0} is the extension's table, and {1} holds the exported rows. Rows are compared as text, since
// not every type has an equality.
constexpr std::string_view kMergeRows =
    "INSERT INTO {0}{2} SELECT * FROM {1} exported "
    "WHERE ROW(exported.*)::text NOT IN (SELECT ROW(own.*)::text FROM {0} own) ON CONFLICT DO "
    "NOTHING; "
    "DELETE FROM {1} exported WHERE ROW(exported.*)::text IN (SELECT ROW(own.*)::text FROM {0} "
    "own)";
constexpr std::string_view kDropIfEmpty =
    "BEGIN IF EXISTS (SELECT FROM {0}) THEN RAISE 'the extension has other rows with their keys'; "
    "END IF; DROP TABLE {0}; END";

constexpr std::string_view kLoadIndirectly = R"(CREATE TEMPORARY TABLE loading (LIKE {0});
\copy loading FROM './{1}'
INSERT INTO {0} SELECT * FROM loading;
DROP TABLE loading;
)";

// With "./", psql takes no name for stdin, a program or a home folder.
std::string copy_command(const std::string& table, const std::string& file) {
  if (std::ranges::any_of(file, is_control)) {
    throw Error("psql cannot load a file with a control character in its name", file,
                "Rename the file.");
  }
  std::string quoted;
  for (const char character : file) quoted.append(character == '\'' ? 2 : 1, character);
  // \copy does not know the form U&"...", which a name with a control character has.
  if (table.find("U&\"") != std::string::npos) return fmt::format(kLoadIndirectly, table, quoted);
  return fmt::format("\\copy {} FROM './{}'\n", table, quoted);
}

std::vector<catalog::Column> columns_in(std::span<const Field> fields) {
  std::vector<catalog::Column> columns;
  for (const Field& field : fields) columns.push_back(field.column);
  return columns;
}

class ScriptWriter {
 public:
  explicit ScriptWriter(const catalog::TypeCatalog& types)
      : types_(types), draft_(types), definitions_(types, draft_) {}

  Script write(std::span<const ScriptTable> tables) && {
    std::vector<std::pair<const ScriptTable*, Definitions::Table*>> ordinary;
    std::vector<const ScriptTable*> of_extensions;
    for (const ScriptTable& table : tables) {
      if (table.oid.valid() && table.oid < catalog::kFirstUserOid) continue;
      if (types_.extension_of_relation(table.oid) != nullptr) {
        of_extensions.push_back(&table);
      } else {
        ordinary.emplace_back(
            &table, &declare(table.oid, table.schema, table.name, columns_in(table.fields)));
      }
    }
    declare_parents();

    // They come first, because PostGIS looks each geography's SRID up in spatial_ref_sys.
    for (const ScriptTable* table : of_extensions) load_into_extension(*table);
    for (const auto& [table, definition] : ordinary) load(*table, *definition);
    for (const ScriptTable& table : tables) {
      if (table.oid.valid() && table.oid < catalog::kFirstUserOid) load_catalog(table);
    }
    link_parents();
    set_sequences(tables);
    return std::move(draft_).finish();
  }

 private:
  std::string stored(std::string_view utf8) const { return types_.encoding().from_utf8(utf8); }

  std::string quoted_name(std::string_view schema, std::string_view name) const {
    return sql_identifier(stored(schema)) + '.' + sql_identifier(stored(name));
  }

  Definitions::Table& declare(Oid oid, const std::string& schema, const std::string& name,
                              std::vector<catalog::Column> columns) {
    const std::string quoted = draft_.claim_name(stored(schema), stored(name), oid);
    std::string computed;
    for (const catalog::Column& column : columns) {
      if (column.is_virtual && !column.dropped && types_.encoding().is_valid(column.name))
        computed += (computed.empty() ? "" : ", ") + sql_identifier(column.name);
    }
    if (!computed.empty()) {
      draft_.note(fmt::format(
          "The virtual generated columns of {} are left out, as they have no stored values: {}.",
          quoted, computed));
    }
    if (!columns.empty() && columns.back().is_in_header)
      draft_.note(fmt::format("{} is WITH OIDS. Its OIDs become the plain column oid.", quoted));
    declared_.push_back(oid);
    return definitions_.declare_table(oid, quoted, std::move(columns));
  }

  void load(const ScriptTable& table, Definitions::Table& definition) {
    definitions_.make_table(definition);
    if (!table.file.empty()) draft_.add(copy_command(definition.name, table.file));
  }

  // The extension makes the table, with constraints, and may fill it. The exported rows are loaded
  // beside it, and those that it lacks are added.
  void load_into_extension(const ScriptTable& table) {
    draft_.need_extension(*types_.extension_of_relation(table.oid));
    Definitions::Table& exported = definitions_.declare_table(
        {}, draft_.claim_name(stored(table.schema), stored("exported_" + table.name), table.oid),
        columns_in(table.fields));
    load(table, exported);
    const std::string own = quoted_name(table.schema, table.name);
    const std::string otherwise = fmt::format("rows of {} stay in {}", own, exported.name);
    const char* overriding =
        types_.version().has_identity_columns() ? " OVERRIDING SYSTEM VALUE" : "";
    draft_.attempt(fmt::format(kMergeRows, own, exported.name, overriding), otherwise);
    draft_.attempt("DO " + sql_literal(fmt::format(kDropIfEmpty, exported.name)), otherwise);
  }

  void load_catalog(const ScriptTable& table) {
    if (table.file.empty()) return;
    if (table.oid == kLargeObjects)
      return draft_.add(fmt::format(kLoadLargeObjects, copy_command("large_objects", table.file)));
    draft_.note(fmt::format("The script does not load {}, which every database has of its own.",
                            quoted_name(table.schema, table.name)));
  }

  // A partitioned table becomes a plain table without rows, from which its partitions inherit. Real
  // partitions would have bounds, which are constraints that a damaged row may break.
  void declare_parents() {
    using pg_catalog::kInherits;
    if (types_.database() == nullptr) return;
    catalog::scan_remains<kInherits>(
        *types_.source(), *types_.database(), [&](const CatalogRow<kInherits>& row) {
          parents_.emplace(row.get<Oid>("inhrelid"), row.get<Oid>("inhparent"));
        });
    bool found = false;
    // The list grows while it is walked, by the parents' own parents.
    for (std::size_t i = 0; i < declared_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      for (auto [link, end] = parents_.equal_range(declared_[i]); link != end; ++link) {
        const catalog::Relation* parent = types_.database()->find(link->second);
        if (parent == nullptr || parent->kind != catalog::Kind::partitioned_table ||
            definitions_.find_table(parent->oid) != nullptr)
          continue;
        try {
          declare(parent->oid, parent->schema, parent->name, types_.columns_of(parent->oid));
          found = true;
        } catch (const Damage&) {
          draft_.note(
              fmt::format("The partitioned table with OID {} is not made, as its columns are lost.",
                          parent->oid.value));
        }
      }
    }
    if (found)
      draft_.note(
          "Partitions are loaded as tables that inherit from their parent, without bounds.");
  }

  void link_parents() {
    for (const auto& [child_oid, parent_oid] : parents_) {
      Definitions::Table* child = definitions_.find_table(child_oid);
      Definitions::Table* parent = definitions_.find_table(parent_oid);
      if (child == nullptr || parent == nullptr) continue;
      definitions_.make_table(*child);
      definitions_.make_table(*parent);
      draft_.attempt(fmt::format("ALTER TABLE {} INHERIT {}", child->name, parent->name),
                     fmt::format("{} does not show the rows of {}", parent->name, child->name),
                     Draft::Section::inheritance);
    }
  }

  // Those of the script's tables, and those in their schemas that belong to no table.
  void set_sequences(std::span<const ScriptTable> tables) {
    if (types_.database() == nullptr) return;
    std::set<std::string> schemas;
    for (const ScriptTable& table : tables) schemas.insert(table.schema);
    for (const catalog::Sequence& sequence :
         catalog::read_sequences(*types_.source(), *types_.database())) {
      const catalog::Relation& relation = *sequence.relation;
      const bool wanted = sequence.owner.valid()
                              ? definitions_.find_table(sequence.owner) != nullptr
                              : schemas.contains(relation.schema);
      if (!wanted || types_.extension_of_relation(relation.oid) != nullptr) continue;
      const std::string name =
          draft_.claim_name(stored(relation.schema), stored(relation.name), relation.oid);
      if (!sequence.state) {
        draft_.note(fmt::format("The sequence {} is not made, as its value cannot be read.", name));
        continue;
      }
      draft_.add("\n");
      draft_.attempt(fmt::format("CREATE SEQUENCE {0} INCREMENT {1} MINVALUE {2} MAXVALUE {3} "
                                 "START {4}{5}; SELECT setval(tableoid, {6}, {7}) FROM {0}",
                                 name, sequence.increment, sequence.least, sequence.greatest,
                                 sequence.start, sequence.cycles ? " CYCLE" : "",
                                 sequence.state->last_value, sequence.state->is_called),
                     fmt::format("the sequence {} is not made", name));
    }
  }

  const catalog::TypeCatalog& types_;
  Draft draft_;
  Definitions definitions_;
  std::vector<Oid> declared_;
  std::multimap<Oid, Oid> parents_;  // by child
};

}  // namespace

Script make_script(const Types& types, std::span<const ScriptTable> tables) {
  return ScriptWriter(types.catalog()).write(tables);
}

}  // namespace pgpvac::row_export
