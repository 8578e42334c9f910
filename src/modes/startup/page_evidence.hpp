// The highest LSNs, XIDs, multixacts and OIDs in the cluster's pages. It needs no catalog.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "datadir/data_directory.hpp"
#include "workers/runtime.hpp"

namespace pgpvac::startup {

// Puts the values of a 32-bit counter that wraps around into a plain order. Its origin must be less
// than 2^31 away from all of them. No value has the rank zero, which stands for "none".
struct Scale {
  std::uint32_t origin = 0;

  std::uint64_t rank(std::uint32_t value) const {
    return static_cast<std::uint64_t>((std::int64_t{1} << 32) +
                                      static_cast<std::int32_t>(value - origin));
  }
  std::uint32_t value(std::uint64_t rank) const {
    return origin + static_cast<std::uint32_t>(rank);
  }
};

// The highest value of each of the two pages that have the highest. One alone may be garbage.
struct Highest {
  std::array<std::uint64_t, 2> values;

  void note(std::uint64_t value) {
    if (value > values[1]) values[1] = value;
    if (values[1] > values[0]) std::swap(values[0], values[1]);
  }
};

// The highest of `values` that has a witness: another of them, or `floor`, at most `reach` below
// it. At least `floor`.
std::uint64_t highest_witnessed(std::vector<std::uint64_t> values, std::uint64_t floor,
                                std::uint64_t reach);

struct SegmentFacts {
  Highest lsn;
  Highest xid;                 // ranks
  Highest multi;               // ranks
  std::uint32_t first_column;  // the highest, read as an OID; or the OID in the header
  std::uint64_t right_checksums;
  std::uint64_t wrong_checksums;
  bool has_unset_checksum;
  std::uint64_t newest_lsn;  // whatever its page's checksum
  bool newest_has_checksum;
  // Of the transactions that come after the commit log's last entry, but on one of its pages.
  bool has_unlogged_commit;   // a hint says that one has committed
  bool has_unlogged_unknown;  // one has no hint
};

struct SegmentEvidence {
  std::string main_path;  // of its relation
  bool is_logged = true;
  SegmentFacts facts{};
};

struct PageQuestions {
  Scale xids;
  Scale multis;
  // The ranks after the commit log's last entry, and after the last that its files have room for.
  std::uint64_t log_end = 0;
  std::uint64_t log_files_end = 0;
  bool checksums = false;  // whether a page with a wrong one is no witness
};

// Of every fork of every relation. A request to stop is thrown as workers::Stopped.
std::vector<SegmentEvidence> read_page_evidence(const datadir::DataDirectory& directory,
                                                const PageQuestions& questions,
                                                const workers::Runtime& runtime);

// Whether the server has been keeping checksums. Pages keep theirs when checksums are turned off,
// and get wrong ones as they change. Damage to the newest pages looks just the same.
enum class Checksums { off, on, on_unless_just_turned_off };
Checksums judge_checksums(std::span<const SegmentEvidence> segments);

}  // namespace pgpvac::startup
