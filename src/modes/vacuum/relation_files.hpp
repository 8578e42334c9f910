// The sizes of relations' files, and whether this user may change them.
#pragma once

#include <exception>
#include <optional>
#include <span>

#include "catalog/catalog.hpp"

namespace pgpvac::vacuum {

// As before the run.
struct RelationFiles {
  const catalog::Relation* relation = nullptr;
  std::string path;
  BlockNumber end;
  // Nothing for a map that does not exist.
  std::optional<BlockNumber> free_space_map_end;
  std::optional<BlockNumber> visibility_map_end;
  // The Error for the first of its files, or their folder, that can be read but not written.
  std::exception_ptr write_error;

  // Of both maps, once they cover the whole relation. An index has no visibility map.
  std::uint64_t map_pages() const;
};

struct Measured {
  RelationFiles files;
  // Damage for a file that is missing or of the wrong size; an Error for one that cannot be read.
  std::exception_ptr failure;
};

// In the order given. Thousands of relations are shared among threads, which end before it returns.
std::vector<Measured> measure_relations(const datadir::DataDirectory& directory,
                                        std::span<const catalog::Relation* const> relations,
                                        unsigned most_threads);

}  // namespace pgpvac::vacuum
