// The server's counterparts are heap_update() and CatalogIndexInsert(). A file number is the key of
// one of the indexes, so the update cannot be HOT, and all three get an entry.
//
// Pages go into the WAL as images. No tuple moves on its page, so a standby can restore them under
// the eyes of its readers.
#include "catalog_writer/class_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "catalog/rows.hpp"
#include "commit/fork_store.hpp"
#include "format/catalog_row.hpp"
#include "format/maps.hpp"
#include "format/transaction_records.hpp"
#include "index/btree/btree.hpp"
#include "index/btree/inserter.hpp"
#include "storage/fork_size.hpp"

namespace pgpvac::catalog_writer {
namespace {

using index::btree::KeyValue;

constexpr Oid kOidIndex{2662};   // ClassOidIndexId, pg_class_d.h
constexpr Oid kNameIndex{2663};  // ClassNameNspIndexId
constexpr Oid kFileIndex{3455};  // ClassTblspcRelfilenodeIndexId
constexpr std::array kClassIndexes{kOidIndex, kNameIndex, kFileIndex};

storage::PageReader open_fork(const catalog::Source& source, RelFileLocator relation,
                              Fork fork = Fork::main) {
  std::string path = source.directory.fork_path(relation, fork);
  const storage::ForkSize size = storage::measure_fork(path);
  if (size.damage) throw Damage(*size.damage);
  return {std::move(path), size.end, source.directory.control().has_checksums()};
}

// The columns of a new version that the indexes hold.
struct IndexedRow {
  Tid tid;
  Oid oid;
  std::string name;
  Oid schema;
  Oid tablespace;
  Oid file_number;

  std::vector<KeyValue> key_in(Oid index) const {
    if (index == kOidIndex) return {oid};
    if (index == kNameIndex) return {name, schema};
    return {tablespace, file_number};
  }
};

class ClassHeap {
 public:
  ClassHeap(const catalog::Source& source, RelFileLocator locator, Xid xid)
      : source_(source),
        version_(source.directory.version()),
        locator_(locator),
        xid_(xid),
        file_(open_fork(source, locator)),
        end_(file_.end()) {}

  IndexedRow update(const NewFiles& files) {
    const Tid old_tid = files.relation->row;
    Page& old_page = edit(old_tid.block);
    const HeapTuple old(old_page.view(), old_tid.offset);
    if (catalog::read_class_oid(old, version_) != files.relation->oid)
      throw Damage(ProblemCode::catalog, "a row of pg_class has moved since it was read");
    // A second successor would leave the relation with two rows.
    const Xid first_own = source_.directory.control().checkpoint().next_xid.xid();
    if (const TupleHeader header = old.header();
        !header.has(infomask::kXmaxIsMulti | infomask::kXmaxInvalid) &&
        !header.xmax.precedes(first_own))
      throw Damage(ProblemCode::catalog, "this run has already updated a row of pg_class");

    std::vector<std::byte> row(old.bytes().begin(), old.bytes().end());
    const MutableBytes values = MutableBytes(row).subspan(old.header_length());
    CatalogRowWriter<pg_catalog::kClass>(values, version_).set("relfilenode", files.file_number);
    catalog::write_statistics(values, files.statistics, version_);
    const Tid tid = insert(row, old_tid.block);
    mark_updated(old_page, old, tid);

    const CatalogRow<pg_catalog::kClass> columns(old, version_);
    return {tid,
            files.relation->oid,
            columns.name("relname"),
            columns.get<Oid>("relnamespace"),
            columns.get<Oid>("reltablespace"),
            files.file_number};
  }

  // The map's bits go first, so that no prefix of the WAL calls a changed page all-visible. The
  // pages go from last to first, so that no link leads to a version that is still missing.
  void commit(commit::Batcher& batcher) {
    clear_visibility(batcher);
    for (auto& [block, page] : edited_) {
      page.set_flags(page.view().flags() & ~page_flag::kAllVisible);
      batcher.commit({locator_}, full_page_images_record(xid_),
                     std::array{storage::PageEdit{block, &page}});
    }
  }

 private:
  Page& edit(BlockNumber block) {
    const auto [entry, is_new] = edited_.try_emplace(block);
    if (is_new && block < file_.end()) file_.read(block, entry->second);
    if (entry->second.view().is_new()) entry->second.initialise(0);
    verify_heap_page(entry->second.view());
    return entry->second;
  }

  // On the old version's page if that has room, or else at the end of the table.
  BlockNumber block_with_room(std::size_t length, BlockNumber preferred) {
    for (const BlockNumber block : {preferred, BlockNumber{end_.value - 1}}) {
      const bool was_edited = edited_.contains(block);
      const PageView page = edit(block).view();
      if (page.lower() + sizeof(LinePointer) + length <= page.upper() &&
          page.last_offset() < kMaxHeapOffset)
        return block;
      if (!was_edited) edited_.erase(block);
    }
    return std::exchange(end_, end_ + 1);
  }

