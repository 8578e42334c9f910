// Every fact that varies by PostgreSQL major. Other modules ask for the fact, never for the major.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace pgpvac {

struct Version {
  int major;                      // 9 stands for 9.6
  std::string_view name;          // as in PG_VERSION
  std::uint32_t control_version;  // PG_CONTROL_VERSION, pg_control.h
  std::uint32_t catalog_version;  // CATALOG_VERSION_NO, catversion.h
  std::uint16_t wal_page_magic;   // XLOG_PAGE_MAGIC, xlog_internal.h

  // Pages and tuples.
  constexpr bool may_shorten_line_pointer_array() const { return major >= 14; }

  // Indexes.
  constexpr bool btree_deleted_pages_hold_full_xid() const { return major >= 14; }
  // BTREE_VERSION, nbtree.h
  constexpr std::uint32_t newest_btree_version() const {
    return major >= 12 ? 4 : major >= 11 ? 3 : 2;
  }
  // Otherwise the offset number in a pivot's TID only says whether its block number is valid.
  constexpr bool btree_pivots_count_columns() const { return major >= 11; }
  constexpr bool deletes_gist_pages() const { return major >= 12; }
  // HASH_VERSION, hash.h. Version 2 has no WAL.
  constexpr std::uint32_t hash_version() const { return major >= 10 ? 4 : 2; }
  // Otherwise a scan comes back to a page for each match, and expects to find its last one again.
  constexpr bool hash_scans_read_whole_pages() const { return major >= 11; }

  // Files.
  constexpr const char* wal_folder() const { return major >= 10 ? "pg_wal" : "pg_xlog"; }
  constexpr const char* commit_log_folder() const { return major >= 10 ? "pg_xact" : "pg_clog"; }
  // Otherwise recovery.conf asks for a recovery, and holds its settings.
  constexpr bool has_signal_files() const { return major >= 12; }
  constexpr bool allows_group_access() const { return major >= 11; }
  constexpr bool initdb_sets_wal_segment_size() const { return major >= 11; }
  // Otherwise the keys of its shared memory start at 1000 times the port, plus one.
  constexpr bool keys_shared_memory_by_inode() const { return major >= 13; }
  // The server falls back to that one if it cannot read the last.
  constexpr bool control_has_prior_checkpoint() const { return major <= 10; }
  constexpr bool control_has_max_wal_senders() const { return major >= 12; }
  constexpr bool control_has_integer_times() const { return major <= 9; }
  constexpr bool control_has_float4_by_value() const { return major <= 12; }
  constexpr bool control_has_nonce() const { return major >= 10; }
  constexpr bool checkpoint_has_full_xid() const { return major >= 12; }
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
  constexpr bool two_phase_files_have_origin() const { return major >= 11; }
  constexpr bool two_phase_names_have_epoch() const { return major >= 17; }
  constexpr bool invalidates_slots() const { return major >= 13; }
  constexpr bool slots_store_invalidation_cause() const { return major >= 16; }

  // WAL.
  // BKPIMAGE_APPLY, xlogrecord.h. 9.6 applies every image.
  constexpr std::uint8_t image_apply_flag() const {
    return major >= 15 ? 0x02 : major >= 10 ? 0x04 : 0;
  }
  // Otherwise the replay of XLOG_FPI restores the first page, and passes over the others.
  constexpr bool restores_all_full_page_images() const { return major >= 12; }
  // Otherwise an invalidation must name each relation.
  constexpr bool invalidates_all_relations_at_once() const { return major >= 10; }
  constexpr bool log_truncations_name_oldest_xid() const { return major >= 10; }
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
  // Otherwise every table is a heap, and its relam is zero.
  constexpr bool has_table_access_methods() const { return major >= 12; }
  // Otherwise most catalogs, and tables WITH OIDS, keep each row's OID in the tuple's header.
  constexpr bool has_oid_columns() const { return major >= 12; }
  // Otherwise a sequence's parameters are in its own file.
  constexpr bool has_sequence_catalog() const { return major >= 10; }
  constexpr bool has_relallfrozen() const { return major >= 18; }
  // Whether reltuples is -1, rather than 0, until a table is first vacuumed or analysed.
  constexpr bool has_unknown_reltuples() const { return major >= 14; }

  // The swap of --full writes rows of pg_class and entries of its indexes in the form that they
  // have had since both of these came.
  constexpr bool can_be_rewritten() const {
    return has_oid_columns() && newest_btree_version() >= 4;
  }

  // Values, as the types' input functions read them.
  constexpr bool reads_octal_char() const { return major >= 15; }
  constexpr bool reads_64_bit_interval_hours() const { return major >= 15; }
  constexpr bool jsonpath_has_datetime() const { return major >= 13; }
  constexpr bool has_infinite_intervals() const { return major >= 17; }

  // SQL.
  // Otherwise, in early minor releases, REINDEX INDEX reads the broken index that it is to replace.
  constexpr bool reindexes_pg_class_by_index() const { return major >= 12; }
  constexpr bool has_procedures() const { return major >= 11; }
  constexpr bool has_identity_columns() const { return major >= 10; }
  constexpr bool vacuum_has_index_cleanup_option() const { return major >= 12; }

  // Settings.
  // Whether wal_level, max_wal_senders, max_replication_slots and hot_standby allow replication
  // unless they are set.
  constexpr bool replicates_by_default() const { return major >= 10; }
  // Otherwise there is wal_keep_segments.
  constexpr bool has_wal_keep_size() const { return major >= 13; }
  // Otherwise a bare number in min_wal_size or max_wal_size counts segments.
  constexpr bool counts_wal_sizes_in_megabytes() const { return major >= 10; }
  constexpr bool wants_wal_sizes_of_two_segments() const { return major != 10; }
  constexpr bool has_wal_consistency_checking() const { return major >= 10; }
  constexpr unsigned default_page_miss_cost() const { return major >= 14 ? 2 : 10; }
  constexpr bool limits_origins_apart() const { return major >= 18; }
  constexpr bool has_io_method() const { return major >= 18; }
  constexpr bool has_defer_cleanup_age() const { return major <= 15; }
};

// Oldest first.
std::span<const Version> supported_versions();
// Null for a major that is not supported.
const Version* find_version(int major);
// The same for the major that a text starts with, as "9.6.3" and "17beta1" do.
const Version* find_version(std::string_view text);
std::string_view major_name_in(std::string_view text);
bool is_newer_than_supported(std::string_view text);

}  // namespace pgpvac
