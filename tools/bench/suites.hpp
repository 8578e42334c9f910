// Each suite measures one claim and publishes its tables.
#pragma once

#include "bench/lab.hpp"

namespace pgpvac::bench {

// vacuum_suites.cpp
void measure_vacuum(Lab& lab);
void measure_slow_volume(Lab& lab);
void measure_scale(Lab& lab);
void measure_cold_scan(Lab& lab);

// rival_suites.cpp
void measure_emergency(Lab& lab);
void measure_small_tables(Lab& lab);
void measure_check(Lab& lab);
void measure_tree_memory(Lab& lab);

// full_suite.cpp
void measure_full(Lab& lab);

// export_suite.cpp
void measure_export(Lab& lab);

// estimate_suite.cpp
void measure_estimate(Lab& lab);

// extension_suite.cpp
void measure_extension_indexes(Lab& lab);

// tree_speed.cpp
void measure_tree_speed(Lab& lab);

}  // namespace pgpvac::bench
