#include "report/json.hpp"

#include <array>
#include <cmath>
#include <concepts>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace pgpvac::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;
constexpr std::array kOutcomeNames = {"done", "partial", "stopped", "refused", "failed"};
constexpr std::array kModeNames = {"vacuum", "check", "repair", "undo", "export", "recover"};

// Hands out an object's members in order, and adds each when it is first asked for. Unlike
// json[key], it does not search for a key that it has already.
class Members {
 public:
  explicit Members(Json& object) : object_(object) {}

  Json& operator()(const char* key) {
    if (next_++ == object_.size()) return object_[key];
    return object_.get_ref<Json::object_t&>().data()[next_ - 1].second;
  }

 private:
  Json& object_;
  std::size_t next_ = 0;
};

// Each fill() overwrites a value in place. One tree can then serve every table in turn, which saves
// allocating its keys and nodes again.
template <typename Value>
void fill(Json& json, const std::optional<Value>& value);
template <typename Item>
void fill(Json& json, const std::vector<Item>& items);

void fill(Json& json, std::integral auto number) {
  json = number;
}

void fill(Json& json, double seconds) {
  constexpr double kMicrosecondsPerSecond = 1e6;
  json = std::round(seconds * kMicrosecondsPerSecond) / kMicrosecondsPerSecond;
}

// JSON holds only Unicode. Other bytes are spelt \xNN, so that different names stay different.
void fill(Json& json, std::string_view text) {
  json = utf8_prefix_length(text) == text.size() ? std::string(text) : printable(text);
}

void fill(Json& json, const PhaseTimes& seconds) {
  Members member(json);
  fill(member("scan"), seconds.scan);
  fill(member("indexes"), seconds.indexes);
  fill(member("heap"), seconds.heap);
  fill(member("maps"), seconds.maps);
}

void fill(Json& json, const Slice& slice) {
  Members member(json);
  fill(member("pages"), slice.pages);
  fill(member("pages_with_dead"), slice.pages_with_dead);
  fill(member("pages_unfrozen"), slice.pages_unfrozen);
}

void fill(Json& json, const IndexReport& index) {
  Members member(json);
  fill(member("name"), index.name);
  fill(member("oid"), index.oid);
  fill(member("method"), index.method);
  fill(member("cleaned"), index.cleaned);
  fill(member("pages"), index.pages);
  fill(member("pages_written"), index.pages_written);
  fill(member("pages_deleted"), index.pages_deleted);
  fill(member("entries_removed"), index.entries_removed);
  fill(member("entries_remaining"), index.entries_remaining);
  fill(member("rewritten"), index.rewritten);
}

void fill(Json& json, const TableReport& table) {
  Members member(json);
  fill(member("database"), table.database);
  fill(member("schema"), table.schema);
  fill(member("name"), table.name);
  fill(member("oid"), table.oid);
  fill(member("finished"), table.finished);
  fill(member("aggressive"), table.aggressive);
  fill(member("failsafe"), table.failsafe);
  fill(member("pages"), table.pages);
  fill(member("pages_scanned"), table.pages_scanned);
  fill(member("pages_sampled"), table.pages_sampled);
  fill(member("pages_eager_scanned"), table.pages_eager_scanned);
  fill(member("pages_written"), table.pages_written);
  fill(member("map_pages_written"), table.map_pages_written);
  fill(member("pages_truncated"), table.pages_truncated);
  fill(member("pages_all_visible"), table.pages_all_visible);
  fill(member("pages_all_frozen"), table.pages_all_frozen);
  fill(member("tuples_removed"), table.tuples_removed);
  fill(member("tuples_frozen"), table.tuples_frozen);
  fill(member("tuples_live"), table.tuples_live);
  fill(member("tuples_not_removable"), table.tuples_not_removable);
  fill(member("tuples_salvaged"), table.tuples_salvaged);
  fill(member("dead_pointers_kept"), table.dead_pointers_kept);
  fill(member("bytes_freed"), table.bytes_freed);
  fill(member("rewritten"), table.rewritten);
  fill(member("bytes_reclaimable"), table.bytes_reclaimable);
  fill(member("bytes_returned"), table.bytes_returned);
  fill(member("tuples_exported"), table.tuples_exported);
  fill(member("tuples_guessed"), table.tuples_guessed);
  fill(member("tuples_lost"), table.tuples_lost);
  fill(member("pages_lost"), table.pages_lost);
  fill(member("tuples_pruned"), table.tuples_pruned);
  fill(member("tuples_recovered"), table.tuples_recovered);
  fill(member("bytes_exported"), table.bytes_exported);
  fill(member("index_passes"), table.index_passes);
  fill(member("tree_bytes"), table.tree_bytes);
  fill(member("xid_age_before"), table.xid_age_before);
  fill(member("xid_age_after"), table.xid_age_after);
  fill(member("mxid_age_before"), table.mxid_age_before);
  fill(member("mxid_age_after"), table.mxid_age_after);
  fill(member("seconds"), table.seconds);
  fill(member("slices"), table.slices);
  fill(member("indexes"), table.indexes);
}

