#include "modes/export/table_scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace pgpvac::row_export {
namespace {

using PageState = storage::SurvivingPage::State;

bool is_dead(RowFate fate) {
  return fate != RowFate::live && fate != RowFate::prepared;
}

}  // namespace

void Means::report(const TableJob& job, const Damage& damage, std::string_view advice) const {
  problems.add(job.database, job.relation,
               {damage.code(),
                fmt::format("{}{}", request.is_salvage() ? "while salvaging: " : "", damage.what()),
                damage.offset(), damage.block()},
               false, 1, advice);
}

TableScan::TableScan(const Means& means, const TableJob& job, TableProgress& progress,
                     TableOutput& output, ChunkIndex* shared_chunks, DeepTarget deep)
    : means_(means),
      job_(job),
      progress_(progress),
      output_(output),
      chunks_(shared_chunks),
      deep_(deep),
      reader_(job.heap, job.layouts()),
      judge_(means.outcomes, job.heap, job.unreplayed),
      writer_(job.fields, means.request.is_salvage() ? is_exported : has_values, out_of_line()) {
  if (means.request.wanted == Rows::given_up) verdict_ = means.request.verdict_for(*job.ref.table);
  if (means.request.wanted != Rows::removable) return;
  mvcc::Transactions& transactions = means.cluster->transactions;
  const Xid oldest_xmin = transactions.oldest_xmin(
      {job.ref.table->locator.database, catalog::is_catalog(*job.ref.database, *job.ref.table)});
  // With no relfrozenxid to check, it also reads the pages that only a repair would open up.
  planner_ = std::make_unique<heap::PagePlanner>(
      heap::Rules{.cutoffs = {.oldest_xmin = oldest_xmin}}, transactions);
}

void TableScan::write_blocks(std::uint64_t task, BlockRange blocks) {
  output_.begin_task(job_.rows_file, progress_, task);
  for (BlockNumber block = blocks.first; block < blocks.end; ++block) {
    if (means_.runtime.requests.stopping()) throw workers::Stopped();
    take_page(block, reader_.read(block, blocks.end));
  }
  end_task();
}

void TableScan::write_pruned_rows(std::uint64_t task) {
  output_.begin_task(job_.rows_file, progress_, task);
  deep_.search->for_each_row(deep_.number, [&](const deep::FoundRow& row) {
    remarks_.add(Mark::deep, deep::name_of(row.origin));
    write_row({row.tid, row.tuple.header().xmin, row.deleter, deep::name_of(row.fate)}, row.tuple);
    ++tally_.recovered;
  });
  end_task();
}

void TableScan::end_task() {
  output_.end_task(std::exchange(tally_, {}));
  for (const auto& [column, entry] : std::exchange(raw_columns_, {})) {
    if (means_.raw_values.add(entry)) continue;
    means_.report(job_, {ProblemCode::salvaged_raw, "values are kept raw", entry.first.offset,
                         entry.first.block.value});
  }
}

void TableScan::take_page(BlockNumber block, const storage::SurvivingPage& read) {
  if (read.state == PageState::absent) return;  // the leader reports each gap as a whole
  if (read.state == PageState::zeros) return take_zeros(block);
  tally_.has_used_page = true;
  tally_.zero_pages_at_end = 0;
  if (verdict_) return take_given_up(block, read);
  const Unreplayed& wal = means_.outcomes.unreplayed();
  if (read.state == PageState::sound && wal.is_whole() && !wal.reaches(read.page.lsn()))
    ++tally_.pages_past_wal;
  if (means_.request.is_salvage() && read.state == PageState::sound) count_pruned(read.page);
  if (planner_ && take_removable(block, read)) return;
  if (read.damage) {
    report_damage({read.damage->code(),
                   fmt::format("{}; {} of its tuples could be read", read.damage->what(),
                               read.remains.kept == 0 ? "none" : std::to_string(read.remains.kept)),
                   read.damage->offset(), block.value});
    tally_.tuples_lost += read.remains.lost;
    if (read.state == PageState::damaged && read.remains.kept == 0) ++tally_.pages_lost;
  }
  take_by_fate(block, read);
}

