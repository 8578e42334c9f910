#include "support/server/cluster.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <libpq-fe.h>

#include <csignal>
#include <cstdlib>
#include <exception>

#include "base/text.hpp"
#include "support/server/dialect.hpp"
#include "support/server/require.hpp"
#include "support/server/templates.hpp"

namespace pgpvac::test {
namespace {

// It only names a socket in this program's own folder.
int next_port() {
  static int port = 5500;
  return port++;
}

Cluster after_initdb(const ClusterOptions& options) {
  Words flags = options.initdb_flags;
  // Before 11, the size of a segment is compiled in. Tests ask for a small one only to save time.
  if (server_major() < 11) std::erase(flags, "--wal-segsize=1");
  if (options.checksums) flags.emplace_back("--data-checksums");
  if (!options.checksums && server_major() >= 18) flags.emplace_back("--no-data-checksums");

  return Cluster::from_template(fmt::format("initdb {}", fmt::join(flags, "\n")), [&] {
    Cluster cluster = Cluster::blank();
    output_of(Words{server_program("initdb"), "-N", "--auth=trust", "--username=postgres",
                    "--encoding=UTF8", "--pgdata", cluster.data()} +
              flags);
    // These became the defaults in 10.
    if (server_major() < 10) {
      cluster.configure({{"wal_level", "replica"},
                         {"max_wal_senders", "10"},
                         {"max_replication_slots", "10"},
                         {"hot_standby", "on"}});
      append_to_file(cluster.path("pg_hba.conf"), "local replication all trust\n");
    }
    return cluster;
  });
}

// The last line of postmaster.pid tells, which is cheaper than knocking.
bool accepts_connections(const std::string& pid_file, int pid) {
  const std::optional<File> file = File::open_if_exists(pid_file, O_RDONLY);
  const std::string content = file ? content_of(*file) : "";
  return content.starts_with(std::to_string(pid) + "\n") &&
         (content.ends_with("\nready   \n") || content.ends_with("\nstandby \n"));
}

// Before 10, it takes a knock. A standby that takes no connections is as ready as it gets once it
// has begun to recover.
bool is_ready(const std::string& log, const Cluster& cluster) {
  return PQping(fmt::format("host={} port={} user=postgres", scratch_root(), cluster.address()[3])
                    .c_str()) == PQPING_OK ||
         (log.find("entering standby mode") != std::string::npos &&
          content_of(cluster.path("postgresql.conf")).find("hot_standby = 'off'") !=
              std::string::npos);
}

}  // namespace

const std::string& server_bindir() {
  static const std::string kBindir = [] {
    const char* chosen = std::getenv("PGPVAC_TEST_BINDIR");
    require(chosen != nullptr && path_exists(std::string(chosen) + "/initdb"),
            "set PGPVAC_TEST_BINDIR to the folder of PostgreSQL's initdb, or run scripts/test");
    return std::string(chosen);
  }();
  return kBindir;
}

std::string server_program(const std::string& name) {
  return server_bindir() + "/" + program_in_dialect(name);
}

int server_major() {
  static const int kMajor = [] {
    const std::string version = output_of({server_bindir() + "/postgres", "--version"});
    return std::stoi(version.substr(version.find(')') + 1));
  }();
  return kMajor;
}

std::string server_major_name() {
  return server_major() == 9 ? "9.6" : std::to_string(server_major());
}

const std::string& tool_path() {
  static const std::string kPath = [] {
    const std::string name = "/pgpvac-offline";
    const char* chosen = std::getenv("PGPVAC_TEST_TOOL");
    const std::string built = parent_path(canonical_path("/proc/self/exe")) + name;
    return write_program(scratch_root() + name, content_of(chosen != nullptr ? chosen : built));
  }();
  return kPath;
}

Cluster::Cluster(std::unique_ptr<Folder> home) : home_(std::move(home)), port_(next_port()) {}

Cluster::Cluster(const ClusterOptions& options) : Cluster(after_initdb(options)) {
  configure({{"listen_addresses", ""},
             {"autovacuum", "off"},
             {"fsync", "off"},
             {"jit", "off"},
             {"shared_buffers", "32MB"},
             {"max_connections", "20"},
             {"max_parallel_workers", "0"},
             {"max_wal_size", "8GB"},
             {"max_prepared_transactions", "8"}});
  configure(options.settings);
}

Cluster Cluster::blank() {
  return Cluster(std::make_unique<Folder>());
}

Cluster Cluster::from_template(const std::string& name, const std::function<Cluster()>& make) {
  // The build folder, where ctest keeps templates, may be closed to the clusters' owner.
  const auto copy = [](const std::string& from, const std::string& to) {
    require(succeeds_as_caller({"cp", "-a", from, to}), "cannot copy " + from + " to " + to);
  };
  const std::string original = template_path(name, [&](const std::string& path) {
    const Cluster made = make();
    require(!made.running() && list_directory(made.path("pg_tblspc")).empty(),
            "a template must be stopped and have no tablespace: " + name);
    copy(made.data(), path);
  });
  Cluster cluster = blank();
  copy(original, cluster.data());
  cluster.configure({{"unix_socket_directories", scratch_root()}});
  return cluster;
}

Cluster::~Cluster() {
  if (!running()) return;
  server_->signal(SIGQUIT);
  server_->wait();
}

Cluster Cluster::clone() const {
  require(!running(), "only a stopped cluster can be cloned");
  Cluster copy = blank();
  copy_folder(data(), copy.data());
  for (const std::string& oid : list_directory(path("pg_tblspc"))) {
    const std::string link = copy.path("pg_tblspc/" + oid);
    const std::string own = *copy.home_ / ("tablespace" + oid);
    copy_folder(canonical_path(link), own);
    remove_path(link);
    output_of({"ln", "-s", own, link});
  }
  return copy;
}

Cluster Cluster::standby() const {
  Cluster copy = blank();
  back_up_into(copy, {"--write-recovery-conf"});
  return copy;
}

void Cluster::back_up_into(const Cluster& blank, Words flags) const {
  if (server_major() >= 10) {
    flags.emplace_back("--no-sync");
  } else if (std::erase(flags, "--wal-method=none") == 0) {
    flags.emplace_back("--xlog-method=stream");
  }
  output_of(Words{server_program("pg_basebackup"), "--pgdata", blank.data(), "--checkpoint=fast"} +
            address() + flags);
  // That of 9.6 leaves a socket's folder out.
  if (server_major() < 10 && path_exists(blank.standby_file()))
    blank.configure({{"primary_conninfo",
                      fmt::format("host={} port={} user=postgres", scratch_root(), port_)}});
}

std::string Cluster::path(const std::string& relative) const {
  return data() + "/" + path_in_dialect(relative);
}

std::string Cluster::folder(const std::string& name) const {
  output_of({"mkdir", "-m", "700", *home_ / name});
  return *home_ / name;
}

void Cluster::configure(const Settings& settings) const {
  for (const auto& [name, value] : settings) {
    if (const auto line = setting_in_dialect(name, value))
      append_to_file(path(line->file), fmt::format("{} = '{}'\n", line->name, line->value));
  }
}

void Cluster::promote() {
  output_of({server_program("pg_ctl"), "promote", "-W", "-D", data()});
  wait_until([&] { return sql("select pg_is_in_recovery()") == "f"; }, "the promotion ends");
}

void Cluster::signal_standby() const {
  append_to_file(standby_file(), server_major() >= 12 ? "" : "standby_mode = on\n");
}

std::string Cluster::standby_file() const {
  return path(server_major() >= 12 ? "standby.signal" : "recovery.conf");
}

void Cluster::signal_recovery() const {
  append_to_file(path(server_major() >= 12 ? "recovery.signal" : "recovery.conf"), "");
}

std::string Cluster::control(const std::string& field) const {
  const std::string all = "\n" + output_of({server_program("pg_controldata"), data()});
  const std::string label = "\n" + field + ":";
  const std::size_t line = all.find(label);
  require(line != std::string::npos, "pg_controldata does not show " + field);
  const std::size_t value = all.find_first_not_of(' ', line + label.size());
  return all.substr(value, all.find('\n', value) - value);
}

void Cluster::start() {
  require(!running(), "the server is running already");
  server_ = std::make_unique<Process>(
      Command{{server_program("postgres"), "-D", data(), "-p", std::to_string(port_)}});
  wait_until(
      [&] {
        return !server_->running() ||
               (server_major() >= 10 ? accepts_connections(path("postmaster.pid"), server_->pid())
                                     : is_ready(server_->err(), *this));
      },
      "the server starts");
  if (server_->running()) return;
  last_log_ = std::exchange(server_, nullptr)->err();
  require(false, "the server does not start:\n" + last_log_);
}

void Cluster::stop(Shutdown mode) {
  require(running(), "the server is not running");
  server_->signal(mode == Shutdown::fast ? SIGINT : SIGQUIT);
  const Finished done = std::exchange(server_, nullptr)->wait();
  last_log_ = done.err;
  note_shutdown();
  require(done.exit_code == 0, "the server did not stop well:\n" + last_log_);
}

Words Cluster::address() const {
  return {"-h", scratch_root(), "-p", std::to_string(port_), "-U", "postgres"};
}

Session Cluster::connect(const std::string& database) const {
  return {scratch_root(), port_, database};
}

std::string Cluster::sql(const std::string& script, const std::string& database) {
  const Running server(*this);
  return connect(database).sql(script);
}

std::int64_t Cluster::number(const std::string& script, const std::string& database) {
  return std::stoll(sql(script, database));
}

std::string Cluster::file_of(const std::string& relation, const std::string& database) {
  return path(sql("select pg_relation_filepath(" + sql_literal(relation) + ")", database));
}

Finished Cluster::tool(const Words& flags, int expected_exit) const {
  Finished done = spawn(flags).wait();
  std::string command = "pgpvac-offline";
  for (const std::string& flag : flags) command += " " + flag;
  require(done.exit_code == expected_exit,
          command + " exited with " + std::to_string(done.exit_code) + ", not " +
              std::to_string(expected_exit) + ":\n" + done.err + done.out.substr(0, 2000));
  return done;
}

Json Cluster::report(const Words& flags, int expected_exit) const {
  return Json::parse(tool(flags + Words{"--json"}, expected_exit).out);
}

Process Cluster::spawn(const Words& flags) const {
  return Process({Words{tool_path(), data()} + flags});
}

Running::Running(Cluster& cluster) : cluster_(cluster), started_(!cluster.running()) {
  if (started_) cluster_.start();
}

Running::~Running() noexcept(false) {
  try {
    if (started_ && cluster_.running()) cluster_.stop();
  } catch (const std::exception&) {
    if (std::uncaught_exceptions() == 0) throw;  // else the earlier failure says more
  }
}

}  // namespace pgpvac::test
