// Every fact that varies by PostgreSQL major. Other modules ask for the fact, never for the major.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace pgpvac {

struct Version {
  int major;
  std::uint32_t control_version;  // PG_CONTROL_VERSION, pg_control.h
  std::uint32_t catalog_version;  // CATALOG_VERSION_NO, catversion.h
  std::uint16_t wal_page_magic;   // XLOG_PAGE_MAGIC, xlog_internal.h

  // Pages and tuples.
  constexpr bool may_shorten_line_pointer_array() const { return major >= 14; }
  constexpr bool btree_deleted_pages_hold_full_xid() const { return major >= 14; }

  // Files.
  constexpr bool control_has_char_signedness() const { return major >= 18; }
  constexpr bool checkpoint_has_wal_level() const { return major >= 17; }
  // sizeof(MultiXactOffset), c.h
  constexpr std::size_t multixact_offset_bytes() const { return major >= 19 ? 8 : 4; }
  // MAX_MAPPINGS, relmapper.c
  constexpr std::size_t max_relation_mappings() const { return major >= 16 ? 64 : 62; }
  // sizeof(RelMapFile)
  constexpr std::size_t relation_mapper_bytes() const { return major >= 16 ? 524 : 512; }
  // sizeof(xl_xact_stats_item), xact.h. Zero for a major whose two-phase files have none.
  constexpr std::size_t two_phase_statistics_bytes() const {
    return major >= 18 ? 16 : major >= 15 ? 12 : 0;
  }
  constexpr bool two_phase_names_have_epoch() const { return major >= 17; }
  constexpr bool slots_store_invalidation_cause() const { return major >= 16; }

  // WAL.
  // BKPIMAGE_APPLY, xlogrecord.h
  constexpr std::uint8_t image_apply_flag() const { return major >= 15 ? 0x02 : 0x04; }
  // BKPIMAGE_COMPRESS_PGLZ, and before 15 BKPIMAGE_IS_COMPRESSED
  constexpr std::uint8_t image_pglz_flag() const { return major >= 15 ? 0x04 : 0x02; }
  constexpr bool has_lz4_and_zstd_images() const { return major >= 15; }
  constexpr bool records_flag_catalog_relations() const { return major >= 16; }
  constexpr bool has_combined_prune_record() const { return major >= 17; }
  constexpr bool log_page_numbers_are_64_bit() const { return major >= 17; }
  // Otherwise logical decoding takes a transaction's invalidations from its commit record.
  constexpr bool logs_invalidations_for_decoding() const { return major >= 14; }
  // Whether a transaction's end has XLR_SPECIAL_REL_UPDATE if it drops files. Where the server does
  // not set it, pg_rewind fails on it.
  constexpr bool flags_transactions_that_drop_files() const { return major >= 14; }
  constexpr bool has_wal_summaries() const { return major >= 17; }

  // Catalogs. Their columns are listed in format/pg_catalog.hpp.
  constexpr bool has_relallfrozen() const { return major >= 18; }
  // Whether reltuples is -1, rather than 0, until a table is first vacuumed or analysed.
  constexpr bool has_unknown_reltuples() const { return major >= 14; }

  // Values, as the types' input functions read them.
  constexpr bool reads_octal_char() const { return major >= 15; }
  constexpr bool reads_64_bit_interval_hours() const { return major >= 15; }
  constexpr bool has_infinite_intervals() const { return major >= 17; }

  // Settings.
  constexpr unsigned default_page_miss_cost() const { return major >= 14 ? 2 : 10; }
  constexpr bool limits_origins_apart() const { return major >= 18; }
  constexpr bool has_io_method() const { return major >= 18; }
  constexpr bool has_defer_cleanup_age() const { return major <= 15; }
};

// Oldest first.
std::span<const Version> supported_versions();
// Null for a major that is not supported.
const Version* find_version(int major);

}  // namespace pgpvac
