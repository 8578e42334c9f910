#include "bench/workloads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace pgpvac::bench {
namespace {

std::string narrow(std::uint64_t rows, int indexes, std::string_view kind = "") {
  std::string script = fmt::format(
      "create {} table t(a int); insert into t select generate_series(1, {});", kind, rows);
  for (int index = 0; index < indexes; ++index) script += "create index on t(a);";
  return script + "delete from t where a % 5 = 0";
}

std::string wide(std::uint64_t rows) {
  return fmt::format(R"(create table t(a int, b int, c int, d int, e int, f int, g int, h int);
                        insert into t select i,i,i,i,i,i,i,i from generate_series(1, {}) i;)",
                     rows / 2);
}

// Half deleted. A partial index covers a tenth of the table.
std::string wide_indexed(std::uint64_t rows, int indexes, bool partial) {
  std::string script = wide(rows);
  for (int index = 0; index < indexes; ++index) {
    script += fmt::format("create index on t({})", "abcd"[index % 4]);
    script += partial ? fmt::format(" where a / {} = {};", rows / 20, index % 6) : ";";
  }
  return script + "delete from t where a % 2 = 0";
}

// Its second index is in no relation to heap order.
std::string uuid(std::uint64_t rows) {
  return fmt::format(R"(
      create table t(id int primary key, k uuid, pad text);
      insert into t select i, md5(i::text)::uuid, repeat('x', 60) from generate_series(1, {}) i;
      create index on t(k);
      update t set k = md5(k::text)::uuid where hashint4(id) % 4 = 0)",
                     rows / 4);
}

// Its oldest nine tenths are done with, but for a few stragglers. So most leaves of its index
// empty.
std::string queue(std::uint64_t rows) {
  return fmt::format(R"(
      create table t(id bigint primary key, state int);
      insert into t select i, i % 5 from generate_series(1, {0}) i;
      delete from t where id < {0} * 0.9 and id % 50000 <> 0)",
                     rows / 2);
}

using Workload = std::pair<std::string, std::string>;

std::vector<Workload> workloads(std::uint64_t rows) {
  return {{"narrow0", narrow(rows, 0)},
          {"narrow1", narrow(rows, 1)},
          {"narrow2", narrow(rows, 2)},
          {"narrow4", narrow(rows, 4)},
          {"unlogged1", narrow(rows, 1, "unlogged")},
          {"wide4", wide_indexed(rows, 4, false)},
          {"partial16", wide_indexed(rows, 16, true)},
          {"uuid", uuid(rows)},
          {"freeze", wide(rows) + "create index on t(a)"},
          {"queue", queue(rows)}};
}

}  // namespace

std::vector<std::string> workload_names() {
  std::vector<std::string> names;
  for (const Workload& workload : workloads(0)) names.push_back(workload.first);
  return names;
}

std::string workload_script(const std::string& name, std::uint64_t rows) {
  const std::vector<Workload> all = workloads(rows);
  return all.at(std::ranges::find(all, name, &Workload::first) - all.begin()).second;
}

std::vector<BloatedWorkload> bloated_workloads(std::uint64_t rows) {
  return {{"narrow", fmt::format(R"(
              create table t(a int); insert into t select generate_series(1, {});
              alter table t add primary key (a); delete from t where a % 2 = 0)",
                                 rows / 5)},
          {"queue", fmt::format(R"(
              create table t(id bigint, state int, owner text, due timestamptz, note text);
              insert into t select i, i % 5, md5((i % 50000)::text),
                                   timestamptz '2020-01-01Z' + hashint4(i) * interval '1ms',
                                   md5(i::text) || md5((-i)::text)
              from generate_series(1, {}) i;
              alter table t add primary key (id); create index on t(owner);
              create index on t(state, due); delete from t where hashint8(id) % 5 <> 0)",
                                rows / 20)},
          {"documents",
           fmt::format(R"(
              create table t(id int primary key, tags int[], body text);
              insert into t select i, array[i % 7, i % 1000, i, i / 3],
                     (select string_agg(md5(i || '.' || n), '') from generate_series(1, 100) n)
              from generate_series(1, {}) i;
              create index on t using gin(tags); delete from t where id % 2 = 0)",
                       rows / 400),
           "tags && '{3, 501}'"}};
}

std::string small_tables_script(unsigned count) {
  return fmt::format(R"(
      do $$ begin
        for n in 1..{} loop
          execute format('create table t%s(a int primary key, b int)', n);
          execute format('insert into t%s select i, i from generate_series(1, 100) i', n);
          execute format('delete from t%s where a %% 5 = 0', n);
          commit;
        end loop;
      end $$)",
                     count);
}

}  // namespace pgpvac::bench
