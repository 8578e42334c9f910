#include "report/json.hpp"

#include <array>

#include "report/json_writer.hpp"

namespace pgpvac::report {
namespace {

constexpr int kSchema = 1;
constexpr std::array kOutcomeNames = {"done", "partial", "stopped", "refused", "failed"};
constexpr std::array kModeNames = {"vacuum", "check", "repair", "undo"};

}  // namespace

void write_members(JsonWriter& json, const PhaseTimes& seconds) {
  json.member("scan", seconds.scan);
  json.member("indexes", seconds.indexes);
  json.member("heap", seconds.heap);
  json.member("maps", seconds.maps);
}

void write_members(JsonWriter& json, const Slice& slice) {
  json.member("pages", slice.pages);
  json.member("pages_with_dead", slice.pages_with_dead);
  json.member("pages_unfrozen", slice.pages_unfrozen);
}

void write_members(JsonWriter& json, const IndexReport& index) {
  json.member("name", index.name);
  json.member("oid", index.oid);
  json.member("method", index.method);
  json.member("cleaned", index.cleaned);
  json.member("pages", index.pages);
  json.member("pages_written", index.pages_written);
  json.member("pages_deleted", index.pages_deleted);
  json.member("entries_removed", index.entries_removed);
  json.member("entries_remaining", index.entries_remaining);
}

void write_members(JsonWriter& json, const TableReport& table) {
  json.member("database", table.database);
  json.member("schema", table.schema);
  json.member("name", table.name);
  json.member("oid", table.oid);
  json.member("finished", table.finished);
  json.member("aggressive", table.aggressive);
  json.member("failsafe", table.failsafe);
  json.member("pages", table.pages);
  json.member("pages_scanned", table.pages_scanned);
  json.member("pages_eager_scanned", table.pages_eager_scanned);
  json.member("pages_written", table.pages_written);
  json.member("map_pages_written", table.map_pages_written);
  json.member("pages_truncated", table.pages_truncated);
  json.member("pages_all_visible", table.pages_all_visible);
  json.member("pages_all_frozen", table.pages_all_frozen);
  json.member("tuples_removed", table.tuples_removed);
  json.member("tuples_frozen", table.tuples_frozen);
  json.member("tuples_live", table.tuples_live);
  json.member("tuples_not_removable", table.tuples_not_removable);
  json.member("tuples_salvaged", table.tuples_salvaged);
  json.member("dead_pointers_kept", table.dead_pointers_kept);
  json.member("bytes_freed", table.bytes_freed);
  json.member("index_passes", table.index_passes);
  json.member("tree_bytes", table.tree_bytes);
  json.member("xid_age_before", table.xid_age_before);
  json.member("xid_age_after", table.xid_age_after);
  json.member("mxid_age_before", table.mxid_age_before);
  json.member("mxid_age_after", table.mxid_age_after);
  json.member("seconds", table.seconds);
  json.member("slices", table.slices);
  json.member("indexes", table.indexes);
}

void write_members(JsonWriter& json, const Blocker& blocker) {
  json.member("kind", blocker.kind);
  json.member("name", blocker.name);
  json.member("database", blocker.database);
  json.member("xid_age", blocker.xid_age);
  json.member("hint", blocker.hint);
}

void write_members(JsonWriter& json, const Problem& problem) {
  json.member("code", problem.code);
  json.member("database", problem.database);
  json.member("relation", problem.relation);
  json.member("block", problem.block);
  json.member("offset", problem.offset);
  json.member("message", problem.message);
  json.member("advice", problem.advice);
  json.member("count", problem.count);
  json.member("repaired", problem.repaired);
  json.member("discarded", problem.discarded);
}

void write_members(JsonWriter& json, const Failure& failure) {
  json.member("cause", failure.cause);
  json.member("place", failure.place);
  json.member("next_step", failure.next_step);
}

void write_members(JsonWriter& json, const ClusterAges& ages) {
  json.member("xid_before", ages.xid_before);
  json.member("xid_after", ages.xid_after);
  json.member("mxid_before", ages.mxid_before);
  json.member("mxid_after", ages.mxid_after);
}

void write_members(JsonWriter& json, const DiskSpace& disk) {
  json.member("path", disk.path);
  json.member("needed_bytes", disk.needed_bytes);
  json.member("free_bytes", disk.free_bytes);
}

void write_members(JsonWriter& json, const Report& report) {
  json.member("schema", kSchema);
  json.member("outcome", kOutcomeNames.at(static_cast<std::size_t>(report.outcome)));
  json.member("mode", kModeNames.at(static_cast<std::size_t>(report.mode)));
  json.member("dry_run", report.dry_run);
  json.member("error", report.failure);
  json.member("data_directory", report.data_directory);
  json.member("major", report.major);
  json.member("jobs", report.jobs);
  json.member("ages", report.ages);
  json.member("wal_bytes", report.wal_bytes);
  json.member("space_needed_bytes", report.space_needed_bytes);
  json.member("estimated_seconds", report.estimated_seconds);
  json.member("seconds", report.seconds);
  json.member("seconds_opening", report.seconds_opening);
  json.member("seconds_finishing", report.seconds_finishing);
  json.member("seconds_delayed", report.seconds_delayed);
  json.member("disks", report.disks);
  json.member("notes", report.notes);
  json.long_member("tables", report.tables);
  json.long_member("blockers", report.blockers);
  json.long_member("problems", report.problems);
}

void write_json(const Report& report, const std::function<void(std::string_view)>& output) {
  JsonWriter(output).document(report);
}

}  // namespace pgpvac::report
