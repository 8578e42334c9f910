#include "base/log.hpp"

#include <fcntl.h>

#include <fstream>
#include <map>

#include "base/file.hpp"
#include "support/catch.hpp"
#include "support/samples/scratch_folder.hpp"
#include "workers/pool.hpp"

namespace pgpvac {
namespace {

TEST_CASE("the lines of workers reach the log file whole, however long they are") {
  constexpr unsigned kWorkers = 4;
  constexpr int kLines = 200;
  constexpr std::size_t kLength = 20'000;  // more than a stdio buffer holds
  const ScratchFolder folder;
  const std::string path = folder.path("log");
  // The log is set up in a process of its own, so that the other tests do not write to it.
  const auto write_lines = [](unsigned worker) {
    for (int i = 0; i < kLines; ++i)
      log::debug(std::string(kLength, static_cast<char>('a' + worker)));
  };
  workers::run_pool(1, [&](unsigned) {
    log::copy_to(File::open(path, O_WRONLY | O_APPEND | O_CREAT), log::Level::verbose);
    workers::run_pool(kWorkers, write_lines);
  });

  std::map<std::string, int> counts;
  std::ifstream lines(path);
  for (std::string line; std::getline(lines, line);) ++counts[line.substr(line.find("] ") + 2)];
  CHECK(counts.size() == kWorkers);
  CHECK(counts["debug: " + std::string(kLength, 'c')] == kLines);
}

}  // namespace
}  // namespace pgpvac
