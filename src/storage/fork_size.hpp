// How long one fork of a relation is, across its segment files.
#pragma once

#include <optional>
#include <string>

#include "base/problem.hpp"
#include "format/types.hpp"

namespace pgpvac::storage {

class FileListing;

struct ForkSize {
  bool exists = false;
  BlockNumber end;               // as the server would count
  std::optional<Damage> damage;  // a segment is missing, short or too long
};
// Counts as mdnblocks() does. With a listing, it does not ask for files that are not in that.
ForkSize measure_fork(const std::string& fork_path, const FileListing* listing = nullptr);

}  // namespace pgpvac::storage
