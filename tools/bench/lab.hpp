// What all suites share: the plan, loaded clusters, and copies of them to work on.
#pragma once

#include <functional>
#include <map>

#include "bench/figures.hpp"
#include "support/server/cluster.hpp"
#include "support/server/require.hpp"

namespace pgpvac::bench {

using test::Cluster;
using test::Json;
using test::require;
using test::Words;
using test::operator+;  // NOLINT(misc-unused-using-decls)

struct Plan {
  std::vector<std::string> workloads;
  std::vector<std::string> directories{"/dev/shm", "/var/tmp"};
  std::uint64_t rows = 10'000'000;
  unsigned tables = 10'000;
  unsigned jobs = 1;
  unsigned runs = 3;
  unsigned disk_runs = 0;  // zero: as `runs`
  std::string data_file;
};

struct Storage {
  std::string name;
  std::string folder;
  bool in_memory = false;
  unsigned runs = 1;
};

class Lab {
 public:
  explicit Lab(Plan plan);

  const Plan& plan() const { return plan_; }
  // At most a RAM disk and a disk, in that order.
  const std::vector<Storage>& storages() const { return storages_; }

  // A stopped cluster in which `script` has run. It is loaded once, and kept until released.
  const Cluster& loaded(const std::string& script);
  const Cluster& workload(const std::string& name);
  void release(const std::string& script) { loaded_.erase(script); }

  // Prints the table, and keeps it in the data file if there is one.
  void publish(Table table, unsigned runs) const;

 private:
  Plan plan_;
  std::vector<Storage> storages_;
  std::map<std::string, Cluster> loaded_;
};

// A copy of a loaded cluster on some storage.
class Copy {
 public:
  Copy(const Cluster& source, const Storage& storage);
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  ~Copy();

  // Equal to the source again, cached and synced. Only files that changed are copied anew.
  Cluster& fresh();

 private:
  const Cluster& source_;
  Cluster cluster_ = Cluster::blank();
  std::string folder_;
};

// Progress, on standard error.
void announce(std::string_view step);

}  // namespace pgpvac::bench
