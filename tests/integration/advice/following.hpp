// Taking the command out of a report, and running it as a user would.
#pragma once

#include <fmt/core.h>

#include "base/file.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {

// Runs what follows the first "run: ": in the database that the text names, or else in a shell.
inline void follow(Cluster& cluster, const std::string& advice) {
  CAPTURE(advice);
  const std::size_t run = advice.find("run: ");
  REQUIRE(run != std::string::npos);
  const std::string command = advice.substr(run + std::string_view("run: ").size());
  const std::string before = advice.substr(0, run);
  constexpr std::string_view kDatabase = "in database \"";
  if (const std::size_t at = before.find(kDatabase); at != std::string::npos) {
    const std::size_t name = at + kDatabase.size();
    cluster.sql(command, before.substr(name, before.rfind('"') - name));
    return;
  }
  const Folder programs;
  write_program(programs / "pgpvac-offline",
                fmt::format("#!/bin/sh\nexec {} \"$@\"\n", tool_path()));
  const Finished done = attempt({.words{"/bin/sh", "-c", command},
                                 .environment{"PATH=" + programs.path() + ":/usr/bin:/bin"}});
  CAPTURE(done.out, done.err);
  // An export of a damaged cluster reports the damage too.
  REQUIRE((done.exit_code == 0 || (done.exit_code == 3 && mentions(command, "--export"))));
}

// That of the first problem of the relation, which is SCHEMA.NAME.
inline std::string advice_on(const Json& report, const std::string& relation) {
  return report["problems"].find("relation", relation)["advice"].text();
}

inline void fill_with_zeros(const std::string& file) {
  write_file(file, std::string(file_size(file).value(), '\0'));
}

inline void is_sound_again(Cluster& cluster) {
  const Json report = cluster.report({"--check"});
  CHECK(report["problems"].size() == 0);
  sound(cluster);
}

}  // namespace pgpvac::test
