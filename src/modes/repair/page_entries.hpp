// The index entries that lead to some pages of a table. They tell which line pointer is a row's
// when the page itself no longer does.
#pragma once

#include <map>
#include <set>

#include "modes/check/plan.hpp"

namespace pgpvac::repair {

struct EntryKey {
  std::size_t column = 0;        // of the table, from 1; zero if the entry tells nothing of its row
  std::vector<std::byte> bytes;  // they begin with that column's value
};

// For one page, by the line pointer that they lead to.
using PageEntries = std::map<OffsetNumber, std::vector<EntryKey>>;

// Reads each index once, and passes over its damaged pages.
std::map<BlockNumber, PageEntries> read_entries(const cluster::Cluster& cluster,
                                                const check::Table& table,
                                                const std::set<BlockNumber>& blocks);

enum class KeyMatch { differs, unknown, same };
// Compares the first key column of each entry with the tuple's value, byte for byte. That suffices,
// as all versions on one chain have the same bytes in every indexed column.
KeyMatch compare_keys(const check::Table& table, const std::vector<EntryKey>& keys,
                      const HeapTuple& tuple);

}  // namespace pgpvac::repair
