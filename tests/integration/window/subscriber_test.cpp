// maintenance-window --subscribe, and the switch-over of docs/subscriber.md.
#include <fmt/core.h>

#include <csignal>

#include "support/server/window_script.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// It is hostile to a shell, to psql and to a connection string.
const std::string kOddDatabase = R"(a=b 'c' \d $(e))";
const std::string kPassword = "sesame-1234";

// It runs, and logs the name under which each replication command arrives.
Cluster logical_primary(const Settings& settings = {}) {
  Cluster primary({.initdb_flags = {"--wal-segsize=1"},
                   .settings = {{"wal_level", "logical"},
                                {"wal_retrieve_retry_interval", "100ms"},
                                {"wal_writer_delay", "10ms"},
                                {"log_replication_commands", "on"},
                                {"log_statement", "ddl"},
                                {"log_line_prefix", "[%a] "}}});
  primary.configure(settings);
  primary.start();
  return primary;
}

std::string conninfo_of(const Cluster& primary) {
  return fmt::format("host={} port={} user=postgres", primary.address()[1], primary.address()[3]);
}

// Stopped. It has the name "cold" and the slot "cold".
Cluster cold_standby(const Cluster& primary) {
  Cluster standby = Cluster::blank();
  output_of({server_program("pg_basebackup"), "--pgdata", standby.data(), "--write-recovery-conf",
             "--create-slot", "--slot=cold", "--no-sync", "--checkpoint=fast", "--dbname",
             conninfo_of(primary) + " application_name=cold"});
  standby.configure({{"port", standby.address()[3]}});
  return standby;
}

Words subscribe_to(const Cluster& primary) {
  return {"--subscribe", "--pg-bindir", server_bindir(), "--primary",
          conninfo_of(primary) + " password=" + kPassword};
}

Words into(const Service& copy) {
  return {"--copy-to", copy.cluster.data(), "--port", copy.port()};
}

// The slots, and the publications of one database.
std::string replication_objects(Cluster& primary, const std::string& database = "postgres") {
  return primary.sql(R"(select slot_name from pg_replication_slots
                        union all select pubname from pg_publication order by 1)",
                     database);
}

void await_standby(const Service& standby, Cluster& primary) {
  const std::string reached = fmt::format("select pg_last_wal_replay_lsn() >= '{}'",
                                          primary.sql("select pg_current_wal_flush_lsn()"));
  wait_until([&] { return standby.sql(reached) == "t"; }, "the standby follows");
}

std::string pgbench_rows(const Session& session) {
  std::string digests;
  for (const char* table : {"accounts", "branches", "tellers", "history"}) {
    digests += session.sql(fmt::format(
        "select count(*), sum(hashtextextended(r::text, 0)) || ' ' from pgbench_{} r", table));
  }
  return digests;
}

}  // namespace

