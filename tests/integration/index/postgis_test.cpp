// PostGIS has no access method of its own, but gives every built-in one keys that no other test
// has.
#include "support/skip.hpp"
#include "workload.hpp"

namespace pgpvac::test {
namespace {

// Each index has a column of its own, so that a condition chooses it. Some shapes are NULL, some
// are empty, and some are stored out of line. PostGIS's own SP-GiST loses rows beside an empty one.
const std::string kSpatialTable = R"(
    create extension postgis_raster cascade;
    create table t(id int, grown geometry, sorted geometry, quad geometry, ranged geometry,
                   hashed geometry, solid geometry(PointZM), ordered geometry, globe geography, tile raster);
    create index on t using gist(grown);
    create function add_rows(first int, last int) returns void language sql as $$
      insert into t select i, g, g, nullif(g, 'POLYGON EMPTY'), g, g, z, z,
          case when i % 83 > 0 then p::geography end,
          case when i % 500 = 2 then st_addband(st_makeemptyraster(600, 400, i, i, 1), '32BF'::text, i) end
      from generate_series(first, last) i, st_point(i % 173, i % 71) p, st_makepoint(i % 173, i % 71, i % 13, i) z,
           lateral (select case when i % 97 = 0 then null when i % 89 = 0 then 'POLYGON EMPTY'
                                when i % 500 = 1 then st_buffer(p, 3, 300) else p end) x(g)
    $$;
    select add_rows(1, 5000);
    create index on t using gist(sorted);
    create index on t using spgist(quad);
    create index on t using brin(ranged) with (pages_per_range = 4);
    create index on t using hash(hashed);
    create index on t using gist(solid gist_geometry_ops_nd);
    create index on t(ordered);
    create index on t using gist(globe);
    create index on t using gist(st_convexhull(tile));
    delete from t where id % 3 = 0 or id between 1000 and 2500)";

const Words kSpatialConditions{"grown && st_makeenvelope(10, 10, 90, 50)",
                               "sorted && st_makeenvelope(10, 10, 90, 50)",
                               "sorted is null",
                               "quad && st_makeenvelope(10, 10, 90, 50)",
                               "ranged && st_makeenvelope(10, 10, 20, 20)",
                               "hashed = 'POLYGON EMPTY'",
                               "solid &&& 'LINESTRING ZM(0 0 0 0, 90 50 7 4000)'",
                               "ordered > 'POINT ZM(50 30 1 1)'",
                               "globe && 'LINESTRING(0 0, 60 50)'",
                               "st_convexhull(tile) && st_makeenvelope(0, 0, 3100, 3100)"};

}  // namespace

TEST_CASE("PostGIS: a vacuum and a rewrite serve every kind of spatial index", "[short]") {
  if (!has_extension("postgis_raster")) SKIP("this server has no PostGIS");
  Cluster primary({.settings = {{"wal_keep_size", "1GB"}, {"jit", "off"}}});
  primary.start();
  primary.sql(kSpatialTable);
  Cluster standby = primary.standby();
  primary.stop();

  Twin twin;
  for (const std::string& condition : kSpatialConditions)
    twin.probes.push_back("select * from t where " + condition);
  same_as_server(primary, kThorough, twin);

  const std::string digest = "select md5(string_agg(md5(t::text), '' order by id)) from t";
  primary.start();
  const std::string before =
      primary.sql("select add_rows(5001, 6000); delete from t where id % 5 = 0;" + digest);
  indexes_agree(primary, kSpatialConditions);
  primary.stop();
  CHECK(
      table_in(primary.report(kTableT + Words{"--full", "--min-bloat", "0"}))["rewritten"].flag());
  primary.tool({"--check"});

  primary.start();
  standby.start();
  catch_up(standby, primary);
  CHECK(standby.sql(digest) == before);
  indexes_agree(standby, kSpatialConditions);
}

}  // namespace pgpvac::test
