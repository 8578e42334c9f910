// Logical decoding and pg_rewind, which read WAL without replaying it.
#pragma once

#include <fmt/core.h>

#include "followers.hpp"

namespace pgpvac::test {

// Decoding these changes needs catalog rows that are dead by their end.
inline const std::string kChangingSchema = R"(
    create type mood as enum ('calm');
    create table log(id int primary key, m mood, note text);
    insert into log values (1, 'calm', 'first');
    alter table log rename note to remark; 
    /*10+ alter type mood rename value 'calm' to 'still'*/ /*<10 alter type mood add value 'still'*/;
    update log set remark = 'second';
    alter table log drop remark; insert into log values (2, 'still');
    drop table log; drop type mood;)";

// A running standby with the logical slot "reader", and without feedback.
inline Cluster decoding_standby(Cluster& primary) {
  Cluster standby = running_standby(primary);
  Process creating(
      {Words{server_program("pg_recvlogical"), "-d", "postgres", "--slot=reader", "--create-slot"} +
       standby.address()});
  wait_until([&] { return primary.sql("select pg_log_standby_snapshot()"), !creating.running(); },
             "the slot is made");
  return standby;
}

// They stay in the slot.
inline std::string changes_in(Cluster& cluster, const std::string& slot) {
  return cluster.sql(fmt::format(R"(
      select data from pg_logical_slot_peek_changes('{}', null, null, 'include-xids', 'off',
                                                    'skip-empty-xacts', 'on'))",
                                 slot));
}

// If it succeeds, the stopped `target` becomes a stopped standby of the running `source`.
inline Finished attempt_rewind(const Cluster& target, const Cluster& source) {
  const Words address = source.address();
  return attempt(
      {{server_program("pg_rewind"), "--target-pgdata", target.data(), "--no-sync",
        "--write-recovery-conf", "--source-server",
        fmt::format("host={} port={} user=postgres dbname=postgres", address[1], address[3])}});
}

inline void rewind(const Cluster& target, const Cluster& source) {
  const Finished done = attempt_rewind(target, source);
  INFO(done.err);
  REQUIRE(done.exit_code == 0);
  REQUIRE(mentions(done.err, "rewinding from"));
}

}  // namespace pgpvac::test
