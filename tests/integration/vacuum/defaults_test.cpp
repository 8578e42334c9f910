// Where a run's defaults come from: the table's options, then what is stored for its database, then
// the cluster's configuration.
#include "support/integration.hpp"

namespace pgpvac::test {

TEST_CASE("the configuration is read as people write it") {
  const Cluster cluster = cluster_with(bloated(100) + spend_xids(100));
  const std::string conf = cluster.path("postgresql.conf");
  const auto aggressive = [&](const Words& flags = {}) {
    return table_in(cluster.report(kTableT + Words{"--dry-run"} + flags))["aggressive"].flag();
  };
  const std::string low = "vacuum_freeze_table_age = 50\n";
  const std::string high = "vacuum_freeze_table_age = 5000\n";
  CHECK_FALSE(aggressive());

  write_file(cluster.path("low.conf"), low);
  output_of({"mkdir", cluster.path("conf.d")});
  write_file(cluster.path("conf.d/10.conf"), high);
  write_file(cluster.path("conf.d/20.conf"), "include '../low.conf'");
  write_file(cluster.path("conf.d/30.off"), high);
  const std::string commented_out = low + "#" + high;
  for (const std::string& text :
       Words{"Vacuum_Freeze_TABLE_Age '50' # it's low\r\n", high + low, commented_out,
             "include_if_exists 'none.conf'\ninclude = 'low.conf'\n", "include_dir 'conf.d'\n"}) {
    CAPTURE(text);
    write_file(conf, text);
    CHECK(aggressive());
  }

  write_file(cluster.path("postgresql.auto.conf"), high);
  CHECK_FALSE(aggressive());
  write_file(cluster.path("postgresql.auto.conf"), "");

  remove_path(conf);
  CHECK_FALSE(aggressive());
  const std::string apart = cluster.folder("etc") + "/postgresql.conf";
  write_file(apart, low);
  CHECK(aggressive({"--config-file", apart}));
  // As after a start by Debian's pg_ctlcluster.
  write_file(cluster.path("postmaster.opts"), server_program("postgres") + R"( "-D" ")" +
                                                  cluster.data() + R"(" "-c" "config_file=)" +
                                                  apart + "\"\n");
  CHECK(aggressive());
}

TEST_CASE("a table's options come before the configuration, and flags before both") {
  Cluster cluster = cluster_with(R"(
      create table plain(a int primary key, body text);
      create table lazy(a int primary key, body text)
          with (autovacuum_freeze_table_age = 5000, toast.autovacuum_freeze_table_age = 0);
      create table uncleaned(a int primary key) with (vacuum_index_cleanup = off);
      create table serial(a int) with (parallel_workers = 1);
      insert into uncleaned select generate_series(1, 1000); delete from uncleaned where a % 2 = 0;)" +
                                     spend_xids(100),
                                 {.settings = {{"vacuum_freeze_table_age", "50"}}});
  const std::string lazy_toast = "pg_toast_" + cluster.sql("select 'lazy'::regclass::oid");
  const Words plan{"-d", "postgres", "--schema", "public", "--dry-run"};

  const Json report = cluster.report(plan);
  CHECK(table_in(report, "plain")["aggressive"].flag());
  CHECK_FALSE(table_in(report, "lazy")["aggressive"].flag());
  CHECK(table_in(report, lazy_toast)["aggressive"].flag());
  CHECK(table_in(report, "uncleaned")["dead_pointers_kept"].number() == 500);

  const Json overridden = cluster.report(plan + kThorough);
  CHECK(table_in(overridden, "lazy")["aggressive"].flag());
  CHECK(table_in(overridden, "uncleaned")["dead_pointers_kept"].number() == 0);

  const Words serial{"-d", "postgres", "-t", "serial", "--dry-run"};
  CHECK(cluster.report(serial)["jobs"].number() == 1);
  CHECK(cluster.report(serial + Words{"-j", "3"})["jobs"].number() == 3);
}

TEST_CASE("ALTER DATABASE and ALTER ROLE come before the configuration, as in the server") {
  Cluster cluster = cluster_with(bloated(100) + spend_xids(100) + R"(
      create role visitor; alter role visitor set vacuum_freeze_table_age = 0)");
  const auto aggressive = [&](const Words& table, int exit_code = 0) {
    return cluster.report(table + Words{"--dry-run"}, exit_code)["tables"][0]["aggressive"].flag();
  };
  const Words elsewhere{"-d", "template1", "-t", "pg_am"};
  CHECK_FALSE(aggressive(kTableT));

  // Each takes precedence over the one before it.
  bool low = false;
  for (const char* scope :
       {"role all", "database postgres", "role postgres", "role postgres in database postgres"}) {
    CAPTURE(scope);
    low = !low;
    const std::string age = low ? "50" : "5000";
    const Running server(cluster);
    cluster.sql(std::string("alter ") + scope + " set vacuum_freeze_table_age = " + age);
    REQUIRE(cluster.sql("show vacuum_freeze_table_age") == age);
    cluster.stop();
    CHECK(aggressive(kTableT) == low);
    CHECK(aggressive(elsewhere));
  }

  const std::string padded = R"(
      alter role postgres in database postgres set vacuum_freeze_table_age = 50;
      alter role postgres reset all; alter role all reset all;
      update pg_db_role_setting set setconfig = setconfig || ('app.padding=' || )";
  const std::string where = ") where setrole = 10;";
  const std::string toast_size = "select pg_relation_size('pg_toast.pg_toast_2964')";
  REQUIRE(cluster.number(padded + "repeat('x', 20000)" + where + toast_size) == 0);
  CHECK(aggressive(kTableT));  // compressed
  REQUIRE(cluster.number(padded +
                         "(select string_agg(md5(i::text), '') from generate_series(1, 999) i)" +
                         where + toast_size) > 0);
  CHECK(aggressive(kTableT));  // out of line
  CHECK_FALSE(aggressive(elsewhere));

  // Neither a value that the server would reject nor damage stops a run.
  const std::string file = cluster.file_of("pg_db_role_setting");
  cluster.sql(R"(update pg_db_role_setting set setconfig = '{vacuum_freeze_min_age=soon,
                 vacuum_freeze_table_age=50}' where setrole = 10)");
  CHECK(aggressive(kTableT, 3));
  overwrite(file, 4000, "damage");
  const Json report = cluster.report(kTableT, 3);
  CHECK(report["problems"].texts("relation") == Words{"pg_catalog.pg_db_role_setting"});
  CHECK(table_in(report)["finished"].flag());
  CHECK_FALSE(table_in(report)["aggressive"].flag());
}

TEST_CASE("autovacuum_freeze_min_age decides which rows of a table are frozen") {
  Cluster cluster = cluster_with(R"(
      create table plain as select generate_series(1, 1000) a;
      create table keen with (autovacuum_freeze_min_age = 0) as select generate_series(1, 1000) a;
      select count(*) from plain, (select count(*) from keen) k; vacuum plain, keen;)" +
                                     spend_xids(10),
                                 {.checksums = false});
  const Json report = cluster.report({"-d", "postgres", "--disable-page-skipping"});
  CHECK(table_in(report, "keen")["tuples_frozen"].number() == 1000);
  CHECK(table_in(report, "plain")["tuples_frozen"].number() == 0);
  CHECK(table_in(report, "plain")["pages_written"].number() == 0);
}

}  // namespace pgpvac::test
