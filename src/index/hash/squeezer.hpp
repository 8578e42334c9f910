// Packs a bucket into as few pages as it needs, and frees its other overflow pages, like the
// server's _hash_squeezebucket(). Tuples move from the end of the chain, the source, to the first
// page that has room, the target. The server calls these the read page and the write page.
#pragma once

#include "index/edit_group.hpp"
#include "index/hash/layout.hpp"

namespace pgpvac::index::hash {

class Squeezer {
 public:
  Squeezer(const Context& context, PageStore& pages, std::span<PageState> states);

  // A bucket in an unfinished split is left alone. If this throws Damage, the records that it has
  // committed so far stay, and leave a sound bucket.
  void squeeze(std::uint32_t bucket_number);

  std::uint32_t freed_pages() const { return freed_pages_; }
  // How many tuples it removed because a finished split had copied them to another bucket.
  std::uint64_t dropped_tuples() const { return dropped_tuples_; }

 private:
  // `index`, `source` and `target` are positions in bucket_.chain, where 0 is the primary page.
  void finish_split_cleanup();
  void fill_from_last(std::size_t target);
  void free_page(std::size_t index, std::size_t target);

  Page& start_record(std::size_t target);
  void move_tuples(std::size_t source, Page& source_page, std::size_t target, Page& target_page);
  void release_in_bitmap(BlockNumber block);

  PageStore& pages_;
  std::span<PageState> states_;
  EditGroup group_;
  Meta meta_;
  Bucket bucket_;
  std::uint32_t freed_pages_ = 0;
  std::uint64_t dropped_tuples_ = 0;
};

}  // namespace pgpvac::index::hash
