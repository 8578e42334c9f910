// Patterns and exclusions, in each mode that takes a selection.
#include <set>

#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

using NameSet = std::set<std::string>;

Cluster cluster_of_many_names() {
  return Cluster::from_template("many_names", [] {
    Cluster cluster = cluster_with(R"(
        create schema old; create schema "New";
        create table events_a(a int); create table events_b(a int, b text);
        create table old.events_a(a int); create table "New"."Events_c"(a int);
        create table "ev*"(a int); create table café(a int);
        create table parted(a int, b text) partition by list(a);
        create table part_1 partition of parted for values in (1);
        create table part_2 partition of parted for values in (2) partition by list(b);
        create table part_2x partition of part_2 default;
        create view events_view as select 1;
        create index events_index on events_a(a);
        insert into events_a select generate_series(1, 5000);
        insert into events_b select generate_series(1, 5000); delete from events_b where a % 2 = 0;
        create database shop_1; create database "shop_*";
        create database "Shop_2" template template0 encoding latin1 lc_collate 'C' lc_ctype 'C')",
                                   {.initdb_flags = {"-E", "UTF8"}});
    const Running server(cluster);
    for (const char* database : {"shop_1", "shop_*", "Shop_2"})
      cluster.sql(R"(create table orders(a int); create table U&"th\00E9"(a int))", database);
    return cluster;
  });
}

// As DATABASE/SCHEMA.NAME, without the usual database and schema, and "toast" for any TOAST table.
NameSet names_in(const Json& report) {
  NameSet names;
  for (const Json& table : report["tables"].items()) {
    const std::string database = table["database"].text();
    const std::string schema = table["schema"].text();
    const std::string name = (schema == "public" ? "" : schema + ".") + table["name"].text();
    names.insert((database == "postgres" ? "" : database + "/") +
                 (schema == "pg_toast" ? "toast" : name));
  }
  return names;
}

NameSet planned(const Cluster& cluster, const Words& flags) {
  return names_in(cluster.report(flags + Words{"--dry-run"}));
}

NameSet databases_in(const Json& report) {
  const Words all = report["tables"].texts("database");
  return {all.begin(), all.end()};
}

TEST_CASE("patterns select tables and schemas under SQL's rules", "[short]") {
  if (server_major() < 13) SKIP("its names need Unicode escapes in LATIN1");
  const Cluster cluster = cluster_of_many_names();
  CHECK(planned(cluster, {"-t", "EVENTS_*"}) ==
        NameSet{"events_a", "events_b", "old.events_a", "toast"});
  CHECK(planned(cluster, {"-t", "o*.*"}) == NameSet{"old.events_a"});
  CHECK(planned(cluster, {"-t", R"("Events_"?)"}) == NameSet{"New.Events_c"});
  CHECK(planned(cluster, {"-t", "ev*"}) == NameSet{"ev*"});
  CHECK(planned(cluster, {"-t", "caf?"}) == NameSet{"café"});
  CHECK(planned(cluster, {"-d", "Shop_2", "-t", "th?"}) == NameSet{"Shop_2/thé"});
  CHECK(planned(cluster, {"-d", "Shop_2", "-t", "*\xE9"}) == NameSet{"Shop_2/thé"});
  CHECK(planned(cluster, {"-n", "???", "-N", R"("N"*)"}) == NameSet{"old.events_a"});
  CHECK(planned(cluster, {"-t", "p?rted", "--no-process-toast"}) == NameSet{"part_1", "part_2x"});

  // TOAST tables have numbers in their names, and must still follow their owners.
  CHECK(planned(cluster, {"-t", "*_1*", "--no-process-toast"}) == NameSet{"part_1"});
  CHECK(planned(cluster, {"-t", "pg_toast.*", "-d", "postgres"}) == NameSet{"toast"});
  CHECK(cluster.report({"--dry-run", "-t", "*"})["tables"].size() ==
        cluster.report({"--dry-run"})["tables"].size());

  refused(cluster, "no table matches caf??", {"-t", "caf??"});
  refused(cluster, "no table matches events_v*", {"-t", "events_v*"});
  refused(cluster, "there is no table \"events_*\"", {"-t", R"("events_*")"});
  refused(cluster, "Capitals count only in double quotes", {"--schema", "Ne*"});
  refused(cluster, "ambiguous", {"-t", "events_a"});
}