TEST_CASE("a subscriber made under load has the primary's rows in smaller files, and takes over",
          "[short]") {
  if (server_major() < 17) SKIP("pg_createsubscriber came with PostgreSQL 17");
  const Folder archive;
  Cluster primary =
      logical_primary({{"archive_mode", "on"}, {"archive_command", "cp %p " + archive / "%f"}});
  const Words pgbench = Words{server_program("pgbench")} + primary.address();
  output_of(pgbench + Words{"--initialize", "--quiet", "postgres"});
  primary.sql(fmt::format(R"(
      alter table pgbench_history add id bigserial primary key;
      delete from pgbench_accounts where aid % 4 <> 0;
      create unlogged table scratch as select 1 a;
      create database "{}" strategy file_copy)",
                          kOddDatabase));
  primary.sql(R"(create table "it's"(id serial primary key); create sequence ":unused" start 7)",
              kOddDatabase);
  const Service standby(cold_standby(primary));
  standby.start();
  const std::string started = primary.sql("select pg_postmaster_start_time()");

  Process load(
      {pgbench + Words{"--no-vacuum", "--client=2", "--rate=200", "--time=600", "postgres"}});
  wait_for(primary, "count(*) > 0 from pgbench_history");
  const Service subscriber(Cluster::blank());
  const std::string log_file = standby.notes + "/window.log";
  const Finished made =
      standby.run(subscribe_to(primary) + into(subscriber) +
                      Words{"--sequences", "--analyze", "--log-file", log_file, "--", "--full"},
                  0);
  INFO(made.err);
  REQUIRE(load.running());
  CHECK(mentions(made.err, "unlogged tables will be empty on the subscriber: public.scratch"));
  CHECK(mentions(content_of(log_file), "the subscriber has caught up"));
  for (const std::string& text : {made.out, made.err, content_of(log_file),
                                  content_of(subscriber.cluster.path("server.log"))}) {
    CHECK_FALSE(mentions(text, kPassword));
  }
  CHECK(subscriber.sql("select last_value > 1 from pgbench_history_id_seq") == "t");
  CHECK(mentions(subscriber.run({"--unsubscribe"}, 3).err, "still being written to"));

  // The switch-over. Its first step ends the load.
  primary.sql(R"(insert into "it's" select from generate_series(1, 5);
                 select setval('":unused"', 40, false))",
              kOddDatabase);
  primary.sql("alter system set default_transaction_read_only = on; select pg_reload_conf()");
  primary.sql(R"(select pg_terminate_backend(pid) from pg_stat_activity
                 where backend_type = 'client backend' and pid <> pg_backend_pid())");
  load.wait();
  subscriber.run({"--catch-up", "--sequences"}, 0);
  CHECK(pgbench_rows(subscriber.cluster.connect()) == pgbench_rows(primary.connect()));
  const std::string size = "select pg_total_relation_size('pgbench_accounts')";
  CHECK(subscriber.cluster.connect().number(size) < primary.number(size) / 2);
  subscriber.run({"--unsubscribe"}, 0);

  CHECK(subscriber.sql(R"(insert into "it's" default values returning id, nextval('":unused"'))",
                       kOddDatabase) == "6|40");
  output_of(Words{server_program("pgbench"), "--no-vacuum", "--transactions=20"} +
            subscriber.cluster.address() + Words{"postgres"});
  subscriber.sql(R"(create extension amcheck;
                    select bt_index_parent_check(indexrelid, true) from pg_index
                    where indrelid::regclass::text like 'pgbench%')");
  CHECK(subscriber.sql("select count(*) from pg_subscription") == "0");
  CHECK(replication_objects(primary) == "cold");
  CHECK(replication_objects(primary, kOddDatabase) == "cold");
  CHECK(primary.sql("select pg_postmaster_start_time()") == started);

  // The standby goes on, and the copy has used neither its slot, its name nor the archive.
  await_standby(standby, primary);
  CHECK(mentions(primary.log(), "[cold] LOG:  received replication command: START_REPLICATION"));
  CHECK_FALSE(
      mentions(primary.log(),
               R"([cold] LOG:  received replication command: START_REPLICATION SLOT "pgpvac)"));
  CHECK_FALSE(mentions(primary.log(), "is active for PID"));
  CHECK(subscriber.sql("show archive_mode") == "off");
  CHECK_FALSE(path_exists(archive / "00000002.history"));
}

