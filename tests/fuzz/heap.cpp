// Heap pages, their maps and their values, as vacuum, check and salvage read them.
#include "support/samples/heap.hpp"

#include "base/byte_reader.hpp"
#include "base/text.hpp"
#include "format/maps.hpp"
#include "heap/rewrite.hpp"
#include "modes/check/heap_page.hpp"
#include "modes/check/maps.hpp"
#include "modes/export/long_value.hpp"
#include "modes/export/row.hpp"
#include "modes/export/types.hpp"
#include "modes/repair/page_mender.hpp"
#include "target.hpp"

namespace pgpvac::fuzz {
namespace {

using namespace infomask;
using heap::DeadPointers;
using Seeds = std::vector<Item>;

constexpr Oid kToastTable{16400};

cluster::Cluster cluster_of(const History& past) {
  return {past.directory, datadir::Configuration{}};
}

heap::Rules rules_of(const History& past) {
  return {{past.xid(prepared), past.xid(50), {1}},
          past.xid(200),
          {update_aborted},
          past.directory.version().may_shorten_line_pointer_array()};
}

// All but xmax and the masks, which freezing changes.
Item content_of(const HeapTuple& tuple) {
  Item bytes = pack(tuple.bytes());
  TupleHeader{}.write(bytes.data());
  return bytes;
}

void expect_same_rows(PageView before, PageView after, History& past) {
  const auto verdict_of = [&](const HeapTuple& tuple) {
    return mvcc::satisfies_vacuum(tuple.header(), tuple.xvac(), rules_of(past).cutoffs,
                                  past.transactions);
  };
  const auto has_tuple = [](PageView page, OffsetNumber offset) {
    return offset <= page.last_offset() && page.line_pointer(offset).state() == LineState::normal;
  };
  for (OffsetNumber offset = 1; offset <= before.last_offset(); ++offset) {
    if (!has_tuple(before, offset)) {
      ensure(!has_tuple(after, offset), "no tuple appears");
      continue;
    }
    const HeapTuple old(before, offset);
    const mvcc::Verdict verdict = verdict_of(old);
    if (!has_tuple(after, offset)) {
      ensure(verdict.removable() || verdict.status == mvcc::TupleStatus::recently_dead,
             "only the dead go");
      continue;
    }
    const HeapTuple kept(after, offset);
    const mvcc::Verdict now = verdict_of(kept);
    ensure(content_of(kept) == content_of(old), "a survivor keeps its bytes");
    ensure(now.status == verdict.status && now.updater == verdict.updater &&
               now.xmax_open == verdict.xmax_open,
           "a survivor keeps its fate and its locks");
  }
}

void expect_sound_rewrite(PageView page, const heap::PagePlan& plan, DeadPointers dead_pointers,
                          History& past) {
  Page result;
  heap::rewrite(page, plan, rules_of(past), dead_pointers, result);
  verify_page(result.view(), {}, false);
  expect_same_rows(page, result.view(), past);

  heap::PagePlanner planner(rules_of(past), past.transactions);
  const heap::PagePlan& next = planner.plan(result.view());
  ensure(next.survivors == plan.survivors && next.redirects == plan.redirects,
         "the chains of a rewritten page hold");
  ensure(next.dead_pointers ==
             (dead_pointers == DeadPointers::keep ? plan.dead_pointers : OffsetSet{}),
         "dead pointers stay until they may be freed");
  ensure(!heap::needs_rewrite(result.view(), next, dead_pointers), "nothing is left to do");
  ensure(next.unfrozen_now.xid == plan.unfrozen_when_written.xid &&
             next.unfrozen_now.multi == plan.unfrozen_when_written.multi,
         "a plan foretells the page's horizons");
}

check::Table table_of(const History& past) {
  static const catalog::Relation kRelation{.toast = kToastTable};
  return {.heap = {.relation = &kRelation}, .cutoffs = rules_of(past).cutoffs};
}

void vacuum_page(Input& input) {
  History& past = history(input.version());
  const Page page = input.page();
  const cluster::Cluster cluster = cluster_of(past);
  const check::Table table = table_of(past);
  check::HeapPageCheck examiner(cluster, table);
  const check::PageFindings found = examiner.check({page.view(), {}, true});

  heap::PagePlanner planner(rules_of(past), past.transactions);
  const heap::PagePlan* plan = nullptr;
  try {
    verify_page(page.view(), {}, true);
    if (page.view().is_new()) return;
    plan = &planner.plan(page.view());
  } catch (const Damage&) {
    ensure(!found.flaws.empty(), "a check reports every page that a vacuum refuses");
    throw;
  }
  ensure((found.visible | plan->survivors) == plan->survivors, "what a check sees, a vacuum keeps");
  for (const DeadPointers dead_pointers : {DeadPointers::keep, DeadPointers::free}) {
    must_accept([&] { expect_sound_rewrite(page.view(), *plan, dead_pointers, past); });
  }
  if (!found.flaws.empty()) throw Damage(found.flaws.front().damage);
}

void repair_page(Input& input) {
  History& past = history(input.version());
  Page page = input.page();
  const cluster::Cluster cluster = cluster_of(past);
  const check::Table table = table_of(past);
  const check::PageFindings before =
      check::HeapPageCheck(cluster, table).check({page.view(), {}, true});
  repair::PageEntries entries;
  for (const OffsetNumber root : std::array<OffsetNumber, 4>{1, 4, 9, 300}) entries[root] = {{}};
  repair::Mending mending;
  must_accept(
      [&] { mending = repair::PageMender(cluster, table, nullptr, {}).mend({}, page, entries); });
  ensure(!mending.after.undecided(), "a repair that may give rows up leaves no page undecided");
  if (!before.flaws.empty()) throw Damage(before.flaws.front().damage);
  ensure(!mending.edited, "a repair leaves a sound page alone");
}

Seeds heap_pages(const Version& version) {
  using namespace infomask2;
  const auto xid = [&](Step step) { return history(version).xid(step); };
  const auto shared = [&](Multi multi, std::uint16_t lock) {
    return heap_tuple({xid(long_ago), {multi}, 0, static_cast<std::uint16_t>(kXmaxIsMulti | lock)});
  };
  Item moved = heap_tuple({xid(long_ago), {}, 0, kMovedIn});
  put(moved, 8, xid(lately));
  const Page plain = heap_page(
      {heap_tuple({xid(long_ago)}), heap_tuple({xid(long_ago), xid(lately)}),
       heap_tuple({xid(aborted)}), heap_tuple({xid(prepared)}), bare_pointer(LineState::dead),
       heap_tuple({xid(lately), xid(recent)}), moved, bare_pointer(LineState::unused)});
  const Page chains = heap_page(
      {heap_tuple({xid(long_ago), xid(lately), kHotUpdated}, pack(1), 2),
       heap_tuple({xid(lately), xid(recent), kHotUpdated | kHeapOnly, kUpdated}, pack(2), 3),
       heap_tuple({xid(recent), {}, kHeapOnly, kUpdated}), bare_pointer(LineState::redirect, 5),
       heap_tuple({xid(long_ago), xid(aborted), kHotUpdated | kHeapOnly, kUpdated}, pack(3), 6),
       heap_tuple({xid(aborted), {}, kHeapOnly, kUpdated})});
  const Page multixacts =
      heap_page({shared(finished_lockers, kLockOnly | kKeyShareLock), shared(updated_lately, 0),
                 shared(update_aborted, 0), shared(open_locker, kLockOnly | kKeyShareLock),
                 shared(open_locker_and_recent_update, 0)});
  Page frozen = heap_page({heap_tuple(kFrozen), heap_tuple(kFrozen)});
  frozen.set_flags(page_flag::kAllVisible);
  return {spelled(plain), spelled(chains), spelled(multixacts), spelled(frozen)};
}

// The input is what four heap pages allow, then a map's page.
void read_maps(Input& input) {
  History& past = history(input.version());
  std::array<check::BlockNote, 4> notes{};
  for (check::BlockNote& note : notes) note = input.number<std::uint8_t>();
  Page page = input.page();
  const cluster::Cluster cluster = cluster_of(past);
  const check::Table table{
      .visibility = {.path = past.folder.path("map"), .end = {1}, .exists = true}};
  const auto is_mended = [&] {
    bool mended = false;
    past.folder.write("map", page.bytes);
    check::check_visibility_map(cluster, table, {.notes = notes, .end_is_certain = true},
                                {[](const Damage&) {},
                                 [&](BlockNumber block, const Page& better) {
                                   page = better;
                                   page.set_checksum(page_checksum(page.view(), block));
                                   mended = true;
                                 }});
    return mended;
  };

  std::array<std::uint8_t, free_space_map::kSlotsPerPage> slots{};
  free_space_map::decode(page.view(), slots);
  Page rebuilt;
  free_space_map::encode(slots, rebuilt);
  ensure(load<std::uint8_t>(rebuilt.data() + 28) == *std::ranges::max_element(slots),
         "the root of a free space tree is its largest slot");
  if (is_mended()) ensure(!is_mended(), "a mended map is sound");
}

Seeds map_pages(const Version& /*version*/) {
  Page page;
  visibility_map::encode(std::array<std::uint8_t, 4>{3, 1, 0, 3}, page);
  return {pack(0x03000103, spelled(page)), pack(0x01000003, spelled(page))};
}

struct Sample {
  Oid type;
  ColumnLayout layout;
  Item value;
};

constexpr ColumnLayout kVarlena{ColumnLayout::kVarlena, 4};
constexpr Oid kTextArray{1009};

// The columns of a row.
const std::vector<Sample> kSamples = {
    {{23}, {4, 4}, pack(7)},
    {{25}, kVarlena, pack('a', '\t')},
    {{17}, kVarlena, pack(1)},
    {{1700}, kVarlena, pack(std::array<std::uint16_t, 4>{0xA181, 1, 2345, 6700})},
    {{3802},
     kVarlena,
     pack(0x20000001, 0x80000001, 0x50000017, int{'k'}, 0x40000002, 0x90000008, 0x30000000, 8 << 2,
          0x18000)},
    {kTextArray, kVarlena, text_array("a b")},
    {{1186}, {16, 8}, pack(std::int64_t{1'000'000}, 3, -14)},
    {{19}, {64, 1}, padded(pack('n'), 64)},
};

void expand(Input& input) {
  const Item payload = input.rest();
  const Item plain = decompress(payload);
  ensure(plain.size() == (load<std::uint32_t>(payload.data()) & 0x3FFFFFFF),
         "a value expands to its stated size");
}

constexpr std::size_t kColumns = 8;  // the first samples

std::vector<ColumnLayout> sample_layouts() {
  std::vector<ColumnLayout> layouts;
  for (const Sample& sample : std::span(kSamples).first(kColumns)) layouts.push_back(sample.layout);
  return layouts;
}

// The input is the set of unreadable sectors, then a page.
void gather_tuples(Input& input) {
  const auto unreadable = input.number<storage::SectorSet>();
  const Page page = input.raw_page();
  Page mended;
  must_accept([&] {
    const storage::PageRemains remains =
        storage::gather_remains(page.view(), {}, unreadable, sample_layouts(), mended);
    verify_page(mended.view(), {}, false);
    verify_heap_page(mended.view());
    unsigned tuples = 0;
    for (OffsetNumber offset = 1; offset <= mended.view().last_offset(); ++offset) {
      if (mended.view().line_pointer(offset).state() != LineState::normal) continue;
      const ValueCursor cursor(HeapTuple(mended.view(), offset));
      ++tuples;
    }
    ensure(tuples == remains.kept, "each tuple that was kept can be read");
  });
}

Seeds pages_with_bad_sectors(const Version& version) {
  const Page rows = heap_page({heap_tuple({{2}, {}, 1, kXminFrozen}, pack(1), 1),
                               heap_tuple({{2}, {}, 2, kXminFrozen}, pack(2, '\5', 'b'), 2)});
  Seeds seeds{pack(storage::SectorSet{1}, spelled(rows))};
  for (const Item& page : heap_pages(version)) seeds.push_back(pack(storage::SectorSet{}, page));
  return seeds;
}

// The input is a compressed value, which comes in chunks of five bytes.
void expand_piecewise(Input& input) {
  const Item payload = input.rest();
  const auto size = ByteReader(payload, ProblemCode::toast_value).read<std::uint32_t>();
  const ToastPointer pointer{(size & kVarlenaSizeMask) + kVarlenaHeaderSize,
                             static_cast<std::uint32_t>(payload.size())};
  Bytes rest = payload;
  Item plain;
  row_export::expand_in_pieces(
      pointer,
      [&] {
        const Bytes chunk = rest.first(std::min<std::size_t>(rest.size(), 5));
        rest = rest.subspan(chunk.size());
        return chunk;
      },
      [&](Bytes piece, bool /*is_last*/) {
        plain.insert(plain.end(), piece.begin(), piece.end());
        return piece.size();
      });
  ensure(plain == (pointer.compressed() ? decompress(payload) : payload),
         "a value expands to the same bytes in pieces as at once");
}

Seeds compressed_values(const Version& /*version*/) {
  return {pglz_sample(), lz4_sample()};
}

// The input is a page of a table, then one of its TOAST table.
void export_rows(Input& input) {
  History& past = history(input.version());
  const Page page = input.page();
  past.folder.write("base/5/16400", input.page().bytes);
  const cluster::Cluster cluster = cluster_of(past);
  catalog::ToastIndex toast(
      cluster.lenient_source(),
      {.oid = kToastTable, .locator = {kDefaultTablespace, History::kDatabase, kToastTable}},
      catalog::Chunks::live);

  check::Table table = table_of(past);
  table.columns.emplace();
  const row_export::Types types(input.version());
  std::vector<row_export::Field> fields;
  for (const Sample& sample : std::span(kSamples).first(kColumns)) {
    table.columns->push_back({sample.layout});
    fields.push_back({{.layout = sample.layout}, types.decoder_for(sample.type)});
  }
  check::HeapPageCheck examiner(cluster, table, &toast);
  const check::PageFindings& found = examiner.check({page.view(), {}, true});

  // An export reads the same pages whatever the check has found.
  past.folder.write("base/5/16399", page.bytes);
  storage::ForkFinder finder;
  const storage::SurvivingFork heap = finder.find(past.folder.path("base/5/16399"), false);
  const storage::SurvivingFork chunks = finder.find(past.folder.path("base/5/16400"), false);
  const workers::Requests requests({});
  row_export::ChunkIndex index(chunks);
  index.complete(requests, [](const Damage&) {});
  row_export::ToastReader values(index, kToastTable);
  row_export::RowWriter writer(
      fields, row_export::has_values,
      {.reader = [&]() -> row_export::ToastReader& { return values; }, .spill = [] {}});
  storage::SurvivingReader reader(heap, sample_layouts());
  bool all_text = true;
  must_accept([&] {
    reader.read({}).for_each_tuple([&](OffsetNumber, const HeapTuple& tuple) {
      std::string line;
      row_export::Remarks remarks;
      writer.write(tuple, line, remarks);
      ensure(std::ranges::count(line, '\t') == kColumns - 1 && line.back() == '\n' &&
                 std::ranges::count_if(line, is_control) == kColumns,
             "a row is one line, with every field");
      all_text &= remarks.raw_values.empty();
    });
  });
  if (!found.flaws.empty()) throw Damage(found.flaws.front().damage);
  if (!all_text) throw row_export::bad_value("a value stays raw");
}

Seeds rows(const Version& /*version*/) {
  Item whole;
  for (const auto& [type, layout, value] : std::span(kSamples).first(kColumns)) {
    whole = pack(padded(whole, layout.alignment), layout.length < 0 ? varlena(value) : value);
  }
  const Item packed = pglz_sample();
  const ToastPointer pointer{28, static_cast<std::uint32_t>(packed.size()), {9}, kToastTable};
  const auto chunk = [](int number, Bytes data) {
    return frozen_row(3, pack(9, number, varlena(pack(data))));
  };
  const Page table =
      heap_page({frozen_row(kColumns, whole), frozen_row(2, pack(1, varlena(lz4_sample(), true))),
                 heap_tuple({{2}, {}, 3, kXminFrozen | kHasNulls | kHasExternal},
                            pack('\1', '\22', pointer, '\5', 'b'), 0, 0b110)});
  const Page toast =
      heap_page({chunk(0, Bytes(packed).first(4)), chunk(1, Bytes(packed).subspan(4))});
  return {pack(spelled(table), spelled(toast))};
}

}  // namespace

std::vector<Parser> parsers() {
  return {{"page", vacuum_page, heap_pages},
          {"repair", repair_page, heap_pages},
          {"map", read_maps, map_pages},
          {"row", export_rows, rows},
          {"remains", gather_tuples, pages_with_bad_sectors},
          {"compressed", expand, compressed_values},
          {"long", expand_piecewise, compressed_values}};
}

}  // namespace pgpvac::fuzz
