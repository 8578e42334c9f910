// Which tables a run rewrites, in which order, and how much disk space that takes.
#pragma once

#include "catalog/selection.hpp"
#include "commit/footprint.hpp"
#include "modes/rewrite/means.hpp"

namespace pgpvac::rewrite {

// Tables whose new files are all written before any of their old ones is dropped.
struct Step {
  std::vector<TableJob*> jobs;
  bool gives_blocks_back = false;  // then it has one table
};

// Under --low-space: how many new pages may be written before old ones are given back.
std::uint32_t least_window_pages(const TableJob& job);

class Schedule {
 public:
  // A TOAST table whose owner is among `tables` is part of that one's job. Tables are read only if
  // their sizes matter. What is skipped goes to the problems and to notes(). Throws Stopped.
  Schedule(Means& means, std::span<const catalog::TableRef> tables);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  // Leaves jobs that have an obstacle to a plain vacuum, and names them.
  void skip(std::span<TableJob* const> jobs);
  // Leaves every table to a plain vacuum, and names each that would have been rewritten.
  void give_up(std::string_view reason);

  // To be close, the bound has every table measured, and the order changed so that the space which
  // one table frees serves the next. Throws Stopped.
  commit::Footprint footprint(commit::Bound bound, bool logs_new_files);

  std::vector<Step> steps();
  std::span<TableJob> jobs() { return jobs_; }
  std::span<const TableJob> jobs() const { return jobs_; }
  std::vector<TableJob*> waiting();
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void measure(std::vector<TableJob*> jobs);
  double min_bloat_of(const TableJob& job) const;
  bool is_worth_rewriting(const TableJob& job) const;
  bool gives_blocks_back(const TableJob& job) const;
  void add_class_rows(commit::Footprint& footprint);

  Means& means_;
  catalog::RelationSet named_;
  std::uint64_t most_pages_in_step_;
  std::vector<TableJob> jobs_;
  bool is_space_tight_ = false;
  std::vector<std::string> notes_;
};

}  // namespace pgpvac::rewrite