TEST_CASE("the subscriber mode refuses what would harm the primary, and changes nothing") {
  Cluster primary = logical_primary();
  if (server_major() < 17) {
    const Service standby(primary.standby());
    CHECK(mentions(standby.run(subscribe_to(primary), 1).err, "came with PostgreSQL 17"));
    return;
  }
  primary.sql(R"(
      create table fine_key(a int primary key, j json);
      create table fine_full(a int); alter table fine_full replica identity full;
      create unlogged table unpublished(a int);
      create table fine_parent(a int not null) partition by list (a);
      create table fine_leaf partition of fine_parent (primary key (a)) for values in (1);
      create table bad_leaf partition of fine_parent for values in (2);
      create table "bad Bare"(a int);
      create table bad_deferred(a int primary key deferrable);
      create table bad_nothing(a int primary key); alter table bad_nothing replica identity nothing;
      create table bad_dropped(a int not null unique); create unique index gone on bad_dropped(a);
      alter table bad_dropped replica identity using index gone; drop index gone;
      create table bad_json(a int not null unique, j json[]);
      alter table bad_json replica identity full;
      create table bad_generated(a int not null unique, b int generated always as (a) stored primary key);
      create table bad_trigger(a int primary key);
      create trigger twice before update on bad_trigger for each row
        execute function suppress_redundant_updates_trigger();
      alter table bad_trigger enable always trigger twice;
      create role app; create table bad_policy(a int primary key);
      alter table bad_policy owner to app, enable row level security, force row level security;
      revoke update on bad_policy from app;
      create database other strategy file_copy)");
  primary.sql("create table bad_elsewhere(a int)", "other");
  const Service standby(cold_standby(primary));
  const Fingerprint before = standby.cluster.fingerprint();
  const auto refusal = [&](const Words& more = {}) {
    return standby.run(subscribe_to(primary) + more, 1).err;
  };

  const std::string told = refusal();
  INFO(told);
  CHECK_FALSE(mentions(told, "fine_"));
  CHECK(mentions(told, "may not make it: UPDATE on public.bad_policy"));
  CHECK(mentions(told, "ALTER TABLE public.bad_elsewhere REPLICA IDENTITY FULL;"));
  // The server judges the advice: with it, each table can be published and changed.
  const std::string advice = refusal({"--database", "postgres"});
  int statements = 0;
  for (std::size_t at = 0; (at = advice.find("ALTER TABLE", at)) != std::string::npos; ++at) {
    primary.sql(advice.substr(at, advice.find(';', at) - at));
    ++statements;
  }
  CHECK(statements == 9);
  primary.sql("create publication trial for all tables");
  for (const std::string& table :
       primary.connect().lines("select format('%I', tablename) from pg_publication_tables")) {
    primary.sql("delete from " + table);
  }
  primary.sql("drop publication trial");
  CHECK(mentions(standby.run(subscribe_to(primary) + Words{"--database=postgres", "--plan"}, 0).err,
                 "left out, and will stay as they are now: other"));

  primary.sql("drop table bad_elsewhere", "other");
  CHECK(mentions(refusal({"--database", "typo"}), "no database 'typo'"));
  CHECK(mentions(refusal({"--", "-t", "no_such_table"}), "no_such_table"));
  standby.run(subscribe_to(primary) + Words{"--", "--fool"}, 2);
  CHECK(mentions(refusal({"--copy-to", standby.notes + "/copy", "--port", primary.address()[3]}),
                 "has the port"));
  CHECK(differences(before, standby.cluster.fingerprint()).empty());

  // A copy that shares its original's WAL, and whose last start names no directory.
  output_of({"mv", standby.cluster.path("pg_wal"), standby.notes});
  output_of({"ln", "-s", standby.notes + "/pg_wal", standby.cluster.path("pg_wal")});
  output_of({"sh", "-c",
             fmt::format("PGDATA={} {} start -s -l {}/log", standby.cluster.data(),
                         server_program("pg_ctl"), standby.notes)});
  standby.stop();
  const Service twin(Cluster::blank());
  output_of({"cp", "-a", standby.cluster.data(), twin.cluster.data()});
  CHECK(mentions(twin.run(subscribe_to(primary) + Words{"--no-estimate"}, 1).err,
                 "may lead to its original's"));

  primary.stop();
  primary.configure({{"wal_level", "replica"},
                     {"max_replication_slots", "3"},
                     {"max_wal_senders", "2"},
                     {"synchronous_standby_names", "cold, *"}});
  primary.start();
  standby.cluster.configure({{"max_logical_replication_workers", "1"}});
  const std::string lacks = refusal();
  for (const char* lack : {"wal_level is replica", "max_replication_slots to 4",
                           "max_wal_senders to 3", "synchronous_standby_names has *",
                           "commits would hang", "max_logical_replication_workers is too low"}) {
    CAPTURE(lacks, lack);
    CHECK(mentions(lacks, lack));
  }
  CHECK(replication_objects(primary) == "cold");
}

