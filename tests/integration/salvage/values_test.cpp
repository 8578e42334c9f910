// The server reads each exported value back as the one it stored.
#include <fmt/core.h>

#include "export.hpp"

namespace pgpvac::test {
namespace {

struct Samples {
  std::string type;
  std::string values;  // SQL, separated by commas
  int since_major = 13;
};

const std::string kStrings =
    R"sql('', ' a ', 'NULL', '\N', '\.', E'\t\n\r\b\f\x01\x1b7\x7f', '{"Zoë",''☃''}', 'a\')sql";

const std::vector<Samples> kSamples = {
    {"bool", "true, false"},
    {"int2", "'-32768', '32767'"},
    {"int4", "'-2147483648', '2147483647'"},
    {"int8", "'-9223372036854775808', '9223372036854775807'"},
    {"oid", "'0', '4294967295'"},
    {"xid", "'4294967295'"},
    {"float4", "'-0', '0.1', '1e-45', '3.4028235e38', '7.038531e-26', 'NaN', '-Infinity'"},
    {"float8", "'-0', pi(), '5e-324', '1.7976931348623157e308', '1e23', 'NaN', 'Infinity'"},
    {"numeric",
     "0, 0.000, -1.50, 10000, 0.00001, 1e-70, -1e300, 12345678.87654321, 'NaN', 1e131071, "
     "1e-16383"},
    {"numeric", "'Infinity', '-Infinity'", 14},
    {"numeric(8,-2)", "12345", 15},
    {"text", kStrings},
    {"varchar(20)", kStrings},
    {"char(20)", kStrings},
    {"name", kStrings + ", repeat('n', 63)"},
    {"\"char\"", R"('', 'a', '\', '"', ' ')"},
    {"\"char\"", R"('\303')", 15},
    {"xml", R"('<a b="c">\d</a>', 'text', '')"},
    {"bytea", R"('', '\x005cff0a')"},
    {"bit(9)", "'101100111'"},
    {"varbit", "'', '1', '0000000011'"},
    {"uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"},
    {"inet", "'192.0.2.1', '192.0.2.1/24', '::', '::ffff:192.0.2.1/100', '2001:db8::1'"},
    {"cidr", "'192.0.2.0/24', '2001:db8::/32'"},
    {"macaddr", "'00:00:5e:00:53:ff'"},
    {"macaddr8", "'02:00:5e:10:00:00:00:ff'"},
    {"date",
     "'2024-02-29', '1900-03-01', '0001-01-01', '0001-12-31 BC', '0012-03-04', '4714-11-24 BC', "
     "'5874897-12-31', 'infinity', '-infinity'"},
    {"time", "'00:00', '24:00', '12:30:00.000001', '23:59:50.5'"},
    {"timetz", "'00:00+15:59:59', '24:00-15:59', '12:00:00.25-00:30', '01:00+00'"},
    {"timestamp",
     "'1999-12-31 23:59:59.999999', '4714-11-24 00:00 BC', '294276-12-31 23:59:59.999999', "
     "'infinity', '-infinity'"},
    {"timestamptz", "'2024-02-29 12:00+05:45', '0044-03-15 12:00:00.5+00 BC', 'infinity'"},
    {"interval",
     "'0', '-0.000001 s', '1 year 2 mons 3 days 04:05:06.7', '-14 mons +3 days +1 s', '-1 day', "
     "'1 mon -1 day +1 hour', '1 day -1 s', '-2147483648 mons -2147483648 days', "
     "'2147483647 mons 2147483647 days 2147483647 hours'"},
    {"interval", "'9223372036854775807 us', '-9223372036854775808 us', '-9223372036854775807 us'",
     15},
    {"interval", "'infinity', '-infinity'", 17},
    {"interval minute to second(2)", "'01:02.345'"},
    {"json", R"('{"a" : 1,  "a": "\u0000\n"}', 'null')"},
    {"jsonb",
     R"('null', '"\"\\\n\u0001é"', '-1.50', '[]', '{}', '[[1], {"": [true, false]}, "a", 1e100]',
        (select jsonb_object_agg(repeat('k', i), jsonb_build_array(i, i::text))
         from generate_series(1, 70) i), (repeat('[', 500) || repeat(']', 500))::jsonb)"},
    {"mood", R"('sad', 'NULL', '', E'a,"b"\t', 'added')"},
    {"short_mood", "'sad'"},
    {"very_positive", "11"},
};

// Every value alone, and in arrays with and without NULLs, bounds and a second dimension.
std::string sample_table(const std::string& table, const Samples& samples) {
  return fmt::format(R"sql(
    create table {0}(v {1}, a {1}[]);
    insert into {0} select unnest(array[null, {2}]::{1}[]);
    update {0} set a[-3] = v;
    insert into {0}(a) values ('{{}}'), (array[{2}]::{1}[]),
      ((select array[array_agg(v), array_agg(v)] from {0}));)sql",
                     table, samples.type, samples.values);
}

}  // namespace

TEST_CASE("every covered type comes back as it was, whatever the session's styles", "[short]") {
  Cluster cluster;
  cluster.start();
  cluster.sql(R"sql(
    create type mood as enum ('sad', 'NULL', '', E'a,"b"\t');
    alter type mood add value 'added' before 'sad';
    create domain short_mood as mood;
    create domain positive as int check (value > 0);
    create domain very_positive as positive check (value > 10);
    create domain words as text[];
    create table want_0(v words, a words[]);
    insert into want_0 values ('[-1:0]={"a b","\""}', '{"{x,NULL}",NULL,"{}","{\"\\\\\\\\\"}"}');)sql");
  std::vector<std::string> types = {"words"};
  for (const Samples& samples : kSamples) {
    if (server_major() < samples.since_major) continue;
    cluster.sql(sample_table(fmt::format("want_{}", types.size()), samples));
    types.push_back(samples.type);
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    cluster.sql(fmt::format("create table t_{0} as table want_{0}; delete from t_{0}", i));
  }
  cluster.stop();

  const std::string out = cluster.folder("out");
  cluster.tool({"-d", "postgres", "--dry-run", "--salvage", out});

  cluster.start();
  const Session session = cluster.connect();
  for (const char* style : {"postgres", "sql_standard"}) {
    session.sql(fmt::format("set intervalstyle = {}; set datestyle = 'SQL, DMY'; set timezone = -7",
                            style));
    for (std::size_t i = 0; i < types.size(); ++i) {
      INFO(types[i]);
      const std::string want = fmt::format("want_{}", i);
      CHECK(loaded_rows(session, want, fmt::format("{}/postgres.public.t_{}.copy", out, i)) ==
            sorted_rows(session, want));
    }
  }
}

TEST_CASE("compressed, out-of-line, dropped, added and generated columns come back", "[short]") {
  Cluster cluster;
  cluster.start();
  // Empty where the server was built without it.
  const std::string method = cluster.sql(
      "select 'compression lz4' from pg_settings "
      "where name = 'default_toast_compression' and 'lz4' = any(enumvals)");
  cluster.sql(fmt::format(R"sql(
    create table t(id int2, gone point, pglz text, lz4 text {}, outside text, list int8[],
                   twice int generated always as (id * 2) stored, gone_too text);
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
  CHECK(mentions(report["notes"].dump(), "leaves generated columns out"));

  cluster.start();
  const Session session = cluster.connect();
  CHECK(loaded_rows(session, "t", out + "/postgres.public.t.copy") == sorted_rows(session, "want"));
  CHECK(loaded_rows(session, "no_columns", out + "/postgres.public.no_columns.copy") ==
        "()\n()\n()");
}

}  // namespace pgpvac::test
