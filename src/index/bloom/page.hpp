// The pages of a bloom index. The server's names beside the definitions are from bloom.h.
//
// Block 0 is the metapage. Every other page is an array of tuples, without line pointers or links.
// A tuple is a heap TID and a signature, and all tuples of an index have the same size.
#pragma once

#include "index/context.hpp"

namespace pgpvac::index::bloom {

inline constexpr BlockNumber kMetaBlock{0};  // BLOOM_METAPAGE_BLKNO

// BloomPageOpaqueData
struct Special {
  static constexpr std::uint16_t kMeta = 1;         // BLOOM_META
  static constexpr std::uint16_t kDeleted = 2;      // BLOOM_DELETED
  static constexpr std::uint16_t kPageId = 0xFF83;  // BLOOM_PAGE_ID

  std::uint16_t tuples = 0;  // maxoff
  std::uint16_t flags = 0;
  std::uint16_t unused = 0;
  std::uint16_t page_id = kPageId;  // bloom_page_id
};

// BloomMetaPageData. It has no version: the format has never changed.
struct Meta {
  static constexpr std::uint32_t kMagic = 0xDBAC0DED;      // BLOOM_MAGICK_NUMBER
  static constexpr std::uint32_t kLongestSignature = 256;  // MAX_BLOOM_LENGTH, in words

  std::uint32_t magic = kMagic;                    // magickNumber
  std::uint16_t first_not_full = 0;                // nStart
  std::uint16_t end_of_not_full = 0;               // nEnd
  std::uint32_t options_header = 0;                // opts.vl_len_
  std::uint32_t signature_words = 0;               // opts.bloomLength
  std::array<std::uint32_t, 32> bits_by_column{};  // opts.bitSize
  // An insertion tries these pages in turn, and then asks the free space map for an empty one.
  std::array<BlockNumber, 2004> not_full{};  // notFullPage

  std::size_t tuple_size() const { return kTidSize + signature_words * sizeof(std::uint16_t); }
};
static_assert(offsetof(Meta, not_full) == 144 && sizeof(Meta) == 8160);

// Throws Damage unless block 0 is the metapage of a bloom index. `page` receives that block.
Meta read_meta(PageSource& pages, Page& page);

// The tuples of any page. The metapage, a new page and a deleted one have none.
class Tuples {
 public:
  // The shortest signature has one word.
  static constexpr std::size_t kMost = kPageSize / (kTidSize + sizeof(std::uint16_t));

  // Throws Damage unless the page may lie in that block of a bloom index.
  Tuples(BlockNumber block, PageView page);

  // Whether an insertion may take the page from the free space map.
  bool is_free() const { return is_free_; }
  std::size_t count() const { return count_; }
  // The page's own account of it, which needs no metapage. It is zero if there are no tuples.
  std::size_t tuple_size() const { return size_; }
  Tid tid(std::size_t index) const { return load_tid(at(index)); }

  // Fills `into` with a page of these tuples, each under the TID that has its place in `tids`. One
  // whose TID has the offset zero is left out. A page without tuples comes out as deleted.
  void copy(std::span<const Tid> tids, Page& into) const;

 private:
  const std::byte* at(std::size_t index) const {
    return page_.data() + kPageHeaderSize + index * size_;
  }

  PageView page_;
  bool is_free_ = true;
  std::size_t count_ = 0;
  std::size_t size_ = 0;
};

}  // namespace pgpvac::index::bloom
