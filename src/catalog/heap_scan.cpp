#include "catalog/heap_scan.hpp"

#include <fmt/core.h>

#include "mvcc/recent_transactions.hpp"
#include "storage/changing_reader.hpp"
#include "storage/fork_size.hpp"
#include "storage/page_reader.hpp"
#include "storage/table_maps.hpp"

namespace pgpvac::catalog {
namespace {

void report(const Source& source, RelFileLocator table, const Damage& damage) {
  if (source.transactions.is_unsettled()) return;
  const std::string path = source.directory.fork_path(table, Fork::main);
  const Damage placed(damage.code(), fmt::format("{}: {}", path, damage.what()), damage.offset(),
                      damage.block());
  if (!source.on_damage) throw Damage(placed);
  source.on_damage(placed);
}

mvcc::Verdict satisfies_vacuum(const Source& source, const HeapTuple& tuple, Undecided undecided) {
  try {
    return mvcc::satisfies_vacuum(tuple.header(), tuple.xvac(), {source.transactions.xid_limit()},
                                  source.transactions);
  } catch (const Damage& damage) {
    if (undecided == Undecided::damaged || damage.code() != ProblemCode::xid_status_unknown) throw;
    return {.hinted = tuple.header()};
  }
}

// A page of zeros is normally one that was never used. If the visibility map marks it, it was
// wiped, and skipping it would hide the tables that it described.
void require_never_used(const Source& source, const std::string& path, BlockNumber block) {
  if (source.transactions.awaits_recovery() ||
      !storage::TableMaps(path, source.directory.control().has_checksums()).is_marked(block))
    return;
  throw Damage(ProblemCode::pages_lost, "the page is all zero, but a map remembers rows there");
}

// The server writes pages in any order. If the page with a row's old version is on disk and the one
// with its new version is not, then the old version has to stand for the row.
bool lacks_next_version(const Source& source, RelFileLocator table, Tid tid, const HeapTuple& tuple,
                        const mvcc::Verdict& verdict) {
  const Tid next = tuple.ctid();
  if (verdict.status != mvcc::TupleStatus::dead || next.block == tid.block || next.offset == 0 ||
      !source.transactions.recent().is_recent(verdict.updater))
    return false;
  storage::ChangingReader reader(source.directory.fork_path(table, Fork::main),
                                 source.directory.control().has_checksums());
  Page page;
  return !reader.read(next.block, page) || next.offset > page.view().last_offset() ||
         page.view().line_pointer(next.offset).state() == LineState::unused;
}

// A page that cannot be read is passed over.
void scan_changing_pages(const Source& source, const std::string& path, BlockNumber end,
                         const std::function<void(BlockNumber, PageView)>& visit) {
  storage::ChangingReader reader(path, source.directory.control().has_checksums());
  Page page;
  for (BlockNumber block; block < end; ++block) {
    try {
      if (!reader.read(block, page) || page.view().is_new()) continue;
      verify_heap_page(page.view());
      visit(block, page.view());
    } catch (const Damage&) {
      continue;
    }
  }
}

}  // namespace

void scan_pages(const Source& source, RelFileLocator table,
                const std::function<void(BlockNumber, PageView)>& visit) {
  const std::string path = source.directory.fork_path(table, Fork::main);
  const storage::ForkSize size = storage::measure_fork(path);
  if (source.transactions.is_unsettled()) return scan_changing_pages(source, path, size.end, visit);
  if (!size.exists) report(source, table, {ProblemCode::file_missing, "the file is missing"});
  if (size.damage) report(source, table, *size.damage);

  storage::PageReader reader(path, size.end, source.directory.control().has_checksums());
  reader.for_each_page([&](const storage::PageOrDamage& read) {
    try {
      const PageView page = read.page();
      if (page.is_new()) return require_never_used(source, path, read.block());
      verify_heap_page(page);
      visit(read.block(), page);
    } catch (const Damage& damage) {
      report(source, table, damage.in_block(read.block().value));
    }
  });
}

void scan_tuples(const Source& source, RelFileLocator table, const TupleVisitor& visit,
                 Undecided undecided) {
  if (source.forgiving_scan) return source.forgiving_scan(table, visit, source.on_damage);
  const bool is_unsettled = source.transactions.is_unsettled();
  scan_pages(source, table, [&](BlockNumber block, PageView page) {
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      if (page.line_pointer(offset).state() != LineState::normal) continue;
      try {
        const HeapTuple tuple(page, offset);
        mvcc::Verdict verdict = satisfies_vacuum(source, tuple, undecided);
        if (is_unsettled && lacks_next_version(source, table, {block, offset}, tuple, verdict))
          verdict.status = mvcc::TupleStatus::live;
        visit({block, offset}, tuple, verdict);
      } catch (const Damage& damage) {
        if (is_unsettled) continue;
        // Without a handler, scan_pages() catches this, adds the file's name and throws it again.
        if (!source.on_damage) throw damage.at_offset(offset);
        report(source, table, damage.at_offset(offset).in_block(block.value));
      }
    }
  });
}

void scan_rows(const Source& source, RelFileLocator table,
               const std::function<void(const HeapTuple&)>& visit) {
  scan_tuples(source, table, [&](Tid, const HeapTuple& tuple, const mvcc::Verdict& verdict) {
    if (verdict.visible()) visit(tuple);
  });
}

}  // namespace pgpvac::catalog
