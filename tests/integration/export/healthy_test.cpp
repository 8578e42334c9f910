// An export of a sound cluster: its rows, its files, and what happens when it cannot finish.
#include <fmt/core.h>

#include "exported.hpp"

namespace pgpvac::test {

TEST_CASE("an export loads as the same rows, whatever the number of workers", "[short]") {
  Cluster cluster = cluster_with(R"sql(
    create table t(id int, note text);
    insert into t select i, md5(i::text) || E'\t\\' from generate_series(1, 60000) i;
    delete from t where id % 7 = 0; update t set note = null where id % 11 = 0;
    begin; delete from t where id < 100; insert into t values (0, 'never'); rollback;
    create table toasted(id int, body text, twice int /*12+ generated always as (id * 2) stored*/);
    alter table toasted alter body set storage external;
    insert into toasted select i, repeat(md5(i::text), 300) from generate_series(1, 700) i;
    create table nothing(); create table no_columns(); insert into no_columns default values;
    do $$ begin for i in 1..40 loop
      execute format('create table small%s as select generate_series(1, %s)', i, i);
    end loop; end $$;
    select lo_from_bytea(4711, convert_to(repeat('large', 1000), 'UTF8'));
    create database "o'ther";
    begin; insert into t values (-1, 'prepared'); delete from t where id = 1;
    prepare transaction 'open';)sql");
  cluster.sql("create table t as select 'other' as word", "o'ther");
  const std::string one = cluster.folder("one");
  const std::string three = cluster.folder("three");
  const Fingerprint before = cluster.fingerprint();
  const Json report = cluster.report({"--export", one, "-j", "1"});
  const std::string text = cluster.tool({"--export", three, "-j", "3"}).out;
  CHECK(differences(before, cluster.fingerprint()).empty());
  CHECK(differences(fingerprint_of(one), fingerprint_of(three)).empty());
  CHECK(report["export_scripts"].dump() == R"(["postgres.sql","o%27ther.sql"])");
  CHECK(mentions(text, fmt::format("cd {} && psql -X -d DATABASE -f postgres.sql\n", three)));
  CHECK(mentions(report["notes"].dump(), "1 rows of public.t are left out: a prepared"));
  CHECK(table_in(report, "toasted")["tuples_exported"].number() == 700);
  CHECK(!path_exists(one + "/postgres.public.t.meta"));

  const Running server(cluster);
  cluster.sql("copy t to " + sql_literal(one + "/by_server"));
  CHECK((rows_file(one) == content_of(one + "/by_server")));
  Cluster loaded = cluster_from_export(three);
  CHECK(table_digests(loaded) == table_digests(cluster));
  CHECK(loaded.number("select length(lo_get(4711))") == 5000);
  CHECK(content_of(one + "/o%27ther.public.t.copy") == "other\n");
}

TEST_CASE("values that are longer than the buffers come out whole and in order") {
  Cluster cluster;
  cluster.start();
  const std::string method = cluster.sql(
      "select 'compression lz4' from pg_settings "
      "where name = 'default_toast_compression' and 'lz4' = any(enumvals)");
  const std::string out = cluster.folder("out");
  cluster.sql(fmt::format(R"sql(
    create table t(id int, pglz text, lz4 text {}, plain bytea);
    alter table t alter plain set storage external;
    insert into t select i, text, text, convert_to(text, 'UTF8')
      from generate_series(1, 3) i,
           lateral (select string_agg(repeat(E'€\n😀' || j, 9), '') as text
                    from generate_series(1, i * 12000) j) made;
    insert into t(id) select generate_series(4, 2000);
    copy t to {};)sql",
                          method, sql_literal(out + "/by_server")));
  cluster.stop();
  cluster.tool(kTableT + Words{"--export", out, "-j", "3"});
  CHECK((rows_file(out) == content_of(out + "/by_server")));
}

