#include "format/cumulative_layout.hpp"

#include <array>

namespace pgpvac::cumulative {
namespace {

constexpr std::size_t kSlruCaches = 8;      // SLRU_NUM_ELEMENTS
constexpr std::size_t kSlotNameBytes = 64;  // NameData

// The cluster's counters. Most of these structs end with the time of their last reset.
constexpr Record of_cluster(std::size_t bytes, std::optional<std::size_t> reset_time,
                            std::size_t structs = 1) {
  return {.subject = Subject::cluster,
          .struct_bytes = bytes,
          .structs = structs,
          .reset_time = reset_time};
}
constexpr Record of_cluster(std::size_t bytes) {
  return of_cluster(bytes, bytes - 8);
}
constexpr Record kArchiverRecord = of_cluster(136);              // PgStat_ArchiverStats
constexpr Record kBgWriterRecord = of_cluster(32);               // PgStat_BgWriterStats
constexpr Record kSlruRecord = of_cluster(64, 56, kSlruCaches);  // PgStat_SLRUStats

// Up to 14, the statistics collector writes the files.

constexpr Record collected(Subject subject, char letter, std::size_t bytes,
                           std::optional<std::size_t> reset_time = {}) {
  return {.subject = subject, .letter = letter, .struct_bytes = bytes, .reset_time = reset_time};
}

constexpr std::array kMain9{
    of_cluster(96),  // PgStat_GlobalStats
    kArchiverRecord,
    collected(Subject::database, 'D', 184, 168),  // PgStat_StatDBEntry, without its pointers
};
constexpr std::array kDatabase9{
    collected(Subject::table, 'T', 168),  // PgStat_StatTabEntry
    collected(Subject::other, 'F', 32),   // PgStat_StatFuncEntry
};
constexpr TableMembers kTable9{64, 72, 80, std::nullopt, 104, 112, 136, 152};

constexpr std::array kMain12{of_cluster(96), kArchiverRecord,
                             collected(Subject::database, 'D', 200, 184)};

constexpr std::array kMain13{of_cluster(96), kArchiverRecord, kSlruRecord,
                             collected(Subject::database, 'D', 200, 184)};
constexpr std::array kDatabase13{collected(Subject::table, 'T', 176),
                                 collected(Subject::other, 'F', 32)};

constexpr std::array kMain14{
    of_cluster(96),
    kArchiverRecord,
    of_cluster(72),  // PgStat_WalStats
    kSlruRecord,
    collected(Subject::database, 'D', 256, 240),
    collected(Subject::other, 'R', 136),  // PgStat_StatReplSlotEntry
};
constexpr std::array kDatabase14{collected(Subject::table, 'T', 184),
                                 collected(Subject::other, 'F', 32)};

// From 15 on, the file is a copy of a hash table in shared memory.

constexpr char kHashedLetter = 'S';  // PGSTAT_FILE_ENTRY_HASH
constexpr char kNamedLetter = 'N';   // PGSTAT_FILE_ENTRY_NAME
constexpr char kFixedLetter = 'F';   // PGSTAT_FILE_ENTRY_FIXED

// The sizes that vary among the entries of that hash table.
struct HashedSizes {
  std::size_t key;           // dboid and objid of PgStat_HashKey
  std::size_t database;      // PgStat_StatDBEntry
  std::size_t table;         // PgStat_StatTabEntry
  std::size_t slot;          // PgStat_StatReplSlotEntry
  std::size_t subscription;  // PgStat_StatSubEntry
};

template <typename... Records>
constexpr auto with_hashed(HashedSizes sizes, Records... cluster_records) {
  return std::array{
      cluster_records...,
      Record{Subject::database, kHashedLetter, 1, sizes.key, sizes.database},  // ..._KIND_DATABASE
      Record{Subject::table, kHashedLetter, 2, sizes.key, sizes.table},        // ..._RELATION
      Record{Subject::other, kHashedLetter, 3, sizes.key, 24},                 // ..._FUNCTION
      Record{Subject::other, kNamedLetter, 4, kSlotNameBytes, sizes.slot},     // ..._REPLSLOT
      Record{Subject::other, kHashedLetter, 5, sizes.key, sizes.subscription}  // ..._SUBSCRIPTION
  };
}

// From 18 on, the cluster's counters are entries too.
constexpr Record as_entry(std::uint32_t kind, Record record) {
  record.letter = kFixedLetter;
  record.kind = kind;
  return record;
}

constexpr auto kMain15 = with_hashed(
    {.key = 8, .database = 240, .table = 168, .slot = 136, .subscription = 24}, kArchiverRecord,
    kBgWriterRecord, of_cluster(56, std::nullopt),  // PgStat_CheckpointerStats
    kSlruRecord,
    of_cluster(72));  // PgStat_WalStats

constexpr HashedSizes kSizes16{
    .key = 8, .database = 248, .table = 184, .slot = 72, .subscription = 24};
constexpr auto kMain16 =
    with_hashed(kSizes16, kArchiverRecord, kBgWriterRecord, of_cluster(56, std::nullopt),
                of_cluster(14344, 0),  // PgStat_IO
                kSlruRecord, of_cluster(72));
constexpr auto kMain17 = with_hashed(kSizes16, kArchiverRecord, kBgWriterRecord, of_cluster(72),
                                     of_cluster(16392, 0), kSlruRecord, of_cluster(72));

constexpr auto kMain18 =
    with_hashed({.key = 12, .database = 264, .table = 216, .slot = 72, .subscription = 80},
                as_entry(7, kArchiverRecord),        // PGSTAT_KIND_ARCHIVER
                as_entry(8, kBgWriterRecord),        // PGSTAT_KIND_BGWRITER
                as_entry(9, of_cluster(88)),         // PGSTAT_KIND_CHECKPOINTER
                as_entry(10, of_cluster(51848, 0)),  // PGSTAT_KIND_IO
                as_entry(11, kSlruRecord),           // PGSTAT_KIND_SLRU
                as_entry(12, of_cluster(40)));       // PGSTAT_KIND_WAL

constexpr std::string_view kCollectorFile = "pg_stat/global";
constexpr std::string_view kSingleFile = "pg_stat/pgstat";

struct MajorLayout {
  int major;
  Layout layout;
};

// Several layouts share a format ID, so the major chooses, and the ID only confirms.
constexpr auto kMajorLayouts = std::to_array<MajorLayout>({
    {9, {0x01A5BC9D, kCollectorFile, kMain9, kDatabase9, kTable9}},
    {10, {0x01A5BC9D, kCollectorFile, kMain9, kDatabase9, kTable9}},
    {11, {0x01A5BC9D, kCollectorFile, kMain9, kDatabase9, kTable9}},
    {12, {0x01A5BC9D, kCollectorFile, kMain12, kDatabase9, kTable9}},
    {13, {0x01A5BC9D, kCollectorFile, kMain13, kDatabase13, {64, 72, 80, 88, 112, 120, 144, 160}}},
    {14, {0x01A5BCA2, kCollectorFile, kMain14, kDatabase14, {64, 72, 80, 96, 120, 128, 152, 168}}},
    {15, {0x01A5BCA7, kSingleFile, kMain15, {}, {56, 64, 72, 80, 104, 112, 136, 152}}},
    {16, {0x01A5BCAC, kSingleFile, kMain16, {}, {72, 80, 88, 96, 120, 128, 152, 168}}},
    {17, {0x01A5BCAC, kSingleFile, kMain17, {}, {72, 80, 88, 96, 120, 128, 152, 168}}},
    {18, {0x01A5BCB7, kSingleFile, kMain18, {}, {72, 80, 88, 96, 120, 128, 152, 168, 184}, 24}},
});

}  // namespace

const Layout* layout_of(const Version& version) {
  for (const MajorLayout& row : kMajorLayouts) {
    if (row.major == version.major) return &row.layout;
  }
  return nullptr;
}

}  // namespace pgpvac::cumulative
