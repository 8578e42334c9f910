#include "modes/export/table_output.hpp"

#include "modes/export/decode/digits.hpp"

namespace pgpvac::row_export {

void TableOutput::begin_task(std::size_t rows_file, TableProgress& table, std::uint64_t task) {
  if (&table != table_) {
    rows_file_.reset();
    side_file_.reset();
  }
  table_ = &table;
  file_number_ = rows_file;
  task_ = task;
}

void TableOutput::add_side_line(const RowOrigin& origin, const Remarks& remarks) {
  append_side_line(side_, origin, remarks);
  if (form_ == Form::numbered) side_line_numbers_.push_back(lines_);
}

void TableOutput::number_side_lines(std::uint64_t lines_before) {
  std::string numbered;
  std::size_t start = 0;
  for (const std::uint64_t line : side_line_numbers_) {
    const std::size_t end = side_.find('\n', start) + 1;
    append_integer(numbered, lines_before + line + 1);
    (numbered += '\t').append(side_, start, end - start);
    start = end;
  }
  side_ = std::move(numbered);
  side_line_numbers_.clear();
}

void TableOutput::flush(const Tally* tally) {
  turn_passed_.wait_until([this] { return table_->turn == task_ || requests_.stopping(); });
  requests_.throw_if_stopping();
  if (!side_line_numbers_.empty()) number_side_lines(table_->lines);
  // The script of an export loads a file for every table.
  if (!rows_file_ && (!rows_.empty() || form_ == Form::numbered))
    rows_file_ = destination_.open(file_number_);
  if (!side_file_ && !side_.empty()) side_file_ = destination_.open(file_number_ + 1);

  const std::uint64_t rows_offset = table_->tally.bytes;
  const std::uint64_t side_offset = table_->side_bytes;
  table_->tally.bytes += rows_.size();
  table_->side_bytes += side_.size();
  table_->lines += lines_;
  if (tally != nullptr) {
    table_->tally.add(*tally);
    ++table_->turn;
    turn_passed_.notify_all();
  }

  if (rows_file_) destination_.write(*rows_file_, rows_offset, rows_);
  if (side_file_) destination_.write(*side_file_, side_offset, side_);
  rows_.clear();
  side_.clear();
  lines_ = 0;
}

}  // namespace pgpvac::row_export
