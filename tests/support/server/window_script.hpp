// scripts/maintenance-window, and a cluster for it to stop and start.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "support/integration.hpp"

namespace pgpvac::test {

// A copy that the clusters' owner can run. It lies beside the tool, as when it is installed.
const std::string& window_script();

// A cluster whose server pg_ctl runs, on a port that only its command line names.
class Service {
 public:
  explicit Service(Cluster stopped) : cluster(std::move(stopped)), notes(cluster.folder("notes")) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() { attempt({{"sh", "-c", pg_ctl("stop --mode immediate")}}); }

  std::string port() const { return cluster.address()[3]; }
  // Before 12, pg_ctl leaves the server in its caller's process group.
  std::string pg_ctl(const std::string& action) const {
    return fmt::format("setsid -w {} {} -w -s -D {} -l {}/log -o '-p {}'", server_program("pg_ctl"),
                       action, cluster.data(), notes, port());
  }
  void start() const { output_of({"sh", "-c", pg_ctl("start")}); }
  void stop() const { output_of({"sh", "-c", pg_ctl("stop")}); }
  std::string sql(const std::string& query, const std::string& database = "postgres") const {
    return cluster.connect(database).sql(query);
  }
  std::string start_time() const { return sql("select pg_postmaster_start_time()"); }
  // Whether the index of bloated(1000) has lost its dead entries.
  bool is_vacuumed() const {
    return index_hits(cluster.connect(), "select * from t where b >= 0") == 500;
  }

  Command window(const Words& arguments) const {
    return {.words = Words{window_script(), "-D", cluster.data(), "-U", "postgres"} + arguments,
            .as_owner = as_owner};
  }
  Finished run(const Words& arguments, int expected_exit) const {
    Finished done = attempt(window(arguments));
    INFO(done.err);
    REQUIRE(done.exit_code == expected_exit);
    return done;
  }

  Cluster cluster;
  std::string notes;
  bool as_owner = false;  // else as root, if the tests are
};

}  // namespace pgpvac::test
