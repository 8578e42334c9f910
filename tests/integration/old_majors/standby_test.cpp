// What a standby of an older major can replay.
#include <fmt/core.h>

#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {

// Before 12, replay would restore only the first page of each such change, without a word.
TEST_CASE("a standby gets every page of a change that spans several", "[short]") {
  Cluster primary({.settings = {{"wal_keep_size", "1GB"}}});
  primary.start();
  // The long keys make a btree of four levels.
  primary.sql(R"(
      create table t(a int, long text, tags int[], place point);
      insert into t select i, lpad(i::text, 6, '0') || (select string_agg(md5(i || '/' || j), '')
                                                         from generate_series(1, 30) j)
      from generate_series(1, 1500) i;
      insert into t(a, tags, place) select i, '{1}', point(i, i) from generate_series(2001, 60000) i;
      create index btree on t(long) where a <= 1500;
      create index gin on t using gin(tags); create index gist on t using gist(place) where a < 9000;
      insert into t(a, tags) select i, array[2, i] from generate_series(60001, 62000) i;
      delete from t where a between 20 and 1400 or a between 4000 and 55000
                       or a between 60400 and 61600)");
  const Words files{primary.sql("select pg_relation_filepath('btree')"),
                    primary.sql("select pg_relation_filepath('gin')"),
                    primary.sql("select pg_relation_filepath('gist')")};
  Cluster standby = primary.standby();
  primary.stop();
  const Json indexes = table_in(primary.report(kTableT + kThorough))["indexes"];
  CHECK(indexes.find("name", "btree")["pages_deleted"].number() > 200);
  CHECK(indexes.find("name", "gin")["pages_deleted"].number() > 4);
  CHECK((indexes.find("name", "gist")["pages_deleted"].number() > 0) == (server_major() >= 12));

  primary.start();
  standby.start();
  catch_up(standby, primary);
  standby.stop();
  for (const std::string& file : files) {
    const std::string ours = content_of(primary.path(file));
    const std::string theirs = content_of(standby.path(file));
    REQUIRE(ours.size() == theirs.size());
    // The LSN says which record was the last to change a page.
    for (std::size_t page = 0; page < ours.size(); page += 8192) {
      CAPTURE(file, page / 8192);
      REQUIRE((ours.substr(page, 8) == theirs.substr(page, 8)));
    }
  }
  keeps_working(primary, "insert into t select a + 20, long || '+', tags, place from t");
}

TEST_CASE("a standby that lacks an unlogged hash index goes on refusing it", "[short]") {
  if (server_major() >= 10) SKIP("hash indexes are logged from 10 on");
  Cluster primary({.settings = {{"wal_keep_size", "1GB"}}});
  primary.start();
  Cluster standby = primary.standby();
  // More than 512 buckets, beyond which later versions lay them out differently.
  primary.sql(R"(
      create table t(a int); create index on t using hash(a);
      insert into t select i % 60000 from generate_series(1, 200000) i;
      insert into t select 7 from generate_series(1, 3000);
      delete from t where a % 3 = 0 or ctid > '(890,0)')");
  primary.stop();
  primary.tool({"--check"});
  same_as_server(primary, kTableT + kThorough,
                 {.probes = {"select from t where a = 7", "select from t where a = 9"}});
  primary.tool({"--check"});

  primary.start();
  standby.start();
  catch_up(standby, primary);
  CHECK(mentions(standby.connect().error_of("set enable_seqscan = off; select from t where a = 7"),
                 "REINDEX"));
}

}  // namespace pgpvac::test
