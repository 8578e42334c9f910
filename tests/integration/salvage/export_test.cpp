// Which rows are exported, into which files, and what happens when that goes wrong.
#include <fmt/core.h>
#include <sys/stat.h>

#include "export.hpp"

namespace pgpvac::test {
namespace {

const Words kFilesOfT = {"postgres.public.t.copy", "postgres.public.t.meta"};

Words salvage_t(const std::string& folder) {
  return kTableT + Words{"--salvage", folder};
}

unsigned mode_of(const std::string& path) {
  struct stat status {};
  REQUIRE(::stat(path.c_str(), &status) == 0);
  return status.st_mode & 0777;
}

}  // namespace

TEST_CASE("the export holds the rows that the vacuum removes, each with its fate", "[short]") {
  Cluster cluster;
  cluster.start();
  const Session setup = cluster.connect();
  const std::string inserter = setup.sql(R"sql(
    create table t(id int primary key, note text);
    insert into t select i, 'first' from generate_series(1, 6) i;
    select xmin from t limit 1;)sql");
  const std::string deleter = setup.sql("delete from t where id = 1 returning txid_current()");
  const std::string updater = setup.sql("update t set note = 'second' where id = 2 returning xmin");
  const std::string aborter = setup.sql("begin; insert into t values (7, 'never') returning xmin");
  // The lock makes xmax a multixact.
  const std::string member = setup.sql(R"sql(
    rollback;
    begin; select from t where id = 3 for key share; savepoint s;
    update t set note = 'second' where id = 3 returning xmin;)sql");
  setup.sql(R"sql(
    commit;
    begin; delete from t where id = 4; prepare transaction 'open';
    delete from t where id = 5;)sql");
  cluster.stop();

  const std::string out = cluster.folder("parent") + "/out";
  const Fingerprint before = cluster.fingerprint();
  CHECK(mentions(cluster.tool(salvage_t(out + "-dry/") + Words{"--dry-run"}).out, "with COPY"));
  CHECK(differences(before, cluster.fingerprint()).empty());
  const Json table = cluster.report(salvage_t(out))["tables"][0];
  CHECK(table["tuples_salvaged"].number() == 4);
  CHECK(table["tuples_removed"].number() == 4);

  REQUIRE(list_directory(out) == kFilesOfT);
  CHECK(differences(fingerprint_of(out), fingerprint_of(out + "-dry")).empty());
  CHECK(content_of(out + "/" + kFilesOfT[0]) == "1\tfirst\n2\tfirst\n3\tfirst\n7\tnever\n");
  CHECK(content_of(out + "/" + kFilesOfT[1]) ==
        "(0,1)\t" + inserter + "\t" + deleter + "\tdeleted\t\\N\n" +      //
            "(0,2)\t" + inserter + "\t" + updater + "\tupdated\t\\N\n" +  //
            "(0,3)\t" + inserter + "\t" + member + "\tupdated\t\\N\n" +   //
            "(0,8)\t" + aborter + "\t0\taborted\t\\N\n");
  CHECK(mode_of(out) == 0700);
  CHECK(mode_of(out + "/" + kFilesOfT[0]) == 0600);
  CHECK(mode_of(out + "/" + kFilesOfT[1]) == 0600);
}

TEST_CASE("what cannot become text is NULL, kept raw and reported") {
  Cluster cluster = cluster_with(R"sql(
    create table t(id int);
    create extension cube;
    alter table t add "p""\" cube, add big text;
    alter table t alter big set storage external;
    insert into t values (1, '(1, 2)', repeat('x', 9000)), (2, '(1, 2)', null);
    delete from t;
    begin; alter table t add later int; insert into t(id, later) values (3, 4); rollback;
    vacuum pg_toast.pg_toast_16384;)sql");
  const std::string out = cluster.folder("out");
  const Json problems = cluster.report(salvage_t(out), 3)["problems"];
  CHECK(problems.texts("code") == Words(3, "salvaged_raw"));
  CHECK(problems
            .find("message", R"(while salvaging: column p"\ is kept raw in 2 of 3 rows: )"
                             "the type cube is not covered")["offset"]
            .number() == 1);
  CHECK(mentions(problems.dump(), "lacks chunk 0"));
  CHECK(content_of(out + "/" + kFilesOfT[0]) == "1\t\\N\t\\N\n2\t\\N\t\\N\n3\t\\N\t\\N\n");

  cluster.start();
  const Session session = cluster.connect();
  load_side_file(session, out + "/" + kFilesOfT[1]);
  CHECK(session.lines("select place, v->>'column', v->>'form', length(v->>'hex') / 2 "
                      "from side, jsonb_array_elements(raw) v") ==
        Words{R"((0,1)|p"\|plain|20)", "(0,1)|big|stored|18", R"((0,2)|p"\|plain|20)",
              "(0,3)||tuple|32"});
  CHECK(session.sql("select raw->0->>'hex' from side limit 1") ==
        "02000080000000000000f03f0000000000000040");
}

