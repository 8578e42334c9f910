// Telling from its first rows what a file is, where no catalog does.
#pragma once

#include "format/catalog_definition.hpp"
#include "format/version.hpp"
#include "storage/surviving_fork.hpp"

namespace pgpvac::row_export {

struct FileShape {
  bool has_rows = false;
  bool is_index = false;      // or a sequence: its pages are sound, and have special space
  std::size_t columns = 0;    // the most that one of the rows has
  bool holds_chunks = false;  // as a TOAST table does
  bool has_names = false;     // each row starts with an OID and a name, as in most catalogs

  bool could_be(const CatalogDefinition& catalog, const Version& version) const;
};

FileShape shape_of(const storage::SurvivingFork& fork);

}  // namespace pgpvac::row_export
