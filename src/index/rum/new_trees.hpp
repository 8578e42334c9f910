// Building the entry tree and the posting trees of a new index from items that come in order. They
// grow as GIN's do (gin/new_trees.hpp). The structs are part of a stored format, and start out as
// zero bytes.
#pragma once

#include "index/gin/new_trees.hpp"
#include "index/rum/entry_tuple.hpp"

namespace pgpvac::index::rum {

struct OpenTrees {
  std::uint64_t keys;
  ListEnd open_list;  // on the open leaf of the posting tree
  // A full inner page has 339 downlinks, so five levels hold more pages than a relation can have.
  gin::OpenPostingLevels posting_tree;
  gin::OpenEntryTree entry_tree;  // comes last, as its upper levels are hardly ever used
};

// Takes the items of one key after another.
class TreeBuilder {
 public:
  TreeBuilder(const Layout& layout, OpenTrees& trees, gin::PageOutput& output)
      : layout_(layout), trees_(trees), output_(output) {}

  // Throws Damage if the TIDs of a key must rise, and do not.
  void add_item(const ListItem& item, const ItemFormat& format);
  // The items since the last key belong to this one. They go into its tuple if they fit, and into a
  // posting tree otherwise. A key without items is dropped.
  void finish_key(const EntryTuple& key);
  // Finishes the entry tree, and writes the metapage.
  void finish_index();

 private:
  void add_entry(Bytes tuple);

  const Layout& layout_;
  OpenTrees& trees_;
  gin::PageOutput& output_;
};

}  // namespace pgpvac::index::rum