TEST_CASE("a subscription that fails or is interrupted is removed from the primary") {
  if (server_major() < 17) SKIP("pg_createsubscriber came with PostgreSQL 17");
  Cluster primary = logical_primary();
  primary.sql(bloated(1000) + R"(alter table t add primary key (a);
                                 create publication pgpvac_others for table t;
                                 create role plain login)");
  const Service standby(cold_standby(primary));
  standby.start();
  const std::string others = "cold\npgpvac_others";
  const std::string settings = content_of(standby.cluster.path("postgresql.auto.conf"));

  CHECK(mentions(standby.run(subscribe_to(primary) + Words{"-U", "plain"}, 1).err,
                 "on the standby as a superuser"));

  // An open transaction holds pg_createsubscriber up while it makes its slot.
  {
    const Session holder = primary.connect();
    holder.sql("begin; select txid_current()");
    Process window(standby.window(subscribe_to(primary)));
    const std::string slots = "select count(*) from pg_replication_slots where plugin is not null";
    wait_until([&] { return primary.number(slots) == 1 || !window.running(); }, "a slot is begun");
    window.signal(SIGTERM);
    wait_until([&] { return !window.running(); }, "the script ends");
    INFO(window.err());
    CHECK(window.wait().exit_code == 4);
    CHECK(mentions(window.err(), "is still a standby"));
    CHECK(replication_objects(primary) == others);
  }
  CHECK(content_of(standby.cluster.path("postgresql.auto.conf")) == settings);
  primary.sql("insert into t values (-1)");
  await_standby(standby, primary);

  // Nothing can clean up after SIGKILL but a later run.
  {
    const Service copy(Cluster::blank());
    primary.sql("create database shop strategy file_copy");
    await_standby(standby, primary);
    Process window(standby.window(subscribe_to(primary) + into(copy) +
                                  Words{"--database", "shop", "--"} + kCrawling));
    wait_until([&] { return mentions(window.err(), "vacuuming") || !window.running(); }, "vacuum");
    INFO(window.err());
    REQUIRE(window.kill().exit_code == 128 + SIGKILL);
    CHECK(replication_objects(primary, "shop") != "cold");

    // It needs no other database than the replicated one.
    const Session admin = primary.connect();
    const std::string rules = content_of(primary.path("pg_hba.conf"));
    write_file(primary.path("pg_hba.conf"), "local postgres,template1 all reject\n" + rules);
    admin.sql("select pg_reload_conf()");
    copy.run({"--unsubscribe"}, 0);
    write_file(primary.path("pg_hba.conf"), rules);
    admin.sql("select pg_reload_conf()");
    CHECK(replication_objects(primary, "shop") == "cold");
    admin.sql("drop database shop with (force)");
  }

  // The subscriber lacks a table that the primary gets while it is being vacuumed.
  const std::string meddler = write_program(
      standby.notes + "/meddler",
      fmt::format(
          "#!/bin/sh\ncase \"$*\" in /dev/null* | *--estimate*) ;; *) {} -Xq '{}' -c '{}' ;; "
          "esac\nexec {} \"$@\"\n",
          server_program("psql"), conninfo_of(primary),
          "create table late(a int primary key); insert into late values (1)", tool_path()));
  const std::string told = standby.run(subscribe_to(primary) + Words{"--tool", meddler}, 1).err;
  INFO(told);
  CHECK(mentions(told, R"("public.late" does not exist)"));
  CHECK(mentions(told, "IS NO LONGER A STANDBY"));
  CHECK_FALSE(path_exists(standby.cluster.path("postmaster.pid")));
  CHECK(replication_objects(primary) == "pgpvac_others");
}

