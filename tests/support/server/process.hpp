// Child processes. Under root they run as the postgres account, because the server demands it.
//
// Tests and the benchmark start programs through this. The product's run_program cannot change the
// user, keep the two output streams apart, or return while the program runs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace pgpvac::test {

using Words = std::vector<std::string>;
Words operator+(Words first, const Words& second);

struct Command {
  Words words;        // the program's path, then its arguments
  Words environment;  // NAME=VALUE, over the test's own without its PG* variables
  std::string input;  // all of standard input
  std::string directory = "/";
  bool as_owner = true;  // false: as whoever runs the tests, even root
};

struct Finished {
  int exit_code = 0;  // after a fatal signal, 128 plus its number
  std::string out;
  std::string err;
};

// The leader of a process group, which does not outlive this object or the test program.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int pid() const { return pid_; }
  std::vector<int> children() const;
  bool running();
  void signal(int number);
  // What it has written so far.
  std::string out() const;
  std::string err() const;

  // Also waits for the rest of the group: a zombie would still seem to hold a lock file.
  Finished wait();
  // SIGKILL for the whole group.
  Finished kill();

 private:
  File out_;
  File err_;
  int pid_ = 0;
  int exit_code_ = -1;
};

Finished attempt(const Command& command);
// Standard output. Any exit code but 0 fails the test.
std::string output_of(const Words& words);
// Runs it as whoever runs the tests, even root.
bool succeeds_as_caller(const Words& words);

// Polls. Fails the test after some minutes, so that nothing hangs.
void wait_until(const std::function<bool()>& holds, const std::string& what);

bool running_as_root();
// Gives a file to the account that children run as.
void give_to_owner(const std::string& path);

}  // namespace pgpvac::test
