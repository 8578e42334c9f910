// The things that are timed, each on a stopped cluster, and the turns in which they run.
#pragma once

#include <optional>

#include "bench/lab.hpp"

namespace pgpvac::bench {

struct Timing {
  double seconds = 0;
  std::optional<Json> report;  // the tool's
  double bytes_written = 0;    // to the device; zero on a RAM disk
};

using Contender = std::function<Timing(Cluster&)>;
using Contenders = std::map<std::string, Contender>;
using Timings = std::map<std::string, Timing>;

// Runs all in turns, each time on a fresh copy, and returns the median run of each.
Timings compete(const Cluster& source, const Storage& storage, const Contenders& contenders);

double seconds_of(const std::function<void()>& work);
// The same with the bytes that it writes, and under the limit of a slow volume.
Timing timed(const Cluster& cluster, const std::function<double()>& seconds_of_work);
// A whole process, which must succeed.
double program_seconds(const Words& words, std::string* out = nullptr);

// SQL that gives zero once a run has done its work.
inline const std::string kPagesNotFrozen = R"(
    create extension pg_visibility;
    select count(*) from pg_class c, pg_visibility_map(c.oid)
    where c.oid >= 16384 and relkind = 'r' and not all_frozen)";

// The tool's whole process. The server judges the first run by `work_left`, unless that is empty.
Contender tool(unsigned jobs, const Words& flags, const std::string& work_left = kPagesNotFrozen);

// "stock" and "tuned": VACUUM (`options`) of t and a CHECKPOINT, without start-up and shutdown.
// The tuned server has large buffers, loaded beforehand.
Contenders servers(const std::string& options);
// The tuned server, with wal_compression on.
Contender compressing_server(const std::string& options);
double better_server_seconds(const Timings& timings);

// A plain copy of the relations' bytes over themselves, synced. `relations` filters pg_class.
Contender copy_floor(unsigned jobs, const std::string& relations);

// The most private memory that any one worker held, sampled during a run.
double peak_private_bytes(const Cluster& cluster, unsigned jobs, const Words& flags);

// All segments of the relation whose first file is `first`.
std::vector<std::string> segments_of(const std::string& first);
// Drops them from the page cache.
void evict(const Words& files);

}  // namespace pgpvac::bench
