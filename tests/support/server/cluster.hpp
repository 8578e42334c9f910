// A throw-away cluster of the PostgreSQL in $PGPVAC_TEST_BINDIR, and the tool run against it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "support/server/files.hpp"
#include "support/server/json.hpp"
#include "support/server/process.hpp"
#include "support/server/session.hpp"

namespace pgpvac::test {

const std::string& server_bindir();
std::string server_program(const std::string& name);
int server_major();  // 9 for 9.6
std::string server_major_name();

// A copy, which the clusters' owner can run, of $PGPVAC_TEST_TOOL or else of the tool just built.
const std::string& tool_path();

using Settings = std::vector<std::pair<std::string, std::string>>;

struct ClusterOptions {
  bool checksums = true;
  Words initdb_flags;
  Settings settings;  // over: no TCP, no autovacuum, no fsync, 8 prepared transactions
};

enum class Shutdown { fast, immediate };

// It is stopped and removed when the object goes.
class Cluster {
 public:
  // Fresh from initdb, and stopped. Its first table will have the OID 16384. initdb runs once for
  // each choice of checksums and flags, so only another choice gives another system identifier.
  explicit Cluster(const ClusterOptions& options = {});
  // With no data directory yet: the test makes one at data().
  static Cluster blank();
  // A copy of the stopped cluster that `make` returns, which runs only once for each name and
  // major.
  static Cluster from_template(const std::string& name, const std::function<Cluster()>& make);
  Cluster(Cluster&&) = default;
  Cluster& operator=(Cluster&&) = delete;
  ~Cluster();

  // A copy of this stopped cluster, with copies of its tablespaces.
  Cluster clone() const;
  // A stopped streaming standby of this running cluster.
  Cluster standby() const;
  // Runs pg_basebackup, which streams the WAL unless `flags` say otherwise.
  void back_up_into(const Cluster& blank, Words flags) const;

  std::string data() const { return *home_ / "data"; }
  std::string path(const std::string& relative) const;
  // Makes an empty folder beside the data directory.
  std::string folder(const std::string& name) const;
  void configure(const Settings& settings) const;
  // Makes the next start that of a standby, or that of a restore from an archive.
  void signal_standby() const;
  void signal_recovery() const;
  // The path of standby.signal, or before 12 of recovery.conf.
  std::string standby_file() const;
  // A value of pg_controldata, by the words before its colon.
  std::string control(const std::string& field) const;
  Fingerprint fingerprint() const { return fingerprint_of(data()); }

  void start();
  void stop(Shutdown mode = Shutdown::fast);
  // Of a running standby. It waits for the end of the recovery.
  void promote();
  bool running() const { return server_ != nullptr; }
  // Since the last start.
  std::string log() const { return running() ? server_->err() : last_log_; }
  // -h, -p and -U, for PostgreSQL's client programs.
  Words address() const;

  Session connect(const std::string& database = "postgres") const;
  // Session::sql on a new connection. A stopped server is started for it, and stopped again.
  std::string sql(const std::string& script, const std::string& database = "postgres");
  std::int64_t number(const std::string& script, const std::string& database = "postgres");
  // The absolute path of a relation's first file.
  std::string file_of(const std::string& relation, const std::string& database = "postgres");

  // The tool on this data directory. Another exit code than the expected fails the test.
  Finished tool(const Words& flags = {}, int expected_exit = 0) const;
  Json report(const Words& flags = {}, int expected_exit = 0) const;
  Process spawn(const Words& flags = {}) const;

 private:
  explicit Cluster(std::unique_ptr<Folder> home);

  std::unique_ptr<Folder> home_;
  int port_;
  std::unique_ptr<Process> server_;
  std::string last_log_;
};

// Has the server running for a scope. One that was running already is left running.
class [[nodiscard]] Running {
 public:
  explicit Running(Cluster& cluster);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() noexcept(false);

 private:
  Cluster& cluster_;
  bool started_;
};

}  // namespace pgpvac::test
