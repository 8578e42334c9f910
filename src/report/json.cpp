#include "report/json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace pgpvac::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;
constexpr std::array kOutcomeNames = {"done", "partial", "stopped", "refused", "failed"};
constexpr std::array kModeNames = {"vacuum", "check", "repair", "undo"};

std::string dump(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true);
}

// JSON holds only Unicode. Other bytes are spelt \xNN, so that different names stay different.
Json as_json(const std::string& text) {
  Json value = text;
  if (std::none_of(text.begin(), text.end(), [](char byte) { return (byte & 0x80) != 0; })) {
    return value;
  }
  try {
    dump(value);
    return value;
  } catch (const Json::type_error&) {
    return printable(text);
  }
}

template <typename Number>
Json number_or_null(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

double to_microseconds(double seconds) {
  return std::round(seconds * 1e6) / 1e6;
}

Json as_json(const PhaseTimes& seconds) {
  Json json;
  json["scan"] = to_microseconds(seconds.scan);
  json["indexes"] = to_microseconds(seconds.indexes);
  json["heap"] = to_microseconds(seconds.heap);
  json["maps"] = to_microseconds(seconds.maps);
  return json;
}

Json as_json(const Slice& slice) {
  Json json;
  json["pages"] = slice.pages;
  json["pages_with_dead"] = slice.pages_with_dead;
  json["pages_unfrozen"] = slice.pages_unfrozen;
  return json;
}

Json as_json(const IndexReport& index) {
  Json json;
  json["name"] = as_json(index.name);
  json["oid"] = index.oid;
  json["method"] = as_json(index.method);
  json["cleaned"] = index.cleaned;
  json["pages"] = index.pages;
  json["pages_written"] = index.pages_written;
  json["pages_deleted"] = index.pages_deleted;
  json["entries_removed"] = index.entries_removed;
  json["entries_remaining"] = index.entries_remaining;
  return json;
}

template <typename Item>
Json array_of(const std::vector<Item>& items) {
  Json json = Json::array();
  for (const Item& item : items) json.push_back(as_json(item));
  return json;
}

Json as_json(const TableReport& table) {
  Json json = Json::object();
  // Growing would copy every member, because keys are const.
  json.get_ref<Json::object_t&>().reserve(32);
  json["database"] = as_json(table.database);
  json["schema"] = as_json(table.schema);
  json["name"] = as_json(table.name);
  json["oid"] = table.oid;
  json["finished"] = table.finished;
  json["aggressive"] = table.aggressive;
  json["failsafe"] = table.failsafe;
  json["pages"] = table.pages;
  json["pages_scanned"] = table.pages_scanned;
  json["pages_eager_scanned"] = table.pages_eager_scanned;
  json["pages_written"] = table.pages_written;
  json["map_pages_written"] = table.map_pages_written;
  json["pages_truncated"] = table.pages_truncated;
  json["pages_all_visible"] = table.pages_all_visible;
  json["pages_all_frozen"] = table.pages_all_frozen;
  json["tuples_removed"] = table.tuples_removed;
  json["tuples_frozen"] = table.tuples_frozen;
  json["tuples_live"] = table.tuples_live;
  json["tuples_not_removable"] = table.tuples_not_removable;
  json["tuples_salvaged"] = table.tuples_salvaged;
  json["dead_pointers_kept"] = table.dead_pointers_kept;
  json["bytes_freed"] = table.bytes_freed;
  json["index_passes"] = table.index_passes;
  json["tree_bytes"] = table.tree_bytes;
  json["xid_age_before"] = table.xid_age_before;
  json["xid_age_after"] = table.xid_age_after;
  json["mxid_age_before"] = table.mxid_age_before;
  json["mxid_age_after"] = table.mxid_age_after;
  json["seconds"] = as_json(table.seconds);
  json["slices"] = array_of(table.slices);
  json["indexes"] = array_of(table.indexes);
  return json;
}

Json as_json(const Blocker& blocker) {
  Json json;
  json["kind"] = as_json(blocker.kind);
  json["name"] = as_json(blocker.name);
  json["database"] = as_json(blocker.database);
  json["xid_age"] = blocker.xid_age;
  json["hint"] = as_json(blocker.hint);
  return json;
}

Json as_json(const Problem& problem) {
  Json json;
  json["code"] = as_json(problem.code);
  json["database"] = as_json(problem.database);
  json["relation"] = as_json(problem.relation);
  json["block"] = number_or_null(problem.block);
  json["offset"] = number_or_null(problem.offset);
  json["message"] = as_json(problem.message);
  json["advice"] = as_json(problem.advice);
  json["count"] = problem.count;
  json["repaired"] = problem.repaired;
  json["discarded"] = problem.discarded;
  return json;
}

Json as_json(const Failure& failure) {
  Json json;
  json["cause"] = as_json(failure.cause);
  json["place"] = as_json(failure.place);
  json["next_step"] = as_json(failure.next_step);
  return json;
}

Json as_json(const ClusterAges& ages) {
  Json json;
  json["xid_before"] = ages.xid_before;
  json["xid_after"] = ages.xid_after;
  json["mxid_before"] = ages.mxid_before;
  json["mxid_after"] = ages.mxid_after;
  return json;
}

Json head_of(const Report& report) {
  Json json;
  json["schema"] = kSchema;
  json["outcome"] = kOutcomeNames.at(static_cast<std::size_t>(report.outcome));
  json["mode"] = kModeNames.at(static_cast<std::size_t>(report.mode));
  json["dry_run"] = report.dry_run;
  json["error"] = report.failure ? as_json(*report.failure) : Json();
  json["data_directory"] = as_json(report.data_directory);
  json["major"] = report.major;
  json["jobs"] = report.jobs;
  json["ages"] = as_json(report.ages);
  json["wal_bytes"] = report.wal_bytes;
  json["space_needed_bytes"] = report.space_needed_bytes;
  json["estimated_seconds"] = to_microseconds(report.estimated_seconds);
  json["seconds"] = to_microseconds(report.seconds);
  json["seconds_opening"] = to_microseconds(report.seconds_opening);
  json["seconds_finishing"] = to_microseconds(report.seconds_finishing);
  json["seconds_delayed"] = to_microseconds(report.seconds_delayed);
  json["notes"] = array_of(report.notes);
  return json;
}

// Item by item, so that a long list is never held as a tree.
template <typename Item>
void append_list(std::string& text, const char* key, const std::vector<Item>& items) {
  text += ",\n" + dump(key) + ":[";
  const char* separator = "\n";
  for (const Item& item : items) {
    text += separator + dump(as_json(item));
    separator = ",\n";
  }
  text += ']';
}

}  // namespace

std::string render_json(const Report& report) {
  std::string text = dump(head_of(report));
  text.pop_back();  // reopens the object
  append_list(text, "tables", report.tables);
  append_list(text, "blockers", report.blockers);
  append_list(text, "problems", report.problems);
  text += "}\n";
  return text;
}

}  // namespace pgpvac::report
