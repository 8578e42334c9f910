#include "modes/startup/new_wal.hpp"

#include <algorithm>
#include <ctime>

#include "base/units.hpp"
#include "format/wal_layout.hpp"

namespace pgpvac::startup {
namespace {

// Old segments stay, as evidence, until the server recycles them. It takes their size for granted
// then. Its WAL summariser would start among them, stop at the gap, and keep all later WAL for
// good.
std::vector<Change> changes_to_old_wal(const Examination& exam, const WalLayout& layout) {
  std::vector<Change> changes;
  for (const std::string& name : list_directory(exam.directory.wal_path("summaries")))
    changes.push_back({Change::Kind::remove_file, exam.directory.in_wal("summaries/" + name)});
  const bool summarises =
      parse_boolean(exam.configuration.text("summarize_wal").value_or("off")).value_or(false);
  for (const std::string& name : list_directory(exam.directory.wal_path())) {
    if (!layout.segment_named(name)) continue;
    const std::string path = exam.directory.in_wal(name);
    const std::uint64_t size = file_size(exam.directory.path(path)).value_or(0);
    if (summarises || size > layout.segment_bytes()) {
      changes.push_back({Change::Kind::remove_file, path});
    } else if (size < layout.segment_bytes()) {
      changes.push_back(
          {Change::Kind::patch_file, path, {std::byte{0}}, layout.segment_bytes() - 1});
    }
  }
  return changes;
}

}  // namespace

std::vector<Change> plan_new_wal(Examination& exam, Lsn passed, ControlData& data) {
  const Version& version = exam.directory.version();
  const WalLayout layout(version, ControlFile(data, version));
  const WalRemains& old = exam.wal_remains();
  Checkpoint& checkpoint = data.checkpoint;
  checkpoint.redo = layout.skip_header(
      layout.start_of(std::max(layout.segment_of(passed), old.last_segment) + 1));
  checkpoint.previous_timeline = checkpoint.timeline =
      std::max({checkpoint.timeline, data.min_recovery_timeline, old.timeline});
  checkpoint.oldest_active_xid = {};
  checkpoint.time = data.time = std::time(nullptr);
  if (version.checkpoint_has_wal_level())
    checkpoint.wal_level = static_cast<std::int32_t>(data.wal_level);
  data.state = ClusterState::shut_down;
  data.checkpoint_lsn = checkpoint.redo;
  data.prior_checkpoint_lsn = {};
  data.min_recovery_point = data.backup_start = data.backup_end = {};
  data.min_recovery_timeline = 0;
  data.backup_end_required = false;

  std::vector<Change> changes = changes_to_old_wal(exam, layout);
  // Beside the old pg_control, only the label shows that the files need the missing WAL. The server
  // puts a tablespace_map aside by itself.
  if (exam.exists("backup_label"))
    changes.push_back(
        {.kind = Change::Kind::remove_file, .path = "backup_label", .follows_control = true});
  return changes;
}

}  // namespace pgpvac::startup
