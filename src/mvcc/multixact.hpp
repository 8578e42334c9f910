// Looks up the members of multixacts in pg_multixact.
#pragma once

#include <span>

#include "format/checkpoint.hpp"
#include "format/multixact.hpp"
#include "mvcc/slru.hpp"

namespace pgpvac::mvcc {

class MultiXactLog {
 public:
  // `root` is the data directory.
  MultiXactLog(const std::string& root, const Version& version, const Checkpoint& checkpoint);

  const MultiXactLayout& layout() const { return layout_; }

  // These three throw Damage if the files do not have the answer.
  //
  // The result is valid until the next call.
  std::span<const MultiXactMember> members(MultiXactId multi);
  // Where the multixact's members start.
  MultiXactOffset offset_of(MultiXactId multi);
  // The share, from 0 to 1, of all possible offsets that the multixacts from `oldest` on take up.
  double member_space_used(MultiXactId oldest);

 private:
  MultiXactLayout layout_;
  Slru offsets_;
  Slru members_;
  MultiXactId next_multi_;
  MultiXactOffset next_offset_;
  std::vector<MultiXactMember> found_;
};

}  // namespace pgpvac::mvcc
