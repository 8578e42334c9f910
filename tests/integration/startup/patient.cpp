#include "patient.hpp"

#include <csignal>
#include <filesystem>

namespace pgpvac::test {

Cluster small_cluster() {
  return Cluster::from_template("startup", [] {
    return cluster_with(R"(
        create table t(a int primary key, b text); alter table t alter b set storage external;
        insert into t select i, repeat(md5(i::text), case i % 100 when 0 then 200 else 1 end) from generate_series(1, 2000) i;
        delete from t where a between 100 and 150;
        begin; insert into t values (-1, 'never'); rollback;
        insert into t values (0, 'last');
        begin; select a from t where a < 5 for share; savepoint s; update t set b = 'x' where a < 5; commit)",
                        {.initdb_flags = {"--wal-segsize=1"}});
  });
}

std::string rows_of_t(Cluster& cluster) {
  return cluster.sql("select count(*), md5(string_agg(t::text, ',' order by a)) from t");
}

// The configuration may be gone, so the command line keeps the server off the network.
std::string servers_complaint(const Cluster& cluster) {
  const Folder home;
  copy_folder(cluster.data(), home / "data");
  Process server({{server_program("postgres"), "-D", home / "data", "-F", "-h", "", "-k",
                   home.path(), "-p", "5432"}});
  Finished client;
  wait_until(
      [&] {
        client = attempt({{server_program("psql"), "-X", "-h", home.path(), "-p", "5432", "-U",
                           "postgres", "-c", "checkpoint"}});
        return client.exit_code == 0 || !server.running() ||
               (!mentions(client.err, "starting up") &&
                !mentions(client.err, "No such file or directory\n\tIs the server") &&
                !mentions(client.err, "Connection refused") &&
                !mentions(client.err, "not yet accepting"));
      },
      "the server to start or give up");
  if (server.running()) server.signal(SIGQUIT);
  const Finished finished = server.wait();
  return client.exit_code == 0 ? "" : client.err + finished.err;
}

void is_nothing(const std::string& text) {
  INFO(text);
  CHECK(text.empty());
}

Codes codes_in(const Json& report) {
  const Words codes = report["problems"].texts("code");
  return {codes.begin(), codes.end()};
}

Fingerprint tree_of(const Cluster& cluster) {
  Fingerprint tree = cluster.fingerprint();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(cluster.data())) {
    if (entry.is_directory()) tree[entry.path().lexically_relative(cluster.data())] = 0;
  }
  // A run that writes removes the lock file of a server that has crashed.
  tree.erase("postmaster.pid");
  return tree;
}

Codes diagnosis_of(const Cluster& cluster) {
  const Fingerprint before = tree_of(cluster);
  const Json report = cluster.report({"--check"}, 3);
  CHECK(differences(before, tree_of(cluster)).empty());
  return codes_in(report);
}

Json repair_and_undo(const Cluster& cluster, const Words& flags, int expected_exit) {
  const Folder folder;
  const Fingerprint before = tree_of(cluster);
  Json report =
      cluster.report(flags + Words{"--repair", "--undo-file", folder / "1"}, expected_exit);
  cluster.tool({"--undo", folder / "1"});
  is_nothing(differences(before, tree_of(cluster)));
  cluster.tool(flags + Words{"--repair", "--undo-file", folder / "2"}, expected_exit);
  return report;
}

void needs_consent(const Cluster& cluster) {
  const Folder folder;
  const Fingerprint before = tree_of(cluster);
  CHECK(mentions(cluster.report({"--repair", "--undo-file", folder / "undo"}, 3).dump(),
                 "--discard-damaged"));
  is_nothing(differences(before, tree_of(cluster)));
}

void is_cured(Cluster& cluster, const std::string& rows_before) {
  cluster.tool({"--check"});
  const Running server(cluster);
  CHECK(rows_of_t(cluster) == rows_before);
  sound(cluster);
  cluster.sql(R"(
      create table later as select * from t;
      begin; select a from t for share; savepoint s; update t set b = b || 'y'; commit;
      vacuum freeze; checkpoint)");
  CHECK(cluster.number("select count(*) from t join later using (a) where t.b = later.b || 'y'") ==
        cluster.number("select count(*) from later"));
}

void zero_file(const std::string& path) {
  write_file(path, std::string(content_of(path).size(), '\0'));
}

void remove_wal(const Cluster& cluster) {
  for (const std::string& name : list_directory(cluster.path("pg_wal"))) {
    if (name.starts_with('0')) remove_path(cluster.path("pg_wal/" + name));
  }
}

}  // namespace pgpvac::test
