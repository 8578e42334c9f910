// --deep: dead rows that pruning has already taken from a table. They may survive in the WAL, as
// page images or as the records that inserted them, and in the free space of the table's pages.
// docs/deep.md explains the rules.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/heap_scan.hpp"
#include "format/varlena.hpp"

namespace pgpvac::row_export::deep {

// A table to search.
struct Target {
  RelFileLocator heap;
  std::optional<RelFileLocator> toast;
  std::vector<ColumnLayout> columns;  // in the order of a tuple's values, dropped ones included
};

// Where a row was found. The WAL has checksums, so the first two are certain.
enum class Origin : std::uint8_t { page_image, wal_record, free_space };
// Why the row died. It is `unknown` if only its absence from the page shows that it did.
enum class Fate : std::uint8_t { deleted, updated, aborted, unknown };

// As the side file spells them.
std::string_view name_of(Origin origin);
std::string_view name_of(Fate fate);

struct FoundRow {
  Tid tid;  // its offset is zero for an updated row from free space, which does not tell it
  HeapTuple tuple;
  Origin origin = Origin::page_image;
  Fate fate = Fate::unknown;
  Xid deleter;  // valid if the row was deleted or updated
};

// Use it in one process only.
class Search {
 public:
  // Reads all of pg_wal once. What concerns the targets goes into a nameless file in
  // `scratch_folder`. `poll` is called often, here and in the other functions, and may throw.
  // Damage in the WAL or in a table is passed over, and `source.on_damage` is not called.
  Search(const catalog::Source& source, std::vector<Target> targets,
         const std::string& scratch_folder, std::function<void()> poll);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search();

  // Visits, block by block, each dead row of that target that has no line pointer any more. No row
  // comes twice. The tuple is valid during the call, which may use fetch().
  void for_each_row(std::size_t target, const std::function<void(const FoundRow&)>& visit);

  // A detoasted value of that target, for one that the TOAST table no longer has whole. It joins
  // pruned chunks with those that remain. Throws Damage.
  std::vector<std::byte> fetch(std::size_t target, const ToastPointer& pointer);

  // What was searched, and what was left out. Ask after the last target.
  std::vector<std::string> notes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pgpvac::row_export::deep
