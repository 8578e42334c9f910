// A cluster that is too slow for its maintenance window. The cost delay makes it so, which gives
// each page a least time that no machine can beat. A slower machine only needs a longer limit, and
// the tests then take the one that the tool asks for.
#pragma once

#include <string>
#include <vector>

#include "support/integration.hpp"

namespace pgpvac::test {

// Reading or writing a page takes half a millisecond.
inline const Words kDelayedPages{"-d", "postgres", "--cost-delay", "5", "--cost-limit", "100"};

inline const Settings kEvenPageCosts{{"vacuum_cost_page_miss", "10"},
                                     {"vacuum_cost_page_dirty", "10"}};

inline Cluster slow_cluster(const std::string& script) {
  return cluster_with(script, {.settings = kEvenPageCosts});
}

// A table of that many pages, with a small index, and a dead row on every page.
inline std::string wide_table(const std::string& name, int pages) {
  return "create table " + name + " (a int primary key, b text) with (fillfactor = 10);" +
         "insert into " + name + " select i, repeat('x', 150) from generate_series(1, " +
         std::to_string(4 * pages) + ") i; delete from " + name + " where a % 2 = 0;";
}

inline Json run_for(const Cluster& cluster, const Words& flags, double seconds) {
  const Finished done =
      cluster
          .spawn(kDelayedPages + flags +
                 Words{"--json", "--time-limit", std::to_string(seconds * 1000) + "ms"})
          .wait();
  INFO(done.out << done.err);
  REQUIRE((done.exit_code == 0 || done.exit_code == 4));
  stopped_cleanly(cluster);
  return Json::parse(done.out);
}

inline double limit_asked_for(const Json& report) {
  return report["time_limit_needed_seconds"].real();
}

inline bool has_written_pages(const Json& report) {
  bool written = false;
  for (const Json& table : report["tables"].items()) {
    written |= table["pages_written"].number() > 0;
    for (const Json& index : table["indexes"].items())
      written |= index["pages_written"].number() > 0;
  }
  return written;
}

// Runs until the work is done. Each run must keep some work, or ask for a longer limit.
inline std::vector<Json> run_until_done(const Cluster& cluster, const Words& flags,
                                        double seconds) {
  constexpr std::size_t kMostRuns = 40;
  std::vector<Json> reports;
  while (reports.size() < kMostRuns) {
    const Json& report = reports.emplace_back(run_for(cluster, flags, seconds));
    if (report["outcome"].text() == "done") return reports;
    CAPTURE(reports.size(), seconds);
    if (limit_asked_for(report) == 0) {
      REQUIRE(has_written_pages(report));
    } else {
      REQUIRE(limit_asked_for(report) > seconds);
      seconds = limit_asked_for(report);
    }
  }
  FAIL("the runs do not finish");
  return reports;
}

inline bool has_note(const Json& report, const std::string& part) {
  bool found = false;
  for (const Json& note : report["notes"].items()) found |= mentions(note.text(), part);
  return found;
}

}  // namespace pgpvac::test
