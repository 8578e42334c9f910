// One file of pg_stat, in memory. It is edited in place, and new entries go to its end, so all
// other bytes stay as the server wrote them.
#pragma once

#include <chrono>
#include <unordered_map>

#include "base/bytes.hpp"
#include "format/cumulative_layout.hpp"
#include "format/types.hpp"

namespace pgpvac::cumulative {

using Time = std::chrono::system_clock::time_point;

// TimestampTz: microseconds since the year 2000 began in UTC.
std::int64_t as_timestamp(Time time);

// The database is zero for the shared catalogs. The table is zero for a database's own entry.
struct Key {
  Oid database;
  Oid table;
};

class StatisticsFile {
 public:
  // `records` are one of the layout's two lists. `database` is the one whose own file this is, if
  // any. Throws Damage unless every byte is accounted for.
  StatisticsFile(const Layout& layout, std::span<const Record> records, Oid database,
                 std::vector<std::byte> bytes);
  // What a server would save that had started without statistics at that time, and done nothing.
  static StatisticsFile blank(const Layout& layout, std::span<const Record> records, Oid database,
                              Time now);

  // The struct of a database or a table, or no bytes if it has none. Valid until the next add().
  MutableBytes find(Key key);
  // Adds an entry whose counters are zero, for a key that has none.
  MutableBytes add(Key key, Time now);

  Bytes bytes() const { return bytes_; }

 private:
  const Record& record_for(Key key) const;
  void read_entries(const Layout& layout, std::size_t start);
  void note_entry(const Record& record, Bytes key_bytes, std::size_t struct_start);

  std::span<const Record> records_;
  Oid database_;
  std::vector<std::byte> bytes_;
  std::unordered_map<std::uint64_t, std::size_t> struct_starts_;  // by the two OIDs of a Key
};

}  // namespace pgpvac::cumulative
