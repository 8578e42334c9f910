// One worker's share of a table's two files.
//
// A table is cut into tasks of consecutive blocks. A worker gathers a task's lines in memory, waits
// until the task before has taken its place in the files, takes the next place, and writes there
// while the others go on. So the files are in physical order, whatever the number of workers. A
// task whose lines outgrow the buffer takes its turn early, and keeps it to its end.
//
// workers::Turns does the like, but lets no task keep its turn, and has one order for all tables.
#pragma once

#include "modes/export/destination.hpp"
#include "modes/export/side_file.hpp"
#include "modes/export/table_job.hpp"
#include "workers/requests.hpp"

namespace pgpvac::row_export {

// Lives in shared memory, and starts out as zero bytes.
struct TableProgress {
  std::atomic<std::uint64_t> turn;  // the task that may change the next three
  Tally tally;
  std::uint64_t side_bytes;
  std::uint64_t lines;
  std::atomic<bool> has_reported_toast;
};

class TableOutput {
 public:
  // A salvage has a line in the side file for every row, and no files for a table without rows. An
  // export has such a line only where there is something to say, and starts it with the row's line
  // number.
  enum class Form { salvage, numbered };

  TableOutput(Form form, const Destination& destination, workers::Event& turn_passed,
              const workers::Requests& requests)
      : form_(form), destination_(destination), turn_passed_(turn_passed), requests_(requests) {}

  void begin_task(std::size_t rows_file, TableProgress& table, std::uint64_t task);
  // The caller appends a row's line here, and then calls end_row().
  std::string& rows() { return rows_; }
  void end_row(const RowOrigin& origin, const Remarks& remarks) {
    if (form_ == Form::salvage || !remarks.empty()) add_side_line(origin, remarks);
    ++lines_;
  }
  // These two throw Stopped if the run is asked to stop while they wait.
  void spill_if_full() {
    if (rows_.size() + side_.size() >= kMostBytes) flush(nullptr);
  }
  void end_task(const Tally& tally) { flush(&tally); }

 private:
  static constexpr std::size_t kMostBytes = std::size_t{4} << 20;

  void add_side_line(const RowOrigin& origin, const Remarks& remarks);
  void number_side_lines(std::uint64_t lines_before);
  // With a tally, it passes the turn on.
  void flush(const Tally* tally);

  Form form_;
  const Destination& destination_;
  workers::Event& turn_passed_;
  const workers::Requests& requests_;

  TableProgress* table_ = nullptr;
  std::size_t file_number_ = 0;
  std::uint64_t task_ = 0;
  std::optional<File> rows_file_;
  std::optional<File> side_file_;

  std::string rows_;
  std::string side_;
  std::uint64_t lines_ = 0;
  std::vector<std::uint64_t> side_line_numbers_;  // within the buffer, from zero
};

}  // namespace pgpvac::row_export
