#include "modes/export/deep/deep.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "format/wal_layout.hpp"
#include "modes/export/deep/block_search.hpp"
#include "modes/export/deep/pruned_values.hpp"
#include "storage/fork_size.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac::row_export::deep {
namespace {

// chunk_id, chunk_seq and chunk_data, which every TOAST table has.
constexpr std::array<ColumnLayout, 3> kChunkColumns{{{4, 4}, {4, 4}, {ColumnLayout::kVarlena, 4}}};

std::set<RelFileLocator> relations_of(std::span<const Target> targets) {
  std::set<RelFileLocator> relations;
  for (const Target& target : targets) {
    relations.insert(target.heap);
    if (target.toast) relations.insert(*target.toast);
  }
  return relations;
}

// The scan for the rows that have a line pointer reports what is wrong with the page.
CurrentPage read_current(storage::PageReader& file, BlockNumber block, Page& page) {
  try {
    const PageView view = file.fetch(block, page).page();
    if (!view.is_new()) verify_heap_page(view);
    return {block, view, !view.is_new()};
  } catch (const Damage&) {
    return {block, page.view()};
  } catch (const Error&) {
    page.bytes.fill(std::byte{0});
    return {block, page.view()};
  }
}

}  // namespace

std::string_view name_of(Origin origin) {
  constexpr std::array<std::string_view, 3> kNames{"page_image", "wal_record", "free_space"};
  return kNames.at(static_cast<std::size_t>(origin));
}

std::string_view name_of(Fate fate) {
  constexpr std::array<std::string_view, 4> kNames{"deleted", "updated", "aborted", "unknown"};
  return kNames.at(static_cast<std::size_t>(fate));
}

class Search::State {
 public:
  State(const catalog::Source& source, std::vector<Target> targets, std::string scratch_folder,
        std::function<void()> poll)
      : directory_(source.directory),
        targets_(std::move(targets)),
        scratch_folder_(std::move(scratch_folder)),
        poll_(std::move(poll)),
        wal_(directory_, relations_of(targets_), scratch_folder_, poll_),
        fates_(source.transactions, wal_) {
    if (!source.transactions.awaits_recovery()) next_xid_ = source.transactions.next_xid().xid();
  }

  void for_each_row(std::size_t number, const std::function<void(const FoundRow&)>& visit) {
    const Target& target = targets_.at(number);
    const BlockSearch search{wal_, fates_, target.heap, {target.columns, next_xid_}};
    Page holder;
    for_each_block(target.heap, [&](const CurrentPage& current) {
      search.for_each_absentee(current, [&](const Absentee& row) {
        if (!row.certainly_dead) {
          ++perhaps_live_;
          return;
        }
        carved_ += row.trace.origin == Origin::free_space ? 1 : 0;
        visit({{current.block, row.trace.offset},
               row.trace.put_into(holder),
               row.trace.origin,
               row.death.fate,
               row.death.deleter});
      });
    });
  }

  // Tables are exported one after the other, so one table's values are kept at a time.
  const PrunedValues& values_of(std::size_t number) {
    const std::optional<RelFileLocator> toast = targets_.at(number).toast;
    if (!toast) throw Damage(ProblemCode::toast_value, "the table has no TOAST table");
    if (values_owner_ == number) return *values_;
    values_owner_.reset();
    PrunedValues& values = values_.emplace(scratch_folder_);
    const BlockSearch search{wal_, fates_, *toast, {kChunkColumns, next_xid_}};
    for_each_block(*toast, [&](const CurrentPage& current) {
      search.for_each_absentee(current,
                               [&](const Absentee& chunk) { values.add_pruned(chunk.trace); });
    });
    for_each_block(*toast, [&](const CurrentPage& current) {
      Page holder;
      for (OffsetNumber offset = 1; current.sound && offset <= current.page.last_offset();
           ++offset) {
        const Bytes tuple = tuple_at(current.page, offset);
        if (is_possible_tuple(tuple))
          values.add_remaining(Trace{.tuple{tuple.begin(), tuple.end()}}.put_into(holder));
      }
    });
    values.finish();
    values_owner_ = number;
    return values;
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    const WalFiles& files = wal_.files();
    if (const std::optional<Lsn> oldest = wal_.oldest()) {
      notes.push_back(fmt::format(
          "--deep searched the pages' free space and {} of WAL, from {} on. To reach further back, "
          "copy older segments from the archive into the pg_wal of a copy, and run again there.",
          human_bytes(files.bytes), to_string(*oldest)));
    } else {
      notes.emplace_back("--deep found no WAL in pg_wal, and searched only the pages' free space.");
    }
    if (!files.left_out.empty()) {
      notes.push_back(
          fmt::format("--deep could not search all of the WAL. The first of {} places: {}.",
                      files.left_out.size(), files.left_out.front()));
    }
    if (carved_ != 0) {
      notes.push_back(fmt::format(
          "Rows from the pages' free space: {}. They fit their table's columns, but no checksum "
          "covers them. The side file marks them as free_space.",
          carved_));
    }
    if (perhaps_live_ != 0) {
      notes.push_back(fmt::format(
          "Rows that are in the WAL and not in their page, but were left out because they may be "
          "live: {}. Their page is damaged or lost, or waits for recovery.",
          perhaps_live_));
    }
    return notes;
  }

 private:
  // Every block of the file, and then those beyond its end that the WAL knows.
  void for_each_block(RelFileLocator relation,
                      const std::function<void(const CurrentPage&)>& visit) {
    const std::string path = directory_.fork_path(relation, Fork::main);
    storage::PageReader file(path, storage::measure_fork(path).end,
                             directory_.control().has_checksums());
    Page page;
    for (BlockNumber block; block < file.end(); ++block) {
      poll_();
      visit(read_current(file, block, page));
    }
    page.bytes.fill(std::byte{0});
    for (std::optional<BlockNumber> block = wal_.next_block(relation, file.end());
         block && *block != kNoBlock; block = wal_.next_block(relation, *block + 1)) {
      poll_();
      visit({*block, page.view()});
    }
  }

  const datadir::DataDirectory& directory_;
  std::vector<Target> targets_;
  std::string scratch_folder_;
  std::function<void()> poll_;
  WalIndex wal_;
  Fates fates_;
  std::optional<Xid> next_xid_;
  std::optional<std::size_t> values_owner_;
  std::optional<PrunedValues> values_;
  std::uint64_t carved_ = 0;
  std::uint64_t perhaps_live_ = 0;
};

Search::Search(const catalog::Source& source, std::vector<Target> targets,
               const std::string& scratch_folder, std::function<void()> poll)
    : state_(std::make_unique<State>(source, std::move(targets), scratch_folder, std::move(poll))) {
}

Search::~Search() = default;

void Search::for_each_row(std::size_t target, const std::function<void(const FoundRow&)>& visit) {
  state_->for_each_row(target, visit);
}

std::vector<std::byte> Search::fetch(std::size_t target, const ToastPointer& pointer) {
  return state_->values_of(target).fetch(pointer);
}

std::vector<std::string> Search::notes() const {
  return state_->notes();
}

}  // namespace pgpvac::row_export::deep
