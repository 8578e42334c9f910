// The sections of the text report. summary.cpp chooses among them and gives their order.
#pragma once

#include "pgpvac/report.hpp"
#include "report/sheet.hpp"
#include "report/totals.hpp"

namespace pgpvac::report {

struct View {
  const Report& report;
  Totals totals;
  bool verbose;
  Sheet sheet;

  // How many of `available` entries a list shows.
  std::size_t shown(std::size_t available, std::size_t most) const {
    return verbose || available < most ? available : most;
  }
};

// verdict.cpp
void add_headline(View& view);
void add_next_step(View& view);

// export_view.cpp
bool is_only_export(const Report& report);
void add_export(View& view, std::size_t most_tables);

// facts.cpp
void add_vacuum_facts(View& view);
void add_needs(View& view);

// table_lists.cpp
void add_busiest_tables(View& view, std::size_t most);
void add_plan(View& view, std::size_t most);
void add_table_details(View& view);

// findings.cpp
void add_blockers(View& view);
void add_problems(View& view);
void add_notes(View& view);
void add_follow_ups(View& view);

}  // namespace pgpvac::report
