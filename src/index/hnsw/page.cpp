#include "index/hnsw/page.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "index/index_tuple.hpp"
#include "index/page_builder.hpp"

namespace pgpvac::index::hnsw {
namespace {

constexpr std::uint16_t kLeastM = 2;      // HNSW_MIN_M
constexpr std::uint16_t kMostM = 100;     // HNSW_MAX_M
constexpr std::size_t kLengthHeader = 4;  // VARHDRSZ; pgvector expands a value before it stores it

Bytes tuple_of_type(PageView page, OffsetNumber offset, TupleType type, std::size_t least_length) {
  const Bytes tuple = page.item(offset, least_length);
  if (load<TupleType>(tuple.data()) == type) return tuple;
  throw Damage(ProblemCode::index_page,
               fmt::format("the tuple has the type {}, where {} is expected",
                           load<std::uint8_t>(tuple.data()), static_cast<int>(type)),
               offset);
}

}  // namespace

Meta read_meta(PageSource& pages) {
  Page page;
  pages.read(kMetaBlock, page);
  const auto meta = load<Meta>(page.data() + kPageHeaderSize);
  if (meta.magic != Meta::kMagic || meta.version != Meta::kVersion || meta.m < kLeastM ||
      meta.m > kMostM) {
    throw Damage(
        ProblemCode::index_page,
        fmt::format("this is no HNSW index in a known format: magic {:#x}, version {}, m {}",
                    meta.magic, meta.version, meta.m),
        {}, kMetaBlock.value);
  }
  return meta;
}

void make_metapage(const Meta& meta, Page& into) {
  into.initialise(sizeof(Special));
  store_special(into, Special{});
  store(into.data() + kPageHeaderSize, meta);
  into.set_lower(kPageHeaderSize + sizeof meta);
}

OffsetNumber count_tuples(BlockNumber block, PageView page) {
  if (page.is_new() && block > kFirstDataBlock) return 0;
  const auto special = load_special<Special>(page);
  if (special.page_id != Special::kPageId) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("no page of an HNSW index has id {:#x}", special.page_id));
  }
  if (block == kMetaBlock) return 0;
  // Tuples are edited where they lie, so an edit of one must not reach into another. pgvector never
  // removes a tuple, and one that it replaces keeps its rank, so each lies below the one before it.
  const OffsetNumber last = checked_last_offset(page);
  std::size_t upper = page.special();
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    const LinePointer pointer = page.line_pointer(offset);
    if (pointer.position() + std::size_t{pointer.length()} > upper) throw_overlapping_tuples();
    upper = pointer.position();
  }
  return last;
}

ElementTuple::ElementTuple(PageView page, OffsetNumber offset)
    : bytes_(tuple_of_type(page, offset, TupleType::element, kValueAt + kLengthHeader)) {
  for (std::size_t i = 0; i < kMostRows; ++i) {
    const Tid row = load_tid(bytes_.data() + kRowsAt + i * kTidSize);
    if (row.offset == 0) continue;
    if (row_count_ != i || is_deleted())
      throw Damage(ProblemCode::index_page, "the element has a heap TID that no scan finds",
                   offset);
    rows_[row_count_++] = row;
  }
  if (is_deleted()) return;
  // The header's two low bits are clear for a plain value, and the others are its length.
  const auto header = load<std::uint32_t>(bytes_.data() + kValueAt);
  const std::size_t length = header / 4;
  if (header % 4 != 0 || length < kLengthHeader || length > bytes_.size() - kValueAt)
    throw Damage(ProblemCode::index_page, "the element's vector does not fit its tuple", offset);
  value_ = bytes_.subspan(kValueAt + kLengthHeader, length - kLengthHeader);
}

void ElementTuple::set_rows(std::byte* tuple, std::span<const Tid> rows) {
  for (std::size_t i = 0; i < kMostRows; ++i)
    store_tid(tuple + kRowsAt + i * kTidSize, i < rows.size() ? rows[i] : kNoTid);
}

NeighborTuple::NeighborTuple(PageView page, OffsetNumber offset)
    : bytes_(tuple_of_type(page, offset, TupleType::neighbor, kLinksAt)) {
  if (size_for(count()) == bytes_.size()) return;
  throw Damage(ProblemCode::index_page,
               fmt::format("the tuple claims {} links in {} bytes", count(), bytes_.size()),
               offset);
}

std::optional<ElementTuple> element_at(PageView page, OffsetNumber offset) {
  if (load<TupleType>(page.item(offset, 1).data()) == TupleType::element)
    return ElementTuple(page, offset);
  [[maybe_unused]] const NeighborTuple checked(page, offset);
  return std::nullopt;
}

PageView LastPage::read(BlockNumber block) {
  if (block_ != block) {
    block_.reset();
    pages_.read(block, page_);
    block_ = block;
  }
  return page_.view();
}

}  // namespace pgpvac::index::hnsw