void fill(Json& json, const Blocker& blocker) {
  Members member(json);
  fill(member("kind"), blocker.kind);
  fill(member("name"), blocker.name);
  fill(member("database"), blocker.database);
  fill(member("xid_age"), blocker.xid_age);
  fill(member("hint"), blocker.hint);
}

void fill(Json& json, const Problem& problem) {
  Members member(json);
  fill(member("code"), problem.code);
  fill(member("database"), problem.database);
  fill(member("relation"), problem.relation);
  fill(member("block"), problem.block);
  fill(member("offset"), problem.offset);
  fill(member("message"), problem.message);
  fill(member("advice"), problem.advice);
  fill(member("count"), problem.count);
  fill(member("repaired"), problem.repaired);
  fill(member("discarded"), problem.discarded);
}

void fill(Json& json, const Orphan& orphan) {
  Members member(json);
  fill(member("database"), orphan.database);
  fill(member("path"), orphan.path);
  fill(member("bytes"), orphan.bytes);
  fill(member("removed"), orphan.removed);
}

void fill(Json& json, const FollowUp& follow_up) {
  Members member(json);
  fill(member("kind"), follow_up.kind);
  fill(member("database"), follow_up.database);
  fill(member("sql"), follow_up.sql);
}

void fill(Json& json, const Failure& failure) {
  Members member(json);
  fill(member("cause"), failure.cause);
  fill(member("place"), failure.place);
  fill(member("next_step"), failure.next_step);
}

void fill(Json& json, const ClusterAges& ages) {
  Members member(json);
  fill(member("xid_before"), ages.xid_before);
  fill(member("xid_after"), ages.xid_after);
  fill(member("mxid_before"), ages.mxid_before);
  fill(member("mxid_after"), ages.mxid_after);
}

void fill(Json& json, const DiskSpace& disk) {
  Members member(json);
  fill(member("path"), disk.path);
  fill(member("needed_bytes"), disk.needed_bytes);
  fill(member("free_bytes"), disk.free_bytes);
}

// All but the lists that can be long.
void fill(Json& json, const Report& report) {
  Members member(json);
  fill(member("schema"), kSchema);
  fill(member("outcome"), kOutcomeNames.at(static_cast<std::size_t>(report.outcome)));
  fill(member("mode"), kModeNames.at(static_cast<std::size_t>(report.mode)));
  fill(member("dry_run"), report.dry_run);
  fill(member("estimate"), report.estimate);
  fill(member("full"), report.full);
  fill(member("error"), report.failure);
  fill(member("data_directory"), report.data_directory);
  fill(member("major"), report.major);
  fill(member("jobs"), report.jobs);
  fill(member("ages"), report.ages);
  fill(member("wal_bytes"), report.wal_bytes);
  fill(member("space_needed_bytes"), report.space_needed_bytes);
  fill(member("estimated_seconds"), report.estimated_seconds);
  fill(member("time_limit_needed_seconds"), report.time_limit_needed_seconds);
  fill(member("seconds"), report.seconds);
  fill(member("seconds_opening"), report.seconds_opening);
  fill(member("seconds_finishing"), report.seconds_finishing);
  fill(member("seconds_delayed"), report.seconds_delayed);
  fill(member("disks"), report.disks);
  fill(member("export_directory"), report.export_directory);
  fill(member("export_scripts"), report.export_scripts);
  fill(member("notes"), report.notes);
}

template <typename Value>
void fill(Json& json, const std::optional<Value>& value) {
  if (value) return fill(json, *value);
  json = nullptr;
}

template <typename Item>
void fill(Json& json, const std::vector<Item>& items) {
  if (json.is_null()) json = Json::array();
  auto& array = json.get_ref<Json::array_t&>();
  array.resize(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) fill(array[i], items[i]);
}

std::string ascii_text(const Json& json) {
  return json.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true);
}

// A report can have millions of items, so they never stand in one tree or in one string.
template <typename Item>
void write_list(std::string_view key, const std::vector<Item>& items, const Output& output) {
  std::string text = ",\n" + ascii_text(key) + ":[";
  constexpr std::size_t kPieceBytes = std::size_t{64} << 10;
  Json json;
  for (const Item& item : items) {
    fill(json, item);
    text += &item == items.data() ? "\n" : ",\n";
    text += ascii_text(json);
    if (text.size() < kPieceBytes) continue;
    output(text);
    text.clear();
  }
  output(text + ']');
}

}  // namespace

void write_json(const Report& report, const Output& output) {
  Json head;
  fill(head, report);
  std::string text = ascii_text(head);
  text.pop_back();  // the closing brace comes after the lists
  output(text);
  write_list("tables", report.tables, output);
  write_list("blockers", report.blockers, output);
  write_list("orphans", report.orphans, output);
  write_list("follow_ups", report.follow_ups, output);
  write_list("problems", report.problems, output);
  output("}\n");
}

}  // namespace pgpvac::report
