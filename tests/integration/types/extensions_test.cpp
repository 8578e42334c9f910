// The types of hstore, citext, ltree, pgvector and PostGIS.
#include <fmt/core.h>

#include "catalog/extension_types.hpp"
#include "samples.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// Also compares the layouts that are assumed without catalogs with the extension's own.
void check_extension(Cluster& cluster, const std::string& name,
                     const std::vector<Samples>& samples) {
  for (const catalog::ExtensionType& type : catalog::kExtensionTypes) {
    if (type.extension != name) continue;
    CHECK(cluster.sql(fmt::format(
              "select typlen, 1 << strpos('csid', typalign) - 1, typdelim, prosrc from pg_type "
              "join pg_proc on pg_proc.oid = typinput where typname = '{}'",
              type.name)) == fmt::format("{}|{}|{}|{}", type.layout.length, type.layout.alignment,
                                         type.delimiter, type.input_symbol));
  }
  check_round_trip(cluster, samples);
}

}  // namespace

TEST_CASE("hstore and citext come back") {
  Cluster cluster;
  cluster.start();
  cluster.sql("create extension hstore; create extension citext");
  const std::vector<Samples> samples = {
      {"hstore", R"sql('', 'a=>1, b=>NULL, c=>"NULL", ""=>""', hstore(E'"\\\n', 'é=>,'))sql"},
      {"citext", R"sql('', 'Zoë', E'\\\t')sql"}};
  check_extension(cluster, "hstore", samples);
  check_garbled_values(cluster, samples);
}

TEST_CASE("ltree's types come back", "[short]") {
  if (!has_extension("ltree")) SKIP("this server has no ltree");
  Cluster cluster;
  cluster.start();
  cluster.sql("create extension ltree");
  check_extension(
      cluster, "ltree",
      {{"ltree", "'', 'a', 'Top.abcdef.abcdefg._9', (repeat('long.', 500) || 'x')::ltree"},
       {"ltree", "'a-b.c'", 16},
       {"lquery", "'a', '*', '*{2}.*{,3}.*{1,}.*{1,2}', '!a|abcdefgh@|b*%|abcdefghi.c'"},
       {"lquery", "'a{2}.!b{,}.c|d{1,3}'", 13},
       {"ltxtquery",
        "'a', 'a* & b@ & !c%', 'a & (b & c)', '(a | b) & !(c | d)', 'a | b & c | !!d | e'"}});
}

TEST_CASE("pgvector's types come back", "[short]") {
  Cluster cluster;
  cluster.start();
  if (!has_extension("vector")) SKIP("this server has no pgvector");
  cluster.sql("create extension vector");
  const std::vector<Samples> samples = {
      {"vector", "'[0]', '[-0,0.1,3.4028235e38,1e-45]', array_fill(0.3, array[16000])::vector"},
      {"vector(2)", "'[1,2]'"},
      {"halfvec", "'[0,-0,0.1,65504,-6e-8,6.1e-5]'"},
      {"sparsevec", "'{}/1', '{1:1.5,3:-2,1000000000:1e-10}/1000000000'"},
      {"sparsevec(3)", "'{2:1}/3'"}};
  check_extension(cluster, "vector", samples);
  check_garbled_values(cluster, samples);
}

TEST_CASE("PostGIS's types come back", "[short]") {
  Cluster cluster;
  cluster.start();
  if (!has_extension("postgis")) SKIP("this server has no PostGIS");
  cluster.sql("create extension postgis");
  const std::vector<Samples> geometries = {
      {"geometry",
       R"sql('POINT(1 2)', 'SRID=4326;POINT Z(1 2 3)', 'POINT M(1 2 3)', 'SRID=998999;POINT ZM(1 2 3 4)',
          'POINT EMPTY', 'POINT Z EMPTY', 'LINESTRING(0 0,1 1,2 0.1)', 'LINESTRING EMPTY', 'POLYGON EMPTY',
          'POLYGON((0 0,4 0,4 4,0 0))', 'POLYGON M((0 0 1,4 0 1,4 4 1,0 0 1),(1 1 1,2 1 1,2 2 1,1 1 1))',
          'MULTIPOINT(1 2,EMPTY)', 'MULTILINESTRING((0 0,1 1),(2 2,3 3))', 'MULTIPOLYGON(((0 0,4 0,4 4,0 0)))',
          'SRID=3857;GEOMETRYCOLLECTION(POINT(1 2),GEOMETRYCOLLECTION(LINESTRING EMPTY))', 'GEOMETRYCOLLECTION EMPTY',
          'CIRCULARSTRING(0 0,1 1,2 0)', 'COMPOUNDCURVE(CIRCULARSTRING(0 0,1 1,2 0),(2 0,3 3))',
          'CURVEPOLYGON(CIRCULARSTRING(0 0,2 0,0 0))', 'MULTICURVE((0 0,1 1),CIRCULARSTRING(0 0,1 1,2 0))',
          'MULTISURFACE(CURVEPOLYGON(CIRCULARSTRING(0 0,2 0,0 0)),((0 0,4 0,4 4,0 0)))', 'TRIANGLE EMPTY',
          'TRIANGLE((0 0,1 0,1 1,0 0))', 'TIN(((0 0 0,1 0 0,1 1 0,0 0 0)))',
          'POLYHEDRALSURFACE(((0 0 0,1 0 0,1 1 0,0 0 0)))', st_buffer('POINT(0 0)'::geometry, 1, 900))sql"},
      {"geometry(PointZ, 4326)", "'SRID=4326;POINT(1 2 3)'"},
      {"geography(Polygon)", "'POLYGON((0 0,4 0,4 4,0 0))'"},
      {"box2d", "'BOX(1 2,3.5 4)'"},
      {"box3d", "'BOX3D(1 2 3,4 5 6.5)'"}};
  check_extension(
      cluster, "postgis",
      geometries +
          std::vector<Samples>{
              {"geography", "'POINT(1 2)', 'SRID=4269;LINESTRING ZM(0 0 1 2,1 1 1 2,2 2 1 2)'"}});
  check_garbled_values(cluster, geometries);
}

TEST_CASE("PostGIS's rasters come back", "[short]") {
  Cluster cluster;
  cluster.start();
  if (!has_extension("postgis_raster")) SKIP("this server has no PostGIS");
  cluster.sql("create extension postgis_raster cascade");
  const std::vector<Samples> samples = {{"raster", R"sql(
      st_makeemptyraster(0, 0, 0, 0, 1), st_makeemptyraster(3, 5, 1.5, -2, 1, -1, 0.1, 0.2, 4326),
      st_addband(st_makeemptyraster(3, 1, 0, 0, 1), array(
          select (null, type, 1, 0)::addbandarg
          from unnest('{1BB,2BUI,4BUI,8BSI,8BUI,16BSI,16BUI,32BSI,32BUI,32BF,64BF}'::text[]) type)),
      st_setvalue(st_addband(st_makeemptyraster(90, 70, 0, 0, 1), '32BF'::text, 0.5), 7, 9, -3),
      ('0100000100' || repeat('0', 104) || '02000200' || 'C5FFFF00' || '2F612E74696600')::raster)sql"}};
  check_extension(cluster, "postgis_raster", samples);
  check_garbled_values(cluster, samples);
}

TEST_CASE("a type is known by its code, and not by its name") {
  Cluster cluster = cluster_with(R"sql(
    create extension hstore;
    alter extension hstore drop type hstore;
    alter type hstore rename to pairs;
    create type vector;
    create function vector_in(cstring) returns vector language internal immutable strict as 'byteain';
    create function vector_out(vector) returns cstring language internal immutable strict as 'byteaout';
    create type vector (input = vector_in, output = vector_out);
    create table t(p pairs, v vector);
    insert into t values ('a=>b', '\x010000000000803f');
    delete from t)sql");
  const std::string out = cluster.folder("out");
  const Json report = cluster.report(kTableT + Words{"--dry-run", "--salvage", out}, 3);
  CHECK(mentions(report["problems"].dump(), "the type vector is not covered"));
  CHECK(content_of(out + "/postgres.public.t.copy") == "\"a\"=>\"b\"\t\\N\n");
}

}  // namespace pgpvac::test
