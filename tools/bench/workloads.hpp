// The tables that are vacuumed. Each script makes a table t, at a scale of `rows`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pgpvac::bench {

std::vector<std::string> workload_names();
std::string workload_script(const std::string& name, std::uint64_t rows);

// A table t that a rewrite shrinks. It has a primary key, as pg_repack demands.
struct BloatedWorkload {
  std::string name;
  std::string script;
  std::string gin_condition;  // one that its GIN index serves, if it has any
};
std::vector<BloatedWorkload> bloated_workloads(std::uint64_t rows);

// Tables of 100 rows with a primary key, a fifth of them deleted.
std::string small_tables_script(unsigned count);

}  // namespace pgpvac::bench
