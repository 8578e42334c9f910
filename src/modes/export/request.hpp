// What an export or a salvage is asked to write, and what it has written.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "catalog/selection.hpp"
#include "format/offset_set.hpp"
#include "pgpvac/report.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac::row_export {

enum class Rows : std::uint8_t {
  live,       // --export
  removable,  // --salvage: exactly those that a vacuum would remove
  dead,       // --salvage where no vacuum could run, so that no horizon counts
  given_up,   // --salvage before a repair: those that it may discard or prune
};

// Rows of one page that a repair will discard.
struct Doomed {
  OffsetSet pointers;  // empty for the whole page
  std::string reason;
};
// Nothing for a page that the repair will leave alone.
using PageVerdict = std::function<std::optional<std::vector<Doomed>>(const storage::PageOrDamage&)>;

struct Request {
  Rows wanted = Rows::live;
  std::string folder;
  Selection selection;
  std::string columns;  // of --columns
  bool deep = false;
  bool sync = true;
  // The rows will be gone after this run. What cannot be read then ends it, and is not passed over.
  bool precedes_changes = false;
  // For Rows::given_up. Each worker calls it for the tables that it reads.
  std::function<PageVerdict(const catalog::Relation&)> verdict_for;

  bool is_salvage() const { return wanted != Rows::live; }
  std::string_view flag() const { return is_salvage() ? "--salvage" : "--export"; }
};

struct Result {
  std::vector<TableReport> tables;
  std::vector<std::string> notes;
  std::string folder;                // absolute
  std::vector<std::string> scripts;  // their names in that folder
};

}  // namespace pgpvac::row_export
