// One process's work on one table: it reads pages, chooses their rows, and writes those.
#pragma once

#include "heap/page_plan.hpp"
#include "modes/export/deep/deep.hpp"
#include "modes/export/fates.hpp"
#include "modes/export/request.hpp"
#include "modes/export/row.hpp"
#include "modes/export/table_output.hpp"
#include "storage/table_maps.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::row_export {

// What all the tables of an export have in common.
struct Means {
  const Request& request;
  const cluster::Cluster* cluster;  // null for a lone file
  Outcomes& outcomes;
  const Destination& destination;
  const workers::Runtime& runtime;
  workers::ProblemLog& problems;
  RawValueLog& raw_values;

  // Enters a problem of that table.
  void report(const TableJob& job, const Damage& damage, std::string_view advice = {}) const;
};

// A table's place in a search for pruned rows.
struct DeepTarget {
  deep::Search* search = nullptr;
  std::size_t number = 0;
};

class TableScan {
 public:
  // Without a `shared_chunks`, it makes an index of its own when a value first needs one.
  TableScan(const Means& means, const TableJob& job, TableProgress& progress, TableOutput& output,
            ChunkIndex* shared_chunks, DeepTarget deep);
  TableScan(const TableScan&) = delete;
  TableScan& operator=(const TableScan&) = delete;
  ~TableScan() = default;

  const TableJob& job() const { return job_; }
  // Each is one task of the output.
  void write_blocks(std::uint64_t task, BlockRange blocks);
  void write_pruned_rows(std::uint64_t task);

 private:
  void end_task();
  void take_page(BlockNumber block, const storage::SurvivingPage& read);
  void take_zeros(BlockNumber block);
  void take_by_fate(BlockNumber block, const storage::SurvivingPage& read);
  bool take_removable(BlockNumber block, const storage::SurvivingPage& read);
  void take_given_up(BlockNumber block, const storage::SurvivingPage& read);
  void count_pruned(PageView page);
  void report_damage(const Damage& damage) const;

  void write_judged(const storage::SurvivingPage& read, Tid tid, const HeapTuple& tuple,
                    const Judgement& judgement);
  void write_row(const RowOrigin& origin, const HeapTuple& tuple);
  void count_remarks(Tid tid);
  OutOfLine out_of_line();
  ToastReader& toast_reader();

  const Means& means_;
  const TableJob& job_;
  TableProgress& progress_;
  TableOutput& output_;
  ChunkIndex* chunks_;
  DeepTarget deep_;

  storage::SurvivingReader reader_;
  Judge judge_;
  RowWriter writer_;
  std::unique_ptr<heap::PagePlanner> planner_;  // for Rows::removable
  PageVerdict verdict_;                         // for Rows::given_up
  // These are made when they are first needed.
  std::unique_ptr<storage::TableMaps> maps_;
  std::optional<ChunkIndex> own_chunks_;
  std::optional<ToastReader> toast_;

  Remarks remarks_;
  Tally tally_;
  std::map<std::string, RawValueLog::Entry> raw_columns_;
};

}  // namespace pgpvac::row_export
