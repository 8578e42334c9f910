// Loading an export back into the cluster that it came from.
#pragma once

#include "base/text.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {

// All rows of a table or subquery, in an order of their own.
inline std::string sorted_rows(const Session& session, const std::string& from) {
  return session.sql(
      "select case when length(r) > 2000 then md5(r) else r end from (select "
      "x::text collate \"C\" as r from " +
      from + " x) rows order by r");
}

// The rows of `file`, as a table that is like `shape` holds them.
inline std::string loaded_rows(const Session& session, const std::string& shape,
                               const std::string& file) {
  session.sql("drop table if exists got; create temp table got(like " + shape +
              " /*12+ including generated*/); copy got from " + sql_literal(file));
  return sorted_rows(session, "got");
}

// Loads a side file into the table `side`.
inline void load_side_file(const Session& session, const std::string& file) {
  session.sql(
      "drop table if exists side;"
      "create temp table side(place tid, born xid, died xid, fate text, raw jsonb);"
      "copy side from " +
      sql_literal(file));
}

}  // namespace pgpvac::test
