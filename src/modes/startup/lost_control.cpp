#include "modes/startup/lost_control.hpp"

#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <ctime>

#include "base/error.hpp"
#include "commit/policy.hpp"
#include "datadir/lock_file.hpp"

namespace pgpvac::startup {
namespace {

template <typename T>
T random_value() {
  T value{};
  if (::getrandom(&value, sizeof value, 0) != sizeof value)
    throw system_error("draw a random number", "", errno);
  return value;
}

void take_settings(const LoggedSettings& logged, ControlData& data) {
  data.max_connections = logged.max_connections;
  data.max_worker_processes = logged.max_worker_processes;
  data.max_wal_senders = logged.max_wal_senders;
  data.max_prepared_transactions = logged.max_prepared_transactions;
  data.max_locks_per_transaction = logged.max_locks_per_transaction;
  data.wal_level = logged.wal_level;
  data.wal_log_hints = logged.wal_log_hints != 0;
}

// The configuration has been checked, and whatever is wrong with it reported.
std::optional<std::int64_t> setting(const Examination& exam, const char* name,
                                    datadir::Unit unit = datadir::Unit::none) {
  try {
    return exam.configuration.integer(name, 0, INT_MAX, unit);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void take_configuration(const Examination& exam, ControlData& data) {
  for (const auto& [name, value] :
       {std::pair{"max_connections", &data.max_connections},
        {"max_worker_processes", &data.max_worker_processes},
        {"max_wal_senders", &data.max_wal_senders},
        {"max_prepared_transactions", &data.max_prepared_transactions},
        {"max_locks_per_transaction", &data.max_locks_per_transaction}}) {
    *value = static_cast<std::int32_t>(setting(exam, name).value_or(*value));
  }
}

// Without any WAL the size is free to choose, but the server wants room for two segments. initdb
// sets min_wal_size to five.
std::uint32_t fitting_segment_size(const Examination& exam, std::uint32_t usual) {
  const auto bytes_of_setting = [&](const char* name, std::int64_t fallback) {
    return static_cast<std::uint64_t>(
               setting(exam, name, datadir::Unit::megabytes).value_or(fallback))
           << 20;
  };
  const std::uint64_t least = bytes_of_setting("min_wal_size", 80);
  const std::uint64_t room = std::min(least, bytes_of_setting("max_wal_size", 1024));
  const std::uint64_t size = std::bit_floor(
      std::min<std::uint64_t>(room / 2, least < std::uint64_t{5} * usual ? least / 5 : usual));
  return static_cast<std::uint32_t>(std::max(size, std::uint64_t{1} << 20));
}

}  // namespace

ControlData reconstruct_control(Examination& exam) {
  ControlData data = exam.directory.control().data();
  const WalRemains& wal = exam.wal_remains();
  data.time = std::time(nullptr);
  data.nonce = random_value<decltype(data.nonce)>();
  // As with initdb, the high half is the time.
  if (data.system_identifier == 0)
    data.system_identifier =
        static_cast<std::uint64_t>(data.time) << 32 | random_value<std::uint32_t>();
  // The server compares these with its configuration at each start, and corrects them.
  take_configuration(exam, data);
  if (wal.settings) take_settings(*wal.settings, data);
  if (wal.timeline == 0 && exam.directory.version().initdb_sets_wal_segment_size())
    data.wal_segment_bytes = fitting_segment_size(exam, data.wal_segment_bytes);

  data.state = shows_clean_shutdown(exam) ? ClusterState::shut_down : ClusterState::in_production;
  if (wal.checkpoint) take_last_checkpoint(exam, data);
  return data;
}

void take_last_checkpoint(Examination& exam, ControlData& data) {
  const WalRemains& wal = exam.wal_remains();
  const LoggedCheckpoint last = wal.checkpoint.value_or(LoggedCheckpoint{});
  data.checkpoint_lsn = last.lsn;
  data.checkpoint = last.contents;
  data.track_commit_timestamp = data.checkpoint.oldest_timestamped_xid.valid();
  // After a promotion, the new timeline may have no checkpoint yet.
  if (wal.timeline > data.checkpoint.timeline) data.min_recovery_timeline = wal.timeline;
  const bool is_clean = last.is_shutdown && last.lsn == wal.last_record &&
                        wal.timeline == data.checkpoint.timeline && !shows_crash(exam);
  data.state = is_clean ? ClusterState::shut_down : ClusterState::in_production;
}

std::optional<std::string> why_not_rebuild_control(Examination& exam) {
  if (exam.exists("global/pg_control.old"))
    return "pg_upgrade --link has disabled this cluster. Use the new one. Only if that has never "
           "been started, rename global/pg_control.old back.";
  if (exam.is_follower() || exam.exists("backup_label"))
    return "Only that file knew how far this standby or backup had come. Make it anew from its "
           "primary. If that is gone, --export gets the rows out.";
  if (exam.exists(commit::kProgressName))
    return "A rewrite with --full was interrupted here, and only that file knew how far it had "
           "come. Restore the cluster from a backup, or get the rows out with --export.";
  if (!exam.catalogs().oldest())
    return "It cannot be made anew, because pg_database cannot be read either. Restore the cluster "
           "from a backup, or get the rows out with --export.";
  return std::nullopt;
}

// From 15 on, only a clean shutdown writes this file, and each start removes it.
bool shows_clean_shutdown(const Examination& exam) {
  return exam.exists("pg_stat/pgstat.stat") && !shows_crash(exam);
}

bool shows_crash(const Examination& exam) {
  const auto lock = datadir::LockFile::load(exam.directory.root());
  return (lock && lock->is_from_server()) || exam.exists(commit::kMarkerName);
}

}  // namespace pgpvac::startup