  Tid insert(Bytes row, BlockNumber preferred) {
    using namespace infomask;
    const std::size_t length = align_up(row.size(), kMaxAlign);
    const BlockNumber block = block_with_room(length, preferred);
    Page& page = edit(block);
    const Tid tid{block, static_cast<OffsetNumber>(page.view().last_offset() + 1)};
    const std::size_t position = page.view().upper() - length;
    page.set_line_pointer(tid.offset, LinePointer::make(LineState::normal, position, row.size()));
    page.set_lower(page.view().lower() + sizeof(LinePointer));
    page.set_upper(position);

    std::byte* const tuple = page.data() + position;
    std::fill(std::ranges::copy(row, tuple).out, tuple + length, std::byte{0});
    TupleHeader header = TupleHeader::read(tuple);
    header.xmax = {};
    header.mask2 &= infomask2::kColumnCount;
    header.mask =
        (header.mask & (kHasNulls | kHasVarWidth | kHasExternal)) | kUpdated | kXmaxInvalid;
    header.write(tuple);
    store(tuple + tuple_field::kXmin, xid_);
    set_command_and_link(tuple, tid);
    return tid;
  }

  void mark_updated(Page& page, const HeapTuple& old, Tid successor) const {
    using namespace infomask;
    std::byte* const tuple = page.data() + (old.bytes().data() - page.data());
    TupleHeader header = old.header().without_xmax();
    header.xmax = xid_;
    header.mask &= ~(kXmaxInvalid | kComboCid);
    header.write(tuple);
    set_command_and_link(tuple, successor);
    if (!page.view().prune_xid().valid()) page.set_prune_xid(xid_);
  }

  static void set_command_and_link(std::byte* tuple, Tid link) {
    store(tuple + tuple_field::kCommand, std::uint32_t{0});
    store_tid(tuple + tuple_field::kCtid, link);
  }

  // The server takes a map page that is damaged or missing for one without bits. A standby's copy
  // may still have them, so the map page of a flagged heap page is logged even if it stays the
  // same.
  void clear_visibility(commit::Batcher& batcher) const {
    using namespace visibility_map;
    storage::PageReader map = open_fork(source_, locator_, Fork::visibility_map);
    std::map<BlockNumber, Page> cleared;
    for (const auto& [block, heap_page] : edited_) {
      const BlockNumber number{block.value / kBlocksPerPage};
      const std::uint32_t index = block.value % kBlocksPerPage;
      Page page;
      if (number >= map.end() || map.try_read(number, page) || page.view().is_new())
        page.initialise(0);
      if (bits_at(page.view(), index) != 0 ||
          (heap_page.view().flags() & page_flag::kAllVisible) != 0)
        clear_bits(cleared.try_emplace(number, page).first->second, index);
    }
    for (auto& [number, page] : cleared) {
      batcher.commit({locator_, Fork::visibility_map}, full_page_images_record(xid_),
                     std::array{storage::PageEdit{number, &page}});
    }
  }

  const catalog::Source& source_;
  const Version& version_;
  RelFileLocator locator_;
  Xid xid_;
  storage::PageReader file_;
  BlockNumber end_;
  std::map<BlockNumber, Page, std::greater<>> edited_;  // from last to first
};

void require_sound_index(const catalog::Source& source, const catalog::Relation& relation) {
  storage::PageReader pages = open_fork(source, relation.locator);
  const index::Context context{&source.directory.version(), pages.end()};
  const index::Verifier& verifier = *index::btree::method().verifier;
  verifier.verify_identity(context, pages);
  verifier.verify_structure(context, pages, [](const Damage& damage) { throw Damage(damage); });
  std::vector<index::Entry> entries;
  pages.for_each_page([&](const storage::PageOrDamage& read) {
    entries.clear();
    verifier.list_entries(context, read.block(), read.page(), entries);
  });
}

}  // namespace

void require_updatable_classes(const catalog::Source& source, const catalog::Database& database) {
  if (!std::ranges::equal(database.at(catalog::kPgClass).indexes, kClassIndexes))
    throw Damage(ProblemCode::rewrite_skipped, "pg_class has other indexes than its own three");
  for (const Oid oid : kClassIndexes) {
    const catalog::Relation& index = database.at(oid);
    try {
      catalog::require_own_file(database, index);
      require_sound_index(source, index);
    } catch (const Damage& damage) {
      throw Damage(ProblemCode::rewrite_skipped,
                   fmt::format("pg_class cannot be updated, as its index {} is damaged: {}",
                               index.name, damage.what()));
    }
  }
}

void update_class_rows(const catalog::Source& source, commit::Batcher& batcher,
                       const workers::Requests& requests, const catalog::Database& database,
                       Xid xid, std::span<const NewFiles> updates) {
  const RelFileLocator classes = database.at(catalog::kPgClass).locator;
  ClassHeap heap(source, classes, xid);
  std::vector<IndexedRow> rows;
  for (const NewFiles& files : updates) {
    rows.push_back(heap.update(files));
    if (source.directory.control().wal_level() != WalLevel::logical) continue;
    batcher.log(new_cid_record(xid, classes, files.relation->row, RowChange::deleted));
    batcher.log(new_cid_record(xid, classes, rows.back().tid, RowChange::inserted));
  }
  heap.commit(batcher);

  const workers::Pacer pacer(requests);
  for (const Oid oid : kClassIndexes) {
    const RelFileLocator locator = database.at(oid).locator;
    storage::PageReader file = open_fork(source, locator);
    commit::ForkStore pages(file, batcher, {locator}, pacer);
    index::btree::Inserter inserter(pages, file.end());
    for (const IndexedRow& row : rows) inserter.insert(row.key_in(oid), row.tid);
    inserter.flush();
  }
}

}  // namespace pgpvac::catalog_writer