// A page of zeros is normally one that was never used. Before recovery, the maps may be ahead of
// it.
void TableScan::take_zeros(BlockNumber block) {
  bool was_used = false;
  try {
    if (means_.cluster != nullptr && !verdict_ &&
        (job_.unreplayed == nullptr || !job_.unreplayed->contains(block))) {
      if (!maps_) maps_ = std::make_unique<storage::TableMaps>(job_.heap.path, job_.heap.checksums);
      was_used = maps_->is_marked(block) || (!planner_ && maps_->seems_used(block));
    }
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
  }
  if (!was_used) {
    ++tally_.zero_pages;
    ++tally_.zero_pages_at_end;
    return;
  }
  ++tally_.pages_lost;
  means_.report(job_,
                {ProblemCode::pages_lost,
                 "the page is all zero, but a map remembers rows there",
                 {},
                 block.value},
                "Its rows are not in the export. Only a backup has them.");
}

void TableScan::take_by_fate(BlockNumber block, const storage::SurvivingPage& read) {
  const bool wants_live = !means_.request.is_salvage();
  const bool is_plain_export = wants_live && read.state == PageState::sound;
  const std::string_view live = name_of(RowFate::live);
  read.for_each_tuple([&](OffsetNumber offset, const HeapTuple& tuple) {
    Judgement judgement = judge_.judge(read, {block, offset}, tuple);
    if (judgement.fate == RowFate::live && judgement.guess == nullptr && is_plain_export) {
      // This is the way of nearly every row.
      return write_row({{block, offset}, tuple.header().xmin, {}, live}, tuple);
    }
    if (judgement.fate == RowFate::prepared) ++tally_.prepared;
    if (!wants_live && judgement.may_be_dead) judgement.fate = fate_of_dead({block, offset}, tuple);
    if (wants_live ? judgement.fate == RowFate::live : is_dead(judgement.fate))
      write_judged(read, {block, offset}, tuple, judgement);
  });
}

// The vacuum leaves a page alone that its planner refuses. So where one follows, that page is only
// reported. Otherwise this returns false, and the page's dead rows are chosen by their fates.
bool TableScan::take_removable(BlockNumber block, const storage::SurvivingPage& read) {
  try {
    if (read.state == PageState::damaged && read.damage) throw Damage(*read.damage);
    const PageView page = reader_.as_stored().unverified();
    const heap::PagePlan& plan = planner_->plan(page);
    plan.removed.for_each([&](OffsetNumber offset) {
      const HeapTuple tuple(page, offset);
      const mvcc::Verdict& verdict = plan.group(offset).verdict;
      const RowFate fate = verdict.status == mvcc::TupleStatus::aborted
                               ? RowFate::aborted
                               : fate_of_dead({block, offset}, tuple);
      write_row({{block, offset}, tuple.header().xmin, verdict.updater, name_of(fate)}, tuple);
    });
    return true;
  } catch (const Damage& damage) {
    const bool skips = means_.request.precedes_changes;
    if (skips || !read.damage) report_damage(damage.in_block(block.value));
    return skips;
  }
}

// The repair reports the damage. It prunes the pages that it mends, so their dead rows go too.
void TableScan::take_given_up(BlockNumber block, const storage::SurvivingPage& read) {
  const std::optional<std::vector<Doomed>> doomed = verdict_(reader_.as_stored());
  if (!doomed) return;
  tally_.tuples_lost += read.remains.lost;
  read.for_each_tuple([&](OffsetNumber offset, const HeapTuple& tuple) {
    const auto cause = std::ranges::find_if(*doomed, [&](const Doomed& rows) {
      return rows.pointers.empty() || rows.pointers.contains(offset) ||
             read.remains.carved.contains(offset);
    });
    const Judgement judgement = judge_.judge(read, {block, offset}, tuple);
    if (cause != doomed->end()) remarks_.add(Mark::given_up, cause->reason);
    if (cause != doomed->end() || is_dead(judgement.fate))
      write_judged(read, {block, offset}, tuple, judgement);
  });
}