TEST_CASE("names stay data, and no two tables share a file") {
  const std::string dots(62, '.');
  std::string script = R"(create schema "a.b"; create schema a; create schema "-)" + dots + "\";";
  const std::string long_name = "\"-" + dots + "\".\"" + dots;
  for (const std::string& table :
       Words{R"("a.b".c)", R"(a."b.c")", R"(a."b%2Ec")", "a.\"../\n\x1B'Zoë\"", R"(a."Zoë")",
             long_name + "1\"", long_name + "2\""}) {
    script += fmt::format("create table {0} as select 1 as x; delete from {0};", table);
  }
  Cluster cluster = cluster_with(script + "create table untouched as select 1 as x");
  const std::string out = cluster.folder("out");
  cluster.tool({"--dry-run", "--salvage", out});

  Words stems;
  for (const std::string& name : list_directory(out)) {
    if (!name.ends_with(".copy")) continue;
    CHECK(content_of(fmt::format("{}/{}", out, name)) == "1\n");
    stems.push_back(name.size() > 200 ? name.substr(0, 15) + name[200] : name);
  }
  CHECK(stems == Words{"postgres.%2D%2E~", "postgres.%2D%2E~", "postgres.a%2Eb.c.copy",
                       "postgres.a.%2E%2E%2F%0A%1B%27Zo%C3%AB.copy", "postgres.a.Zoë.copy",
                       "postgres.a.b%252Ec.copy", "postgres.a.b%2Ec.copy"});
}

TEST_CASE("a catalog is exported when it is named, and a TOAST table stands for its owner") {
  Cluster cluster = cluster_with(R"sql(
    create table t(big text);
    alter table t alter big set storage external;
    insert into t values (repeat('x', 9000));
    delete from t;
    create schema forgotten; drop schema forgotten;)sql");
  const std::string out = cluster.folder("out");
  cluster.tool({"-d", "postgres", "-t", "pg_toast.pg_toast_16384", "--salvage", out});
  CHECK(content_of(out + "/" + kFilesOfT[0]) == std::string(9000, 'x') + "\n");
  cluster.tool({"-d", "postgres", "-t", "pg_catalog.pg_namespace", "--salvage", out});
  CHECK(mentions(content_of(out + "/postgres.pg_catalog.pg_namespace.copy"), "\tforgotten\t"));
}

TEST_CASE("an export that cannot be made stops the run before any change") {
  Cluster cluster = cluster_with(bloated(2000));
  const std::string space = cluster.folder("space");
  cluster.sql("create tablespace space location " + sql_literal(space));
  const std::string out = cluster.folder("out");

  refused(cluster, "inside the cluster", salvage_t(cluster.path("out")));
  refused(cluster, "inside the cluster", salvage_t(out + "/../data/base/"));
  refused(cluster, "inside the cluster", salvage_t(space + "/out"));
  refused(cluster, "No such file", salvage_t(out + "/no/parent"));
  for (const std::string& name : {kFilesOfT[0], kFilesOfT[1], kFilesOfT[0] + ".part"}) {
    const std::string earlier = fmt::format("{}/{}", out, name);
    write_file(earlier, "earlier");
    refused(cluster, name, salvage_t(out));
    refused(cluster, "Not a directory", salvage_t(earlier));
    CHECK(content_of(earlier) == "earlier");
    remove_path(earlier);
  }

  refused(cluster, "undo file", salvage_t(out) + Words{"--undo-file", cluster.path("undo")});
  const Fingerprint before = cluster.fingerprint();
  cluster.tool(salvage_t(out) + Words{"--time-limit", "1ms"}, 4);
  // The file size limit stands in for a full disk. Only a dry run gets as far as the export.
  const Finished full = attempt({Words{"/bin/sh", "-c", R"(trap '' XFSZ; ulimit -f 8; exec "$@")",
                                       "sh", tool_path(), cluster.data(), "--dry-run"} +
                                 salvage_t(out)});
  CHECK(full.exit_code == 1);
  CHECK(mentions(full.err, "t.copy.part"));
  CHECK(differences(before, cluster.fingerprint()).empty());
  CHECK(list_directory(out).empty());

  cluster.sql("delete from pg_attribute where attrelid = 16384 and attnum = 2");
  refused(cluster, "column 2 of relation 16384", salvage_t(out));
}

TEST_CASE("a damaged page is skipped and reported") {
  Cluster cluster =
      cluster_with("create table t as select i from generate_series(1, 226 * 3) i; delete from t");
  overwrite(cluster.file_of("t"), 8192 + 5000, "damage");
  const std::string out = cluster.folder("out");
  const Json report = cluster.report(salvage_t(out), 3);
  CHECK(report["tables"][0]["tuples_salvaged"].number() == 226 * 2);
  CHECK(report["problems"].find("code", "page_checksum")["block"].number() == 1);
  CHECK(mentions(report["problems"].dump(), "while salvaging"));
  CHECK(mentions(content_of(out + "/" + kFilesOfT[0]), "\n226\n453\n"));
}

}  // namespace pgpvac::test
