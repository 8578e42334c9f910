// Salvaged values come back however a tuple stores them. tests/integration/types has the types.
#include <fmt/core.h>

#include "export.hpp"

namespace pgpvac::test {

TEST_CASE("compressed, out-of-line, dropped, added and generated columns come back", "[short]") {
  Cluster cluster;
  cluster.start();
  // Empty where the server was built without it.
  const std::string method = cluster.sql(
      "select 'compression lz4' from pg_settings "
      "where name = 'default_toast_compression' and 'lz4' = any(enumvals)");
  cluster.sql(fmt::format(R"sql(
    create table t(id int2, gone point, pglz text, lz4 text {}, outside text, list int8[],
                   twice int /*12+ generated always as (id * 2) stored*/, gone_too text);
    alter table t alter outside set storage external;
    insert into t(id, gone, pglz, lz4, outside, list, gone_too)
      select i, point(1, 2), text, text, text, array_fill(i::int8, array[i * i * i]), text
      from generate_series(1, 30) i,
           lateral (select repeat(string_agg(md5(i || '-' || j), ''), 10) as text
                    from generate_series(1, i * i / 3 + 1) j) made;
    alter table t drop gone, drop gone_too;
    grant select (id) on t to public;
    alter table t add number float8 default 1.5, add nothing text, add words text[] default '{{a,b}}',
                  add long text default repeat('long', 5000);
    grant select (number, long) on t to public;
    alter table t alter long set statistics 5, alter long set (n_distinct = 3),
                  alter number set default 2.5;
    insert into t(id, words) values (31, null);
    create table want as table t;
    delete from t;
    create table no_columns();
    insert into no_columns select from generate_series(1, 3);
    delete from no_columns;)sql",
                          method));
  cluster.stop();

  const std::string out = cluster.folder("out");
  const Json report = cluster.report({"-d", "postgres", "--salvage", out});
  CHECK(report["tables"].find("name", "t")["tuples_salvaged"].number() == 31);
  CHECK(report["tables"].find("name", "t")["tuples_removed"].number() == 31);
  CHECK(mentions(report["notes"].dump(), "leaves generated columns out") == (server_major() >= 12));

  cluster.start();
  const Session session = cluster.connect();
  CHECK(loaded_rows(session, "t", out + "/postgres.public.t.copy") == sorted_rows(session, "want"));
  CHECK(loaded_rows(session, "no_columns", out + "/postgres.public.no_columns.copy") ==
        "()\n()\n()");
}

}  // namespace pgpvac::test