TEST_CASE("a stopped standby becomes a subscriber, and its switch-over misses no table") {
  if (server_major() < 17) SKIP("pg_createsubscriber came with PostgreSQL 17");
  Cluster primary = logical_primary();
  primary.sql(bloated(1000) +
              "alter table t add primary key (a); create database left_out strategy file_copy");
  Service standby(cold_standby(primary));
  standby.as_owner = true;
  // Its own commits would wait for a standby that it does not have.
  standby.cluster.configure({{"synchronous_standby_names", "nobody"}});
  standby.cluster.configure({{"default_transaction_read_only", "on"}});
  {
    // A new slot waits for two generations of transactions, so the third can be inherited.
    const Session first = primary.connect();
    const Session second = primary.connect();
    const auto await_waiter = [&](const std::string& xid) {
      wait_for(primary, "count(*) > 0 from pg_locks where not granted and transactionid = " + xid);
    };
    const std::string first_xid = first.sql("begin; select txid_current()");
    Process window(standby.window(
        {"--subscribe", "--pg-bindir", server_bindir(), "--database", "postgres", "--primary",
         fmt::format("postgresql:///postgres?host={}&port={}&user=postgres", primary.address()[1],
                     primary.address()[3])}));
    await_waiter(first_xid);
    const std::string second_xid = second.sql("begin; select txid_current()");
    first.sql("commit");
    await_waiter(second_xid);
    primary.sql("begin; insert into t values (-1); prepare transaction 'inherited'");
    primary.sql("begin; create table t(); prepare transaction 'elsewhere'", "left_out");
    second.sql("commit");
    const Finished made = window.wait();
    INFO(made.err);
    REQUIRE(made.exit_code == 0);
  }
  CHECK(standby.sql("select count(*) from pg_prepared_xacts") == "0");
  CHECK(standby.is_vacuumed());
  primary.sql("commit prepared 'inherited'");
  primary.sql("rollback prepared 'elsewhere'",
              "left_out");  // it would hold up a table's first copy
  CHECK_FALSE(mentions(replication_objects(primary), "cold"));
  CHECK_FALSE(
      mentions(content_of(standby.cluster.path("postgresql.auto.conf")), "recovery_target"));

  standby.sql("alter system set default_transaction_read_only = off");
  standby.sql("select pg_reload_conf()");
  wait_for(standby.cluster, "not current_setting('default_transaction_read_only')::bool");
  standby.sql("create table late(a int primary key)");
  primary.sql("create table late(a int primary key); insert into late values (1)");
  CHECK(mentions(standby.run({"--unsubscribe"}, 3).err, "public.late"));
  standby.sql("alter subscription " + standby.sql("select subname from pg_subscription") +
              " refresh publication");
  wait_for(standby.cluster, "bool_and(srsubstate = 'r') from pg_subscription_rel");

  // A subscriber that is held up is neither called caught up nor cut off.
  {
    const Session holder = standby.cluster.connect();
    holder.sql("begin; lock late");
    primary.sql("insert into late values (2)");
    CHECK(mentions(standby.run({"--unsubscribe", "--catch-up-limit=1s"}, 4).err, "behind"));
  }

  // Nor is one that lacks what the primary may yet commit, or a whole database.
  {
    const Session writer = primary.connect();
    writer.sql("begin; insert into late values (4); prepare transaction 'undecided'");
    writer.sql("begin; insert into late values (8)");
    const std::string told = standby.run({"--unsubscribe"}, 3).err;
    CHECK(mentions(told, "'undecided' is prepared"));
    CHECK(mentions(told, "has uncommitted changes"));
    writer.sql("commit");
    writer.sql("commit prepared 'undecided'");
  }
  primary.sql("create database newer");
  CHECK(mentions(standby.run({"--catch-up"}, 3).err, "newer"));
  primary.sql("drop database newer");
  standby.run({"--unsubscribe"}, 0);
  CHECK(standby.sql("select sum(a) from late") == "15");
  CHECK(standby.sql("select count(*) from t where a = -1") == "1");
  CHECK(replication_objects(primary).empty());
}

}  // namespace pgpvac::test