TEST_CASE("an export that cannot be completed leaves no file") {
  Cluster cluster = cluster_with(bloated(40'000) + "; create table u as select 1 as x");
  const std::string out = cluster.folder("out");
  refused(cluster, "inside the cluster", {"--export", cluster.path("out")});
  refused(cluster, "but 2 are selected", {"--export", out, "--columns", "a int"});
  CHECK(
      mentions(cluster.tool({"--export", out, "--time-limit", "1ms"}, 4).out, "No file was kept"));
  // The file size limit stands in for a full disk.
  const Finished full = attempt({{"/bin/sh", "-c", R"(trap '' XFSZ; ulimit -f 8; exec "$@")", "sh",
                                  tool_path(), cluster.data(), "--export", out, "-j", "2"}});
  CHECK(full.exit_code == 1);
  CHECK(mentions(full.err, "t.copy.part"));
  CHECK(list_directory(out).empty());

  write_file(out + "/postgres.sql", "earlier");
  refused(cluster, "would be overwritten", {"--export", out});
  CHECK(list_directory(out) == Words{"postgres.sql"});
}

TEST_CASE("given columns bring a dropped one back, from a table or from its files alone") {
  Cluster cluster = cluster_with(R"sql(
    create table t(id int, body text);
    alter table t alter body set storage external;
    insert into t values (1, repeat('x', 9000)), (2, 'short'), (3, 'gone');
    alter table t drop body, add later int default 7;
    delete from t where id = 3; select count(*) from t;
    create table u(id int primary key);)sql");
  const std::string rows = "1\t" + std::string(9000, 'x') + "\t7\n2\tshort\t7\n";
  const std::string out = cluster.folder("out");
  cluster.tool(kTableT + Words{"--columns", "id int, body text, later int", "--export", out});
  CHECK(rows_file(out) == rows);

  const Words file{tool_path(), "--file", cluster.file_of("t"), "--columns", "id int, body text"};
  const Words toast{"--toast-file", cluster.file_of("pg_toast.pg_toast_16384")};
  CHECK(mentions(output_of(file + toast + Words{"--export", out + "/live"}), "Exported 2 rows"));
  CHECK(content_of(out + "/live/16384.copy") == "1\t" + std::string(9000, 'x') + "\n2\tshort\n");
  CHECK(mentions(output_of(file + Words{"--salvage", out + "/dead"}), "Salvaged 1 dead row"));
  CHECK(content_of(out + "/dead/16384.copy") == "3\tgone\n");

  const Finished alone = attempt({file + Words{"--export", out + "/alone"}});
  CHECK(alone.exit_code == 3);
  CHECK(mentions(alone.out, "no --toast-file"));
  const Words wrong{tool_path(), "--columns", "id int", "--export", out + "/wrong", "--file"};
  CHECK(mentions(attempt({wrong + Words{cluster.file_of("u_pkey")}}).err, "of an index"));
  CHECK(mentions(attempt({wrong + Words{out}}).err, "not a plain file"));
  CHECK(mentions(attempt({wrong + Words{cluster.file_of("t")}}).out, "more columns than"));
}

TEST_CASE("a list of columns that hardly any tuple fits is refused before anything is written") {
  Cluster cluster = cluster_with(R"sql(
    create table t as select i as id, md5(i::text) as body from generate_series(1, 500) i;
    delete from t where id = 500;)sql");
  const std::string out = cluster.folder("out");
  refused(cluster, "does not fit 500 of the 500 tuples",
          kTableT + Words{"--columns", "id int, body int", "--export", out});
  CHECK(mentions(attempt({{tool_path(), "--file", cluster.file_of("t"), "--columns",
                           "id int, body int", "--export", out}})
                     .err,
                 "does not fit 500"));
  // The first columns alone give their values, but are not enough to let a vacuum follow.
  refused(cluster, "more columns than the list",
          kTableT + Words{"--columns", "id int", "--salvage", out});
  CHECK(list_directory(out).empty());
  cluster.tool(kTableT + Words{"--columns", "id int", "--export", out}, 3);
  CHECK(rows_file(out) == numbered_lines(1, 499));
}

}  // namespace pgpvac::test
