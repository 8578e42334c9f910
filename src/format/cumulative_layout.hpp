// How each major lays out the files in pg_stat, in which a clean shutdown saves the cumulative
// statistics. The server's names beside the definitions are from pgstat.h and pgstat.c.
//
// A file is a format ID, perhaps some structs at fixed places, a list of entries, and the letter E.
// An entry is a letter, a key and a struct. Nothing in the file gives a length or a checksum, so it
// can only be read by knowing the size of every struct.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "format/version.hpp"

namespace pgpvac::cumulative {

inline constexpr char kEndLetter = 'E';  // PGSTAT_FILE_ENTRY_END

// Where PgStat_StatTabEntry has its members. Each of them takes eight bytes.
struct TableMembers {
  std::size_t live = 0;                       // live_tuples
  std::size_t dead = 0;                       // dead_tuples
  std::size_t modified = 0;                   // mod_since_analyze
  std::optional<std::size_t> inserted = {};   // ins_since_vacuum
  std::size_t last_vacuum = 0;                // last_vacuum_time
  std::size_t vacuum_count = 0;               // vacuum_count
  std::size_t last_analyze = 0;               // last_analyze_time
  std::size_t last_autoanalyze = 0;           // last_autoanalyze_time
  std::optional<std::size_t> vacuum_ms = {};  // total_vacuum_time
};

// What the counters in a struct are about.
enum class Subject { cluster, database, table, other };

struct Record {
  Subject subject = Subject::other;
  // It is zero for a struct at a fixed place, which follows the format ID or another such struct.
  char letter = 0;
  // PgStat_Kind, which follows the letter. It is zero where the letter alone tells the struct.
  std::uint32_t kind = 0;
  // What follows the kind: the rest of PgStat_HashKey, or a name. Without a kind there is no key,
  // and the struct begins with its subject's OID.
  std::size_t key_bytes = 0;
  std::size_t struct_bytes = 0;
  std::size_t structs = 1;  // the SLRU caches have one each
  // stat_reset_timestamp, if the server sets it when it starts these counters from nothing.
  std::optional<std::size_t> reset_time = {};

  std::size_t bytes() const { return struct_bytes * structs; }
};

struct Layout {
  std::uint32_t format_id = 0;  // PGSTAT_FILE_FORMAT_ID
  // Within the data directory, and without the ending .stat or .tmp.
  std::string_view main_file;
  std::span<const Record> main_records;
  // If there are any, each database has a file of its own with these, and so have the shared
  // catalogs. Otherwise the tables are in the main file.
  std::span<const Record> database_records;
  TableMembers table;
  // PGSTAT_KIND_CUSTOM_MIN, pgstat_kind.h. Only an extension knows the size of such an entry.
  std::optional<std::uint32_t> first_custom_kind = {};
};

// Null for a major whose files are not described here.
const Layout* layout_of(const Version& version);

}  // namespace pgpvac::cumulative
