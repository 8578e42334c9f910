// Every built-in type, and the types that users build from them.
#include <fmt/core.h>

#include "format/built_in_types.hpp"
#include "modes/export/decode/base_types.hpp"
#include "samples.hpp"

namespace pgpvac::test {
namespace {

const std::string kStrings =
    R"sql('', ' a ', 'NULL', '\N', '\.', E'\t\n\r\b\f\x01\x1b7\x7f', '{"Zoë",''☃''}', 'a\')sql";

const std::vector<Samples> kBuiltInSamples = {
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
    {"xml", R"('<a b="c">\d</a>', 'text', '')", 10},  // this 9.6 has no libxml
    {"bytea", R"('', '\x005cff0a')"},
    {"bit(9)", "'101100111'"},
    {"varbit", "'', '1', '0000000011'"},
    {"uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"},
    {"inet", "'192.0.2.1', '192.0.2.1/24', '::', '::ffff:192.0.2.1/100', '2001:db8::1'"},
    {"cidr", "'192.0.2.0/24', '2001:db8::/32'"},
    {"macaddr", "'00:00:5e:00:53:ff'"},
    {"macaddr8", "'02:00:5e:10:00:00:00:ff'", 10},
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
    {"abstime",
     "'1901-12-14 00:00+00', '2038-01-19 00:00:01+00', 'infinity', '-infinity', 'invalid'", 0, 11},
    {"reltime", "'0 s', '-1 s', '60 years 3 days 1 s'", 0, 11},
    {"tinterval", R"('["-infinity" "2020-02-29 12:00:01+01"]', '["invalid" "epoch"]')", 0, 11},
    {"json", R"('{"a" : 1,  "a": "\u0000\n"}', 'null')"},
    {"jsonb",
     R"('null', '"\"\\\n\u0001é"', '-1.50', '[]', '{}', '[[1], {"": [true, false]}, "a", 1e100]',
        (select jsonb_object_agg(repeat('k', i), jsonb_build_array(i, i::text))
         from generate_series(1, 70) i), (repeat('[', 500) || repeat(']', 500))::jsonb)"},
    {"json", R"('[1e999, -0.5E+2, "\ud800", {}, [], {"a": [true, false]}]', ' 0 ')"},
    {"money", "'0', '-0.05', '12.5', '92233720368547758.07', '-92233720368547758.08'"},
    {"point", "'(1,-2.5)', '(NaN,Infinity)', point(pi(), 1e-300), '(-0,0)'"},
    {"line", "'{1,-1,0}', '[(0,0),(0,3)]'"},
    {"lseg", "'[(0,0),(1.5,2)]'"},
    {"box", "'(1,2),(3,4)', '(0,0),(0,0)'"},
    {"path", "'[(0,0),(1,1),(2,0)]', '((0,0),(1,1))', '((1,2))'"},
    {"polygon", "'((0,0),(1,1),(2,0))', '((1,2))', polygon(400, circle '<(0,0),1>')"},
    {"circle", "'<(1,2),0>', '<(-1,2),1e10>'"},
    {"tid", "'(0,0)', '(65536,2)', '(4294967295,65535)'"},
    {"pg_lsn", "'0/0', '1/A', 'FFFFFFFF/FFFFFFFF'"},
    {"cid", "'0', '4294967295'"},
    {"xid8", "'0', '18446744073709551615'", 13},
    {"pg_snapshot", "'10:20:', '10:20:10,14,19', '4294967297:8589934593:5000000000'", 13},
    {"txid_snapshot", "'10:20:10,14,19'"},
    {"refcursor", kStrings},
    // Older releases cannot make arrays of these two.
    {"int2vector", "'', '1', '-32768 0 32767'", 13},
    {"oidvector", "'', '4294967295 0'", 13},
    {"tsvector", R"sql('', 'a', 'a:1 bb:2A,3B,4C,16383 é', $$'it''s' 'a\\b':1 ' '$$,
                       to_tsvector('english', repeat('The fat cats sat. ', 300)))sql"},
    {"tsquery",
     R"sql('', 'a', 'a:* & b:AB & c:*CD', 'a & (b & c)', '(a | b) & !c', '!!a', '!(a & b) | c',
                      'a <-> b <2> (c <0> d) <16384> e', $$'it''s' | 'a\\b' | é$$,
                      (select string_agg('w' || i, ' | ')::tsquery from generate_series(1, 100) i))sql"},
    {"jsonpath",
     R"sql('$', 'strict $.a."b\"\n".*[*]', '$[1, 2 to last, last - 1]', 'null', '"é"', '-1.5', '$x',
        '$.**.a.**{2}.**{1 to last}.**{last}', '-$.a + +$.b * (2 - $.c) / 3 % 4 - (1 - $.d)',
        '$ ? (@ > 1 && (@ <= 2 || !(@ == true)) && @ != false && @ < 1 && @ >= $"a b")',
        '$ ? ((@ > 1) is unknown && exists (@.a) && @ starts with "a" && @ starts with $x)',
        '$ ? (@ like_regex "^a\\d" flag "ism" || @.a like_regex "." flag "q" || @ like_regex "b")',
        '$.type().size().abs().floor().ceiling().double().keyvalue()', '"a".type()',
        '$.a')sql",
     12},
    {"jsonpath", R"sql('$.datetime().datetime("HH24:MI")')sql", 13},
    {"jsonpath", R"sql('(1).type()', '($.a + 1).abs()', '($ > 1).type()', '(-$.a).abs()')sql", 15},
    {"jsonpath", R"sql('$.bigint().boolean().date().integer().number().string()',
        '$.decimal().decimal(5).decimal(5, -2).time().time(2).time_tz().timestamp(3).timestamp_tz()')sql",
     17},
    {"int4range", "'empty', '[1,5)', '(,)', '[-2147483648,)', '(,2147483647)'"},
    {"int8range", "'[1,9223372036854775807)', '(,0]'"},
    {"numrange", "'(1.5,2.50]', '[1,1]', '[-1e200,NaN]', '(-2,-1.0001)', '[0,0.0001]'"},
    {"daterange", "'[2020-01-01,infinity]', '(-infinity,0001-01-01 BC]'"},
    {"tsrange", "'(2020-01-01,2020-01-01 00:00:01]', '[-infinity,infinity]'"},
    {"tstzrange", "'[2020-01-01 12:00+03,)'"},
    {"int4multirange", R"sql('{}', '{(,)}', '{(,1),[3,4),[6,)}',
        (select range_agg(int4range(i * 3, i * 3 + 1)) from generate_series(1, 11) i))sql",
     14},
    {"int8multirange", "'{[1,2)}', '{(,1),[3,4),[6,)}'", 14},
    {"nummultirange", R"sql('{(,1.5],(2,1e200)}',
        (select range_agg(numrange(i, i + 0.1 ^ i)) from generate_series(1, 9) i))sql",
     14},
    {"datemultirange", "'{[2020-01-01,2020-02-01),[2021-01-01,)}'", 14},
    {"tsmultirange", "'{[2020-01-01,2020-02-01],(2021-01-01,)}'", 14},
    {"tstzmultirange", "'{[2020-01-01,2020-02-01]}'", 14},
};