TEST_CASE("patterns and exclusions select databases") {
  const Cluster cluster = cluster_of_many_names();
  CHECK(planned(cluster, {"-d", "shop_?", "-t", "orders"}) ==
        NameSet{"shop_1/orders", "shop_*/orders"});
  CHECK(planned(cluster, {"-d", "shop_*", "-t", "orders"}) == NameSet{"shop_*/orders"});
  CHECK(planned(cluster, {"-d", R"("Shop"*)", "-t", "orders"}) == NameSet{"Shop_2/orders"});
  CHECK(planned(cluster, {"--all", "--exclude-database", "shop_*", "-t", "orders"}) ==
        NameSet{"shop_1/orders", "Shop_2/orders"});
  refused(cluster, "ambiguous", {"-t", "orders"});
  refused(cluster, "no database matches x*", {"-d", "x*"});
  refused(cluster, "leaves no database", {"--exclude-database", "*"});

  // template0 has the oldest row for each shared catalog, which is otherwise listed under it.
  const Json report = cluster.report(
      {"--exclude-database", "template*", "--exclude-database", "?hop*", "--freeze"});
  CHECK(databases_in(report) == NameSet{"postgres"});
  CHECK(names_in(report).contains("pg_catalog.pg_authid"));
  CHECK(report["ages"]["xid_after"].number() >= report["ages"]["xid_before"].number());
}

TEST_CASE("an excluded table stays as it is, with its partitions and its TOAST table") {
  Cluster cluster = cluster_of_many_names();
  CHECK(planned(cluster, {"-t", "events_?", "-T", "events_b"}) ==
        NameSet{"events_a", "old.events_a"});
  CHECK(planned(cluster, {"-t", "part*", "-T", "part_2", "--no-process-toast"}) ==
        NameSet{"part_1"});
  const Json nothing = cluster.report({"--dry-run", "-t", "part_1", "-T", "parted", "-T", "event_a",
                                       "-T", "x*", "--exclude-database", "shop1"});
  CHECK(nothing["tables"].size() == 0);
  for (const char* words :
       {"wins over -t", "public.events_a", "x* left nothing out", "Did you mean shop_1"}) {
    CAPTURE(words);
    CHECK(mentions(nothing["notes"].dump(), words));
  }

  const std::string file = cluster.file_of("events_b");
  const std::string before = content_of(file);
  const std::string ages = R"(select relfrozenxid, datfrozenxid from pg_class, pg_database
                              where relname = 'events_b' and datname = 'postgres')";
  const std::string frozen_xid = cluster.sql(ages);
  for (const Words& mode :
       {Words{"--estimate"}, Words{"--freeze"}, Words{"--full"}, Words{"--check"}}) {
    const NameSet names =
        names_in(cluster.report(mode + Words{"-d", "postgres", "-T", "events_b"}));
    CHECK(names.contains("events_a"));
    CHECK_FALSE(names.contains("events_b"));
  }
  CHECK((content_of(file) == before));
  CHECK(cluster.sql(ages).starts_with(frozen_xid.substr(0, frozen_xid.find('|') + 1)));
  CHECK(cluster.sql("select age(datfrozenxid) >= (select age(relfrozenxid) from pg_class where "
                    "relname = 'events_b') "
                    "from pg_database where datname = 'postgres'") == "t");
  sound(cluster);
}

TEST_CASE("an export takes catalogs and template0 only if they are asked for") {
  const Cluster cluster = cluster_of_many_names();
  const Folder folder;
  int count = 0;
  const auto exported = [&](const Words& flags) {
    return cluster.report(flags + Words{"--export", folder / std::to_string(++count)});
  };
  CHECK(names_in(exported({"-d", "postgres", "-t", "*", "-T", "events_*", "-T", "parted", "-N",
                           R"("New")"})) == NameSet{"café", "ev*"});
  CHECK(names_in(exported({"-d", "shop_1", "-n", "*"})) == NameSet{"shop_1/orders", "shop_1/thé"});
  CHECK(databases_in(exported({"-d", "template?", "-t", "pg_a?"})) == NameSet{"template1"});
  CHECK(databases_in(exported({"--exclude-database", "*_?"})) == NameSet{"postgres"});
  CHECK(names_in(cluster.report({"--dry-run", "--salvage", folder / "dead", "-t", "events_*", "-T",
                                 "*_a"})) == NameSet{"events_b", "toast"});
  CHECK(path_exists(folder / "dead/postgres.public.events_b.copy"));
}

TEST_CASE("a repair gives up no catalog's rows for a pattern, nor those of an excluded table") {
  Cluster cluster = cluster_of_many_names();
  const Words files{cluster.file_of("pg_description"), cluster.file_of("events_b")};
  for (const std::string& file : files) overwrite(file, 6000, "damage");
  const Words damaged{content_of(files[0]), content_of(files[1])};
  const Folder folder;
  const Words repair{"--repair", "--discard-damaged", "-d", "postgres", "--undo-file"};
  cluster.tool(repair + Words{folder / "1", "-t", "*", "-T", "events_b"}, 3);
  CHECK((Words{content_of(files[0]), content_of(files[1])} == damaged));
  cluster.tool({"--check", "-T", "events_b", "-T", "pg_descr*"});
  cluster.tool({"--check", "--exclude-database", "postgres"});
  cluster.tool(repair + Words{folder / "2", "-t", "events_*", "-t", "pg_description"});
  cluster.tool({"--check"});
}

}  // namespace
}  // namespace pgpvac::test