void TableScan::count_pruned(PageView page) {
  const OffsetNumber last = page.last_offset();
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    const LineState state = page.line_pointer(offset).state();
    if (state == LineState::normal) continue;
    ++(state == LineState::dead ? tally_.dead_pointers : tally_.other_pointers);
  }
}

void TableScan::report_damage(const Damage& damage) const {
  if (!means_.request.precedes_changes) {
    return means_.report(job_, damage,
                         "The .meta file marks the rows that come from such pages: look at their "
                         "values. Rows that could not be read are only in a backup.");
  }
  // The next read may succeed, and the vacuum would then remove rows that were not salvaged.
  if (damage.code() == ProblemCode::pages_lost) {
    throw Error(fmt::format("the dead rows cannot be salvaged: {}", damage.what()),
                job_.database + '.' + job_.relation,
                "Check the storage. With --dry-run, the salvage goes on past unreadable sectors.");
  }
  if (!verdict_) means_.report(job_, damage);
}

void TableScan::write_judged(const storage::SurvivingPage& read, Tid tid, const HeapTuple& tuple,
                             const Judgement& judgement) {
  if (judgement.guess != nullptr) remarks_.add(Mark::guessed, judgement.guess);
  if (read.state != PageState::sound) {
    if (const char* doubt = read.doubt(tid.offset)) remarks_.add(Mark::damaged, doubt);
  }
  write_row({tid, tuple.header().xmin, judgement.updater, name_of(judgement.fate)}, tuple);
}

void TableScan::write_row(const RowOrigin& origin, const HeapTuple& tuple) {
  // The leader leaves such a table out, unless its rows are about to be destroyed.
  if (job_.why_no_columns) {
    throw Error(
        fmt::format("the dead rows cannot be salvaged: {}", *job_.why_no_columns),
        job_.database + '.' + job_.relation,
        "Select this table alone and give its --columns, or leave it out of the selection.");
  }
  writer_.write(tuple, output_.rows(), remarks_);
  output_.end_row(origin, remarks_);
  ++tally_.rows;
  if (!remarks_.empty()) count_remarks(origin.tid);
  output_.spill_if_full();
}

void TableScan::count_remarks(Tid tid) {
  if (remarks_.has(Mark::guessed)) ++tally_.guessed;
  if (remarks_.has(Mark::damaged)) ++tally_.damaged;
  if (remarks_.has(Mark::guessed) || remarks_.has(Mark::damaged)) ++tally_.in_doubt;
  if (remarks_.has(Mark::given_up)) ++tally_.given_up;
  for (const RawValue& value : remarks_.raw_values) {
    RawValueLog::Entry& entry = raw_columns_[value.column];
    if (entry.count++ > 0) continue;
    entry.table = job_.rows_file;
    entry.column = value.column;
    entry.first = tid;
    entry.first_reason = value.reason;
  }
  remarks_.clear();
}

OutOfLine TableScan::out_of_line() {
  OutOfLine values{.reader = [this]() -> ToastReader& { return toast_reader(); },
                   .spill = [this] { output_.spill_if_full(); }};
  if (deep_.search != nullptr && job_.toast) {
    values.search = [this](const ToastPointer& pointer) {
      return deep_.search->fetch(deep_.number, pointer);
    };
  }
  return values;
}

ToastReader& TableScan::toast_reader() {
  if (toast_) return *toast_;
  if (!job_.toast) {
    throw bad_value(means_.cluster == nullptr ? "it is out of line, and there is no --toast-file"
                                              : "the table has no TOAST table");
  }
  // Of the workers that each read a small TOAST table for themselves, one reports its damage.
  const bool reports = chunks_ != nullptr || !progress_.has_reported_toast.exchange(true);
  if (chunks_ == nullptr) chunks_ = &own_chunks_.emplace(*job_.toast);
  chunks_->complete(means_.runtime.requests, [&](const Damage& damage) {
    if (!reports) return;
    report_damage({damage.code(), fmt::format("in its TOAST table: {}", damage.what()),
                   damage.offset(), damage.block()});
  });
  return toast_.emplace(*chunks_, job_.toast_oid);
}

}  // namespace pgpvac::row_export