// Their text depends on the catalogs.
const std::vector<Samples> kNamedSamples = {
    {"regclass", R"('pg_class', '"select"."A ""b"', '-', '4000000000')"},
    {"regtype", R"('int', '"char"', 'bit', 'text[]', 'mood', '"select"."A ""b"[]', '0')"},
    {"regproc", R"('now', '"select".f', 'abs(int)'::regprocedure::regproc)"},
    {"regprocedure", R"('now()', 'abs(int)', '"select".f(mood, "char"[])')"},
    {"regoper", "'||/', '+(int, int)'::regoperator::regoper"},
    {"regoperator", "'+(int, int)', '-(none, int8)'"},
    {"regnamespace", R"('public', '"select"')"},
    {"regrole", R"(current_user::text::regrole, '"Zoë ""=/"')"},
    {"regconfig", "'english'"},
    {"regdictionary", "'simple'"},
    {"regcollation", R"('"C"', '"default"')", 13},
    {"aclitem",
     R"('=r/"Zoë ""=/"', '"Zoë ""=/"=ar*wdDxtXUCTc*/pg_monitor', 'pg_monitor=/pg_monitor')", 10},
    {"aclitem", R"('"Zoë ""=/"=ar*wdDxtXUCTc*/postgres')"},
    {"aclitem", "'=s*A/pg_monitor'", 15},
    {"aclitem", "'=m*/pg_monitor'", 17},
};

const std::string kOwnTypes = R"sql(
    create type mood as enum ('sad', 'NULL', '', E'a,"b"\t');
    alter type mood add value 'added' before 'sad';
    create domain short_mood as mood;
    create domain positive as int check (value > 0);
    create domain very_positive as positive check (value > 10);
    create domain words as text[];
    create domain frame as box;
    create type nothing as ();
    create type pair as (n int2, m mood, t text, f float8);
    create type nest as (p pair, list pair[], r numrange, z nothing);
    create type words_range as range (subtype = text, collation = "C");
    create type pair_range as range (subtype = pair);
    create type float_range as range (subtype = float8);
    create type short_range as range (subtype = int2);
    create role "Zoë ""=/";
    create schema "select";
    create table "select"."A ""b"(a int, b text);
    create function "select".f(mood, "char"[]) returns int language sql as 'select 1';)sql";

