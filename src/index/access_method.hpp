// The registry of index access methods, which plays the part of the server's IndexAmRoutine.
//
// A method consists of its Traits, which are plain facts that callers plan with, a Verifier, which
// only reads, a Vacuumer, which removes entries, and a Rewriter, which builds the index anew. None
// of them opens a file: a method is given pages and hands back edited copies. Bytes that make no
// sense are thrown as Damage.
#pragma once

#include <string_view>

#include "format/handler.hpp"
#include "index/rewriter.hpp"
#include "index/vacuumer.hpp"
#include "index/verifier.hpp"

namespace pgpvac::index {

struct Traits {
  // The server finds the method's reusable pages through the free space map, so the pages in
  // PageState::reusable must be recorded there.
  bool uses_free_space_map = false;

  // A row has one entry, so Totals::remaining is the number that belongs in pg_class.reltuples.
  bool counts_rows = false;

  // When the server reuses an unlinked page, it writes no WAL record that cancels the standby
  // queries that may still be on the page. Whoever unlinks a page must write that record instead.
  bool reuses_pages_unannounced = false;

  // Vacuumer::restructure() has work to do even if no page is removable, such as updating the
  // statistics in the metapage.
  bool always_restructures = false;

  // A failed insertion can leave entries on a page that neither a scan nor the server's vacuum
  // reaches. Such entries are no damage, wherever they point. Verifier::verify_structure() reads
  // exactly the pages that can be reached, which lets a caller tell the two kinds apart.
  bool leaves_pages_unlinked = false;

  // Sweep::link_sum adds up to zero over all pages when the links between them agree, which spares
  // a walk of the tree. Any other total proves nothing: it is a reason to call verify_structure().
  bool sums_links = false;
  // The Rewriter packs the entries into as few pages as it can. --only-indexes takes these methods.
  bool repacks = false;
  // Every row has an entry, also if its key is NULL, unless the index is partial or invalid.
  bool indexes_every_row = false;
  // The Vacuumer has unlink_leaves().
  bool shares_unlinking = false;

  // Searches suffer until restructure() has dealt with the removable pages, none of which it
  // unlinks. If it leaves any in that state, the table keeps its dead pointers. They bring the
  // server's vacuum to the index.
  bool needs_restructuring = false;
  // The Vacuumer has remove_dead_pages(), and so cannot remove all entries without unlinking pages.
  bool removes_dead_pages = false;
};

struct AccessMethod {
  // The handler function, as in Handler. The library has neither folder nor ending: "bloom".
  std::string_view library;
  std::string_view symbol;

  Traits traits;
  const Verifier* verifier = nullptr;  // never null
  const Vacuumer* vacuumer = nullptr;  // null if the method holds no heap TIDs, as with BRIN
  const Rewriter* rewriter = nullptr;  // null if its table cannot be rewritten
  // Why one index of this method must be left alone, or nothing. Null if none must.
  std::string (*obstacle_in)(const IndexDescription& index) = nullptr;
};

// Whether `function` is that symbol of that library. pg_proc.probin may name the library alone, or
// with a folder such as $libdir before it and ".so" after it.
bool is_function(const Handler& function, std::string_view library, std::string_view symbol);

// The method that `handler` implements, or null if this code does not know it.
const AccessMethod* find_access_method(const Handler& handler);
// The same for one index, and also null if obstacle_in() has something to say about that.
const AccessMethod* find_access_method(const Handler& handler, const IndexDescription& index);
// Why this code cannot read the index although it knows its method, or nothing.
std::string obstacle_in(const Handler& handler, const IndexDescription& index);

}  // namespace pgpvac::index
