#include "base/problem.hpp"

#include <array>

namespace pgpvac {
namespace {

// Some codes share their name with a function, so the short names stay in this namespace.
namespace listed {

using enum ProblemCode;

constexpr std::string_view kRestoreOrDiscard =
    "Restore from a backup, or give the rows up with --repair --discard-damaged.";
constexpr std::string_view kReindex =
    "Rebuild the index with REINDEX. --check gives the command, which for a system catalog's index "
    "uses ignore_system_indexes.";

constexpr auto kKinds = std::to_array<ProblemKind>({
    {page_checksum, "page_checksum", "A page does not match its checksum.",
     "Restore from a backup, or give the page up with --repair --discard-damaged. Before that, the "
     "server's ignore_checksum_failure may let you read its rows from a copy."},
    {page_header, "page_header", "A page's header is impossible.", kRestoreOrDiscard},
    {line_pointer, "line_pointer",
     "A line pointer leads outside its page's tuple area, or into another tuple.",
     kRestoreOrDiscard},
    {tuple_header, "tuple_header", "A tuple's header is impossible.", kRestoreOrDiscard},
    {tuple_data, "tuple_data", "A tuple's values do not fit its length or its columns.",
     kRestoreOrDiscard},
    {hot_chain, "hot_chain", "A chain of row versions inside a page is broken or circular.",
     kRestoreOrDiscard},
    {xid_in_future, "xid_in_future", "A tuple names a transaction that has not started yet.",
     "If --check of the whole cluster reports counter_behind, --repair mends this without losing a "
     "row. Otherwise restore from a backup, or give the rows up with --repair --discard-damaged."},
    {xid_before_relfrozenxid, "xid_before_relfrozenxid",
     "A tuple is not frozen although it is older than the table's relfrozenxid.",
     kRepairLosesNothing},
    {xid_status_unknown, "xid_status_unknown",
     "The commit log does not cover a transaction that a tuple names.",
     "Restore the pg_xact segment from a backup. Otherwise --repair keeps every row that some hint "
     "bit settles, and --repair --discard-damaged gives up the rest."},
    {xid_status_lost, "xid_status_lost",
     "The commit log has lost a transaction, but hint bits say how it ended.",
     "Restore the pg_xact segment from a backup, or let --repair freeze the rows."},
    {hint_contradicts_log, "hint_contradicts_log",
     "A tuple's hint bits and the commit log disagree on how a transaction ended.",
     "Restore pg_xact or the table from a backup, whichever is wrong, or give the rows up with "
     "--repair --discard-damaged."},
    {commit_log_end, "commit_log_end",
     "The commit log lacks the page of the next transaction, so the server does not start.",
     "Restore the pg_xact segment from a backup. --repair of the whole cluster makes an empty one "
     "once no row depends on it."},
    {multixact_in_future, "multixact_in_future",
     "A tuple names a multixact that has not been made yet.", kRestoreOrDiscard},
    {multixact_before_relminmxid, "multixact_before_relminmxid",
     "A tuple names a multixact older than the table's relminmxid.", kRepairLosesNothing},
    {multixact_unreadable, "multixact_unreadable", "A multixact's members cannot be read.",
     "Restore pg_multixact from a backup, or give the rows up with --repair --discard-damaged."},
    {relation_horizon, "relation_horizon",
     "The oldest XID or multixact on record for a table or a database is impossible.",
     kRepairLosesNothing},
    {file_missing, "file_missing", "A relation has no file.",
     "Mount its tablespace, or restore the file from a backup. --check gives the command that does "
     "without it, which depends on the kind of relation."},
    {segment_size, "segment_size", "A relation's segment file is missing or has a wrong size.",
     "Restore the file from a backup; the server does not see the rows behind it. Or pad it with "
     "zeros and give its lost rows up, for which --check gives the commands."},
    {visibility_map, "visibility_map",
     "The visibility map is unreadable, or contradicts the table.", kRepairLosesNothing},
    {free_space_map, "free_space_map", "The free space map is unreadable.", kRepairLosesNothing},
    {index_page, "index_page", "An index page cannot be understood.", kReindex},
    {index_structure, "index_structure", "The links between an index's pages disagree.", kReindex},
    {index_entry_dangling, "index_entry_dangling",
     "An index entry leads to no row, and will lead to a wrong one once its place is reused.",
     "--repair removes the entries. If the table's file is out of date, restore it from a backup "
     "instead."},
    {index_method_unsupported, "index_method_unsupported",
     "An index has an unknown access method, so its table is frozen but has kept dead pointers.",
     "Run VACUUM on the table in the server to free them."},
    {toast_value, "toast_value", "A compressed or out-of-line value cannot be read.",
     "Restore from a backup, set the value anew with the UPDATE that --check gives, or give the "
     "rows up with --repair --discard-damaged."},
    {salvaged_raw, "salvaged_raw", "A salvaged value could not be turned into text, and is NULL.",
     "Its bytes are in the export's .meta file."},
    {catalog, "catalog",
     "A system catalog cannot be read or is not to be believed, so what it describes is left "
     "alone.",
     "Restore from a backup. --check shows how far the damage goes, and --export gets the rows out "
     "with what remains of the catalogs."},
    {state_file, "state_file", "A slot's, a prepared transaction's or a mapper's file is damaged.",
     "Restore the file from a backup. --check says whether --repair can do without it."},
    {table_locked, "table_locked", "A prepared transaction holds a lock that keeps VACUUM out.",
     "Finish it with COMMIT PREPARED or ROLLBACK PREPARED, and run again."},
    {pages_lost, "pages_lost",
     "Pages of a table are all zero or cut off, although an index or the visibility map says "
     "that they held rows.",
     "Restore the table's files from a backup, or give the rows up with --repair "
     "--discard-damaged."},
    {page_lsn, "page_lsn",
     "A page claims a change that the WAL does not have, so the server cannot write it.",
     "If pg_control or pg_wal is older than the data, put the right ones back. Otherwise --repair "
     "mends a table's page without losing a row, and REINDEX an index's."},
    {index_entry_missing, "index_entry_missing",
     "A repair has kept a row, but could not tell which index entries are the row's.",
     "Start the server and rebuild the table's indexes with REINDEX. --check does not find this "
     "again."},
    {rewrite_skipped, "rewrite_skipped",
     "--full has left a table as it is, although it is not damaged.",
     "Remove the cause and run again, or let the server rewrite it with VACUUM (FULL)."},
    {index_entry_count, "index_entry_count",
     "An index has fewer entries than its table has rows, or more. Only a rewrite counts them.",
     "Start the server, compare the two with amcheck, and rebuild the index with REINDEX."},
    {control_file, "control_file",
     "pg_control is missing or damaged, so the server does not start.",
     "--repair makes it anew from the WAL and the files."},
    {checkpoint_record, "checkpoint_record",
     "The WAL lacks the checkpoint that pg_control names, so the server does not start.",
     "Put the right pg_wal back if you have it. Otherwise --repair writes a new checkpoint."},
    {wal_missing, "wal_missing",
     "The server was not shut down cleanly, and WAL that its recovery needs is missing.",
     "Put the missing WAL back, from the archive or a standby. Otherwise --export gets the rows "
     "out, and --repair --discard-damaged makes the server start without it."},
    {folder_missing, "folder_missing", "A folder that the server needs is missing.",
     kRepairLosesNothing},
    {log_page_missing, "log_page_missing",
     "The current page of the multixact log is missing, so the server does not start or cannot use "
     "it.",
     "Restore the file from a backup. --repair of the whole cluster makes the page anew once no "
     "row "
     "depends on it."},
    {counter_behind, "counter_behind",
     "The data holds XIDs, multixacts, OIDs or LSNs that pg_control has not handed out yet.",
     "If pg_control is older than the data, put the right one back. Otherwise --repair raises its "
     "counters without losing a row."},
    {configuration, "configuration",
     "A configuration file is missing, or keeps the server from starting.",
     "Correct the file, or restore it from a backup."},
    {permissions, "permissions", "The server refuses a file's or a folder's permissions.",
     "Correct them with chmod and chown."},
    {rows_guessed, "rows_guessed",
     "An export could not tell whether some rows are live or dead, and has guessed.",
     "The export's .meta file lists them. Compare them with what you know of the data."},
    {columns_guessed, "columns_guessed",
     "An export could not read a table's name or columns from the catalogs, and has guessed them "
     "or left the table out.",
     "Export the table again with --columns."},
    {rows_pruned, "rows_pruned", "Dead rows had been pruned already, so a salvage lacks them.",
     "--deep searches the WAL and the pages' free space for them."},
    {row_not_indexed, "row_not_indexed",
     "A btree has no entry for a row, so queries that use the index do not find it.",
     "REINDEX the index once the server runs."},
});

}  // namespace listed

using listed::kKinds;

constexpr bool in_order_of_codes() {
  for (std::size_t i = 0; i < kKinds.size(); ++i) {
    if (static_cast<std::size_t>(kKinds[i].code) != i) return false;
  }
  return true;
}
static_assert(in_order_of_codes());

}  // namespace

std::span<const ProblemKind> problem_kinds() {
  return kKinds;
}

const ProblemKind& problem_kind(ProblemCode code) {
  return kKinds.at(static_cast<std::size_t>(code));
}

}  // namespace pgpvac