const std::vector<Samples> kOwnSamples = {
    {"mood", R"('sad', 'NULL', '', E'a,"b"\t', 'added')"},
    // There are arrays of domains from 11 on.
    {"short_mood", "'sad'", 11},
    {"very_positive", "11", 11},
    {"words", R"('[-1:0]={"a b","\""}'::words, '{x,NULL}'::words, '{}'::words)", 11},
    {"frame", "'(1,2),(3,4)', '(0,0),(1,1)'", 11},
    {"nothing", "'()'"},
    {"pair", R"sql('(,,,)', '(1,"","",1.5)', row(2, 'NULL', E'a,"b"\\(\n', 0)::pair)sql"},
    {"nest",
     R"sql(row(row(1, 'sad', '"\', 2)::pair, array[row(1, null, '{"\', 2)::pair, null], '[1,2)', '()')::nest)sql"},
    {R"("select"."A ""b")", "'(1,x)'"},
    {"words_range",
     R"sql('empty', '["",a]', words_range('"\ (', '],'), words_range(repeat('a', 200), repeat('b', 90000)))sql"},
    {"pair_range", "pair_range('(1,sad,a b,1)', '(2,,,)')"},
    {"float_range", "'(-Infinity,1.5]'"},
    {"words_multirange", R"sql('{[a,b],("c d",e),[f,)}')sql", 14},
    {"float_multirange", "'{(,1],[2,3]}'", 14},
    {"short_multirange", "'{(,1],[3,4],[6,7]}'", 14},
};

}  // namespace

TEST_CASE("the built-in types are listed as the server has them, and each has samples", "[short]") {
  Cluster cluster;
  const Running server(cluster);
  std::string listed;
  for (const BuiltInType& type : built_in_types()) {
    if (!type.majors.contains(server_major())) continue;
    listed += fmt::format("{}{}|{}|{}|{}|{}", listed.empty() ? "" : "\n", type.oid.value, type.name,
                          type.array.value, type.layout.length, type.layout.alignment);
  }
  // All others are arrays, pseudo-types, smgr, which nothing uses, and the catalogs' own row types
  // and domains.
  const std::string kinds =
      "from pg_type where typtype in ('b', 'r', 'm') and typinput <> 'array_in'::regproc "
      "and typname <> 'smgr'";
  CHECK(listed ==
        cluster.sql("select oid, typname, typarray, typlen, 1 << strpos('csid', typalign) - 1 " +
                    kinds + " order by oid"));

  std::string sampled = "'xml'::regtype, 'int2vector'::regtype, 'oidvector'::regtype";
  for (const Samples& samples : kBuiltInSamples + kNamedSamples) {
    if (samples.is_of_this_major())
      sampled += fmt::format(", {}::regtype", sql_literal(samples.type));
  }
  // The server reads no text of the rest. script_test.cpp has columns of them.
  for (const std::string& name : cluster.connect().lines(
           fmt::format("select typname {} and oid not in ({})", kinds, sampled))) {
    CAPTURE(name);
    CHECK_FALSE(row_export::stand_in_for(name).empty());
  }
}

TEST_CASE("every built-in type, and each kind that users make, comes back as it was", "[short]") {
  Cluster cluster;
  cluster.start();
  cluster.sql(kOwnTypes);
  check_round_trip(cluster, kBuiltInSamples + kNamedSamples + kOwnSamples);
}

TEST_CASE("the server reads whatever is decoded from a garbled built-in value") {
  Cluster cluster;
  const Running server(cluster);
  check_garbled_values(cluster, kBuiltInSamples);
}

TEST_CASE("a composite outlives changes to its attributes") {
  Cluster cluster = cluster_with(R"sql(
    create type changed as (a int2, gone text, b float8);
    create table source(id int, long text);
    create table t(c changed, s source);
    insert into source values (1, repeat('long', 5000));
    insert into t select '(1,old,2.5)', source from source;
    alter type changed drop attribute gone, add attribute later text;
    alter table source add more int;
    insert into t values ('(2,3.5,new)', '(2,short,7)');
    create table want as table t;
    delete from t)sql");
  const std::string out = cluster.folder("out");
  cluster.tool(kTableT + Words{"--dry-run", "--salvage", out});
  const Running server(cluster);
  const Session session = cluster.connect();
  CHECK(loaded_rows(session, "t", out + "/postgres.public.t.copy") == sorted_rows(session, "want"));
  CHECK(session.sql("select c from got") == "(1,2.5,)\n(2,3.5,new)");
}

}  // namespace pgpvac::test
