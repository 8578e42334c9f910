#include "modes/export/sql/draft.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::string_view kIntroduction =
    R"(-- Written by pgpvac-offline. Make an empty database with the encoding {},
-- and run this script on it from the script's own folder:
--
--     psql -X -v ON_ERROR_STOP=1 -d NEW_DATABASE -f THIS_FILE
--
-- It makes the schemas, extensions, types and tables that the exported rows need, loads the rows,
-- and sets the sequences. So that damaged rows load too, it makes no constraint and no index, and
-- the domains have no checks. It also leaves out defaults, identity, triggers, views, functions,
-- owners, privileges and comments. Generated columns and materialized views become plain ones.
)";

// The text of money has the two decimals of the locale C.
constexpr std::string_view kSettings = R"(
SET client_encoding = '{}';
SET standard_conforming_strings = on;
SET search_path = pg_catalog;
SET lc_monetary = 'C';
SET xmloption = content;
SET array_nulls = on;
SET statement_timeout = 0;
SET client_min_messages = warning;
)";

constexpr std::string_view kAttemptProcedure = R"(
-- Runs a step that the rows can do without. If it fails, the script warns and goes on.
CREATE {} pg_temp.attempt(statement text, otherwise text){} LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING '%: %', otherwise, SQLERRM;
END $$;
)";

bool is_usable_name(std::string_view name, const catalog::Encoding& encoding) {
  return !name.empty() && encoding.is_valid(name) && name.find('\0') == std::string_view::npos;
}

}  // namespace

std::string UniqueNames::claim(std::string name, std::size_t number) {
  // The server would cut a longer name, and two names could then become the same.
  const auto shortened = [&](std::size_t most) {
    std::string start = name.substr(0, most);
    while (!encoding_.is_valid(start)) start.pop_back();
    return start;
  };
  if (!is_usable_name(name, encoding_)) name = fmt::format("unnamed_{}", number);
  std::string unique = shortened(kNameLength - 1);
  while (!used_.insert(unique).second) {
    const std::string suffix = fmt::format("_{}", number++);
    unique = shortened(kNameLength - 1 - suffix.size()) + suffix;
  }
  return unique;
}

std::string Draft::schema(std::string name) {
  if (!is_usable_name(name, types_.encoding())) name = "unnamed";
  // The server keeps such names for itself.
  if (name.starts_with("pg_")) name.insert(0, "exported_");
  if (name != "public") schemas_.insert(name);
  return sql_identifier(name);
}

std::string Draft::claim_name(const std::string& schema_name, const std::string& name, Oid oid) {
  const std::string quoted_schema = schema(schema_name);
  UniqueNames& names = names_.try_emplace(quoted_schema, types_.encoding()).first->second;
  const std::string unique = names.claim(name, oid.value);
  std::string qualified = quoted_schema + '.' + sql_identifier(unique);
  if (unique != name)
    note(fmt::format("The name of {} is made up, because its own is damaged or taken.", qualified));
  return qualified;
}

void Draft::need_extension(const catalog::Extension& extension) {
  extensions_.emplace(extension.name, extension);
}

void Draft::add(std::string_view lines, Section section) {
  sections_[section] += lines;
}

void Draft::attempt(const std::string& statement, const std::string& otherwise, Section section) {
  has_attempts_ = true;
  const std::string call =
      fmt::format("pg_temp.attempt({},\n    {})", sql_literal(statement), sql_literal(otherwise));
  // \gset keeps psql from printing a function's empty result.
  add(types_.version().has_procedures() ? fmt::format("CALL {};\n", call)
                                        : fmt::format("SELECT {} \\gset\n", call),
      section);
}

void Draft::note(const std::string& sentence) {
  notes_.push_back(sentence);
}

std::string Draft::header() const {
  const std::string_view encoding = types_.encoding().name();
  std::string text = fmt::format(kIntroduction, encoding);
  if (!notes_.empty()) text += "--\n";
  for (const std::string& sentence : notes_) text += "-- " + sentence + '\n';
  return text + fmt::format(kSettings, encoding);
}

Script Draft::finish() && {
  // An extension is older than those that require it.
  std::vector<catalog::Extension> extensions;
  for (const auto& [name, extension] : extensions_) extensions.push_back(extension);
  std::ranges::stable_sort(extensions, {}, &catalog::Extension::oid);
  std::string extension_lines;
  for (const catalog::Extension& extension : extensions) {
    const std::string home = types_.schema_name(extension.schema);
    extension_lines +=
        fmt::format("CREATE EXTENSION IF NOT EXISTS {} WITH SCHEMA {} CASCADE;\n",
                    sql_identifier(extension.name), home == "pg_catalog" ? home : schema(home));
  }

  Script script{header()};
  if (has_attempts_) {
    script.text += types_.version().has_procedures()
                       ? fmt::format(kAttemptProcedure, "PROCEDURE", "")
                       : fmt::format(kAttemptProcedure, "FUNCTION", " RETURNS void");
  }
  if (!schemas_.empty() || !extensions.empty()) script.text += '\n';
  for (const std::string& name : schemas_)
    script.text += fmt::format("CREATE SCHEMA IF NOT EXISTS {};\n", sql_identifier(name));
  script.text += extension_lines;
  for (const auto& [section, lines] : sections_) {
    if (section == Section::conversions) {
      script.text +=
          "\n-- These columns were loaded as text, because this database may refuse one of their "
          "values.\n";
    } else if (section == Section::inheritance) {
      script.text +=
          "\n-- Each partition or child has its own rows. A query on its parent finds them too.\n";
    }
    script.text += lines;
  }
  for (const std::string& sentence : notes_)
    script.notes.push_back(types_.encoding().to_utf8(sentence));
  return script;
}

}  // namespace pgpvac::row_export
