// The files in docs/examples, with their commands run by the real script and tool.
#include <fmt/core.h>

#include "support/server/window_script.hpp"

namespace pgpvac::test {
namespace {

std::string example(const std::string& name) {
  return content_of(parent_path(PGPVAC_TESTDATA) + "/docs/examples/" + name);
}

// The first text must be there.
std::string replaced(std::string text, const std::string& from, const std::string& to) {
  CAPTURE(from);
  REQUIRE(mentions(text, from));
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string unit_with_this_script() {
  return replaced(example("pgpvac-window@.service"), "/usr/bin/pgpvac-maintenance-window",
                  window_script());
}

}  // namespace

TEST_CASE("systemd accepts the example's service and timer") {
  const Folder units;
  write_file(units / "pgpvac-window@.service", unit_with_this_script());
  write_file(units / "pgpvac-window@.timer", example("pgpvac-window@.timer"));
  const Finished done =
      attempt({{"systemd-analyze", "verify", units / "pgpvac-window@15-main.timer",
                units / "pgpvac-window@15-main.service"}});
  INFO(done.err);
  CHECK(done.exit_code == 0);
  // A key or a value that it does not know is only a warning.
  CHECK_FALSE(mentions(done.err, "pgpvac-window"));
}

TEST_CASE("the command of the example's service opens a window") {
  const Service service(cluster_with(bloated(1000)));
  const std::string instance = fmt::format("{}-main", server_major());
  const std::string etc = fmt::format("{}/{}/main", service.notes, server_major());
  output_of({"mkdir", "-p", etc});
  write_file(etc + "/postgresql.conf",
             fmt::format("data_directory = '{}'\n", service.cluster.data()));
  // This stands in for systemd, which must not be asked to stop anything.
  write_program(service.notes + "/systemctl",
                fmt::format("#!/bin/sh\n[ \"$2\" = postgresql@{} ] && exec {}\n", instance,
                            service.pg_ctl("\"$1\"")));
  service.start();

  std::string command = unit_with_this_script();
  command = replaced(command.substr(command.find("\nExecStart=") + 11), "\\\n", "");
  command = replaced(command.substr(0, command.find('\n')), "%i", instance);
  command = replaced(command, "/var/log/postgresql", service.notes);
  command = replaced(command, "systemctl", service.notes + "/systemctl");
  const Finished done = attempt(
      {{"sh", "-c", command}, {"PG_CLUSTER_CONF_ROOT=" + service.notes, "PGUSER=postgres"}});
  INFO(done.err);
  CHECK(done.exit_code == 0);
  CHECK(service.is_vacuumed());
  CHECK(mentions(content_of(fmt::format("{}/pgpvac-{}.log", service.notes, instance)),
                 "the server is up"));
}

TEST_CASE("the command of the example's Job vacuums a volume") {
  const auto value = [](const std::string& filter) {
    const Finished done = attempt({{"yq", "--raw-output", filter}, {}, example("job.yaml")});
    INFO(done.err);
    REQUIRE(done.exit_code == 0);
    return done.out.substr(0, done.out.size() - 1);
  };
  const std::string container = ".spec.template.spec.containers[0]";
  CHECK(value(".spec.podFailurePolicy.rules[1].onExitCodes.containerName == " + container +
              ".name") == "true");

  Cluster cluster = cluster_with(bloated(1000));
  std::string command = value(container + " | .command + .args | @sh");
  command = replaced(command, "pgpvac-offline", tool_path());
  command = replaced(command, value(container + ".volumeMounts[0].mountPath") + "/pgdata",
                     cluster.data());
  output_of({"sh", "-c", command});
  cluster.start();
  CHECK(index_hits(cluster.connect(), "select * from t where b >= 0") == 500);
}

}  // namespace pgpvac::test
