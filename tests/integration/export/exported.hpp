// Running an export, and letting a server judge it.
#pragma once

#include <algorithm>

#include "base/text.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {

inline constexpr std::uint64_t kPageBytes = 8192;

// A line for each user table, with a digest of its rows in any order.
inline std::string table_digests(Cluster& cluster, const std::string& database = "postgres") {
  const Running server(cluster);
  const Session session = cluster.connect(database);
  std::string digests;
  for (const std::string& table : session.lines(R"(
      select oid::regclass::text collate "C" from pg_class where oid >= 16384 and relkind = 'r' order by 1)")) {
    digests.append(table).append(": ").append(session.sql(
        "select count(*), md5(string_agg(md5(x::text), '' order by md5(x::text))) from only " +
        table + " x")) += '\n';
  }
  return digests;
}

// A new cluster, filled by an export's own script.
inline Cluster cluster_from_export(const std::string& folder,
                                   const std::string& script = "postgres.sql") {
  Cluster fresh;
  const Running server(fresh);
  const Finished done = attempt({.words = Words{server_program("psql"), "-Xq", "-v",
                                                "ON_ERROR_STOP=1", "-d", "postgres", "-f", script} +
                                          fresh.address(),
                                 .directory = folder});
  INFO(done.err);
  REQUIRE(done.exit_code == 0);
  return fresh;
}

inline std::string rows_file(const std::string& folder, const std::string& table = "t") {
  return content_of(folder + "/postgres.public." + table + ".copy");
}

inline std::string side_file(const std::string& folder, const std::string& table = "t") {
  return content_of(folder + "/postgres.public." + table + ".meta");
}

inline std::int64_t occurrences(const std::string& text, const std::string& part) {
  std::int64_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += part.size())
    ++count;
  return count;
}

// The lines `first` to `last`, each with its number.
inline std::string numbered_lines(int first, int last) {
  std::string lines;
  for (int number = first; number <= last; ++number) lines += std::to_string(number) + '\n';
  return lines;
}

inline Words problem_codes(const Json& report) {
  Words codes = report["problems"].texts("code");
  std::ranges::sort(codes);
  codes.erase(std::unique(codes.begin(), codes.end()), codes.end());
  return codes;
}

}  // namespace pgpvac::test
