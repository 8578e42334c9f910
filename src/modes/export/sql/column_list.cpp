// The list may be pasted from a CREATE TABLE, so constraints and defaults are accepted and ignored.
// They are parsed rather than skipped up to the next comma. Otherwise a forgotten comma would drop
// a column without a word, and every later value would be misread.
#include "modes/export/sql/column_list.hpp"

#include <fmt/core.h>

#include <set>

#include "modes/export/sql/type_syntax.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::size_t kMostColumns = 1600;  // MaxHeapAttributeNumber, htup_details.h

class ColumnListParser {
 public:
  ColumnListParser(std::string_view text, const Types& types) : tokens_(text), types_(types) {}

  std::vector<Field> parse() && {
    const bool is_statement = skip_create_table();
    const bool enclosed = tokens_.take("(");
    while (!at_list_end()) {
      if (!skip_table_constraint()) parse_column();
      if (!tokens_.take(",") && !at_list_end()) {
        throw error(
            "a column's definition goes on after its end",
            "Put a comma between the columns, and double quotes around a name with spaces.");
      }
    }
    if (enclosed != tokens_.take(")"))
      throw error("the parentheses do not match",
                  "Give only the columns, as in \"id int, name text\".");
    if (is_statement) skip_table_options();
    tokens_.take(";");
    if (tokens_.peek().kind != Token::Kind::end)
      throw error("more text follows the columns",
                  "Give only the columns of one table, with commas between them.");
    if (fields_.empty())
      throw error("no column is given",
                  "Give each column a name and a type, as in \"id int, name text\".");
    return std::move(fields_);
  }

 private:
  Error error(const std::string& cause, const std::string& next_step) const {
    return tokens_.error_at(tokens_.peek(), cause, next_step);
  }

  bool at_list_end() const {
    return tokens_.peek().kind == Token::Kind::end || tokens_.sees(")") || tokens_.sees(";");
  }

  void skip_name() {
    do {
      if (!tokens_.peek().is_name())
        throw error("a name is missing", "Add it, or give only each column's name and type.");
      tokens_.next();
    } while (tokens_.take("."));
  }

  bool skip_create_table() {
    if (!tokens_.take_any({"create table", "create unlogged table"})) return false;
    tokens_.take("if not exists");
    skip_name();
    return true;
  }

  void skip_table_options() {
    while (tokens_.peek().kind != Token::Kind::end && !tokens_.sees(";")) {
      if (tokens_.sees("inherits")) {
        throw error("the inherited columns are not listed",
                    "Put the parent's columns first, and leave INHERITS out.");
      }
      if (!tokens_.skip_group()) tokens_.next();
    }
  }

  // Of these words only EXCLUDE can be a column's name without quotes.
  bool skip_table_constraint() {
    const bool is_exclusion = tokens_.sees("exclude using") || tokens_.sees("exclude (");
    const bool is_named = tokens_.sees("constraint") && tokens_.peek(2).kind == Token::Kind::word;
    if (!is_exclusion && !is_named &&
        !tokens_.take_any({"primary key", "foreign key", "unique nulls"}) &&
        !tokens_.sees("unique (") && !tokens_.sees("check (")) {
      return false;
    }
    while (!at_list_end() && !tokens_.sees(",")) {
      if (!tokens_.skip_group()) tokens_.next();
    }
    return true;
  }

  void parse_column() {
    if (fields_.size() == kMostColumns)
      throw error("there are more columns than a table can have", "Give the columns of one table.");
    const catalog::TypeCatalog& catalog = types_.catalog();
    catalog::Column column;
    column.dropped = tokens_.take("-");
    if (!column.dropped) {
      if (!tokens_.peek().is_name()) {
        throw error("a column has no name",
                    "Give each column a name and a type. Put a name with unusual characters in "
                    "double quotes.");
      }
      if (!names_.insert(tokens_.peek().text).second) {
        throw error(fmt::format("two columns are named {}", tokens_.peek().text),
                    "Rename one, or write - as its name to leave it out.");
      }
      column.name = catalog.encoding().from_utf8(tokens_.next().text);
    }
    const auto [type, modifier] = find_type(parse_type_name(tokens_), catalog, tokens_);
    column.type = type;
    column.modifier = modifier;
    column.layout = catalog.find(type)->layout;
    while (parse_option(column)) continue;
    fields_.push_back({column, types_.decoder_for(type, modifier)});
  }

  bool parse_option(catalog::Column& column) {
    if (tokens_.take_any({"not null", "null", "primary key", "unique", "nulls distinct",
                          "nulls not distinct", "no inherit", "deferrable", "not deferrable",
                          "initially deferred", "initially immediate", "enforced", "not enforced",
                          "match full", "match simple"})) {
      return true;
    }
    if (tokens_.take_any(
            {"constraint", "collate", "storage", "compression", "using index tablespace"})) {
      skip_name();
    } else if (tokens_.take("references")) {
      skip_name();
      tokens_.skip_group();
    } else if (tokens_.take_any({"on delete", "on update"})) {
      tokens_.take_any({"cascade", "restrict", "no action", "set null", "set default"});
      tokens_.skip_group();
    } else if (tokens_.take_any({"check", "with", "generated always as identity",
                                 "generated by default as identity"})) {
      tokens_.skip_group();
    } else if (tokens_.take("generated always as")) {
      // A stored column is asked for like any other, so even a salvage keeps its values.
      tokens_.skip_group();
      column.is_virtual = column.generated = !tokens_.take("stored");
      tokens_.take("virtual");
    } else if (tokens_.take("default")) {
      skip_expression();
    } else {
      return false;
    }
    return true;
  }

  // Operands with operators between them.
  void skip_expression() {
    skip_operators();
    do {
      skip_operand();
      while (tokens_.take("::")) parse_type_name(tokens_);
    } while (skip_operators());
  }

  bool skip_operators() {
    bool found = false;
    while (tokens_.take_any(
        {"+", "-", "*", "/", "%", "^", "|", "&", "<", ">", "=", "!", "~", "#", "@", "?", "."}))
      found = true;
    return found;
  }

  void skip_operand() {
    if (tokens_.skip_group()) return;
    if (at_list_end() || tokens_.sees(","))
      throw error("DEFAULT has no value", "Leave it out, as it is not used.");
    if (tokens_.take("case")) {
      while (!tokens_.take("end") && !at_list_end()) {
        if (!tokens_.skip_group()) tokens_.next();
      }
      return;
    }
    // A name may be that of a function with its arguments, or of a type before a literal.
    if (!tokens_.next().is_name()) return;
    tokens_.skip_group();
    if (tokens_.peek().kind == Token::Kind::string) tokens_.next();
  }

  Tokens tokens_;
  const Types& types_;
  std::vector<Field> fields_;
  std::set<std::string> names_;
};

}  // namespace

std::vector<Field> parse_columns(std::string_view text, const Types& types) {
  return ColumnListParser(text, types).parse();
}

}  // namespace pgpvac::row_export
