// A commit log that has lost a segment, or has had it replaced by zeros.
#include <fmt/core.h>

#include "damage.hpp"

namespace pgpvac::test {
namespace {

constexpr std::uint32_t kXidsPerSegment = 1 << 20;

// All of t's transactions lie in pg_xact/0001. Each has left a hint, but not on all its tuples.
// The pages have room, so that reading them prunes nothing.
Cluster with_partly_hinted_rows(const std::string& last_words = "") {
  Cluster cluster = cluster_with(R"(
      create table t(a int primary key, b text) with (fillfactor = 50); alter table t alter b set storage external;
      create table unread(a int))");
  jump_to_xid(cluster, kXidsPerSegment + 10);
  cluster.sql(R"(
      set enable_seqscan = off; set enable_bitmapscan = off;
      insert into t select i, repeat(md5(i::text), case i when 1 then 200 else 1 end) from generate_series(1, 1000) i;
      delete from t where a between 101 and 200;
      begin; insert into t select i, 'never' from generate_series(2001, 2100) i; rollback;
      select b from t where a in (2, 101, 2001);)" +
              last_words);
  return cluster;
}

std::string error_of_copy(const Cluster& cluster, const std::string& script) {
  Cluster copy = cluster.clone();
  copy.start();
  return copy.connect().error_of(script);
}

}  // namespace

TEST_CASE("one hint settles a lost transaction for all its rows") {
  Cluster cluster = with_partly_hinted_rows();
  jump_to_xid(cluster, 2 * kXidsPerSegment + 10);
  const std::string before = rows_of_copy(cluster);
  remove_path(cluster.path("pg_xact/0001"));
  CHECK(mentions(error_of_copy(cluster, "vacuum t"), "could not access status of transaction"));
  CHECK(codes_left(cluster.report({"--check"}, 3)) == Codes{"xid_status_lost"});
  repair(cluster);
  is_mended(cluster);
  CHECK(rows(cluster) == before);
}

TEST_CASE("TOAST chunks that nothing settles are kept") {
  Cluster cluster =
      with_partly_hinted_rows("vacuum (freeze) t; insert into t values (0, repeat('x', 9000))");
  const std::string file = cluster.file_of("t");
  const auto block = static_cast<std::uint32_t>(
      cluster.clone().number("select (ctid::text::point)[0] from t where a = 0"));
  const auto offset = static_cast<OffsetNumber>(
      cluster.clone().number("select (ctid::text::point)[1] from t where a = 0"));
  // As a vacuum of the table without its TOAST table leaves it.
  edit_header(file, {{block}, offset},
              [](TupleHeader& header) { header.mask |= infomask::kXminFrozen; });
  jump_to_xid(cluster, 2 * kXidsPerSegment + 10);
  remove_path(cluster.path("pg_xact/0001"));
  CHECK(mentions(error_of_copy(cluster, "vacuum t"), "could not access status of transaction"));
  const Json report = repair(cluster, {"--discard-damaged"});
  CHECK(codes_of(report["problems"].items()) == Codes{"xid_status_lost"});
  is_mended(cluster);
  CHECK(cluster.sql("select b = repeat('x', 9000) from t where a = 0") == "t");
}

TEST_CASE("a server that lacks the end of its commit log starts again once no row depends on it") {
  Cluster cluster = with_partly_hinted_rows("insert into unread values (1), (2)");
  const std::string before = cluster.clone().sql(digest_query("t"));
  const std::string segment = cluster.path("pg_xact/0001");
  remove_path(segment);
  const Cluster witness = cluster.clone();
  CHECK(mentions(
      attempt({{server_program("postgres"), "--single", "-D", witness.data(), "postgres"}}).err,
      "could not access status of transaction"));

  CHECK(codes_left(cluster.report({"--check"}, 3)) ==
        Codes{"commit_log_end", "xid_status_lost", "xid_status_unknown"});
  CHECK(codes_left(cluster.clone().report({"-d", "template1", "-t", "pg_am"}, 3)) ==
        Codes{"commit_log_end"});
  CHECK(codes_left(repair(cluster, {}, 3)) == Codes{"commit_log_end", "xid_status_unknown"});
  CHECK(codes_left(repair(cluster, {"--discard-damaged", "-d", "postgres"}, 3)) ==
        Codes{"commit_log_end"});
  CHECK(!path_exists(segment));
  repair(cluster);
  is_mended(cluster);
  CHECK(cluster.sql(digest_query("t")) == before);
  CHECK(cluster.number("select count(*) from unread") == 0);
}

TEST_CASE("a wiped commit log does not pass for aborts") {
  Cluster cluster = with_partly_hinted_rows("insert into unread values (1), (2)");
  const std::string before = cluster.clone().sql(digest_query("t"));
  write_file(cluster.path("pg_xact/0001"), std::string(32 * kPageSize, '\0'));
  CHECK(cluster.clone().sql(digest_query("t")) != before);

  const Codes both{"xid_status_lost", "xid_status_unknown"};
  CHECK(codes_left(repair(cluster, {}, 3)) == both);
  CHECK(codes_left(cluster.report({"--check"}, 3)) == both);
  const Json report = repair(cluster, {"--discard-damaged"});
  CHECK(mentions(problems_of(report, "unread").at(0)["message"].text(), "giving up items 1-2"));
  is_mended(cluster);
  CHECK(cluster.sql(digest_query("t")) == before);
}

}  // namespace pgpvac::test
