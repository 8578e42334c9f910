#include "support/server/dialect.hpp"

#include <array>
#include <chrono>
#include <span>
#include <thread>

#include "base/units.hpp"
#include "support/server/cluster.hpp"

namespace pgpvac::test {
namespace {

struct Renaming {
  int since;  // the first major with the new name
  std::string_view now;
  std::string_view before;
};

constexpr auto kSqlNames = std::to_array<Renaming>({
    {12, " as materialized (", " as ("},
    {12, ", index_cleanup on", ""},
    {12, "(index_cleanup on)", ""},
    {12, "index_cleanup on, ", ""},
    {11, "; set jit = off", ""},
    {10, "pg_current_wal_flush_lsn", "pg_current_xlog_flush_location"},
    {10, "pg_current_wal_insert_lsn", "pg_current_xlog_insert_location"},
    {10, "pg_current_wal_lsn", "pg_current_xlog_location"},
    {10, "pg_last_wal_receive_lsn", "pg_last_xlog_receive_location"},
    {10, "pg_last_wal_replay_lsn", "pg_last_xlog_replay_location"},
    {10, "replay_lsn", "replay_location"},
    {10, "pg_switch_wal", "pg_switch_xlog"},
    {10, "pg_wal_replay_", "pg_xlog_replay_"},
    {10, "pg_walfile_name", "pg_xlogfile_name"},
});

constexpr auto kProgramNames = std::to_array<Renaming>({
    {12, "pg_checksums", "pg_verify_checksums"},
    {10, "pg_receivewal", "pg_receivexlog"},
    {10, "pg_resetwal", "pg_resetxlog"},
    {10, "pg_waldump", "pg_xlogdump"},
});

constexpr auto kFolderNames = std::to_array<Renaming>({
    {10, "pg_wal", "pg_xlog"},
    {10, "pg_xact", "pg_clog"},
});

std::chrono::steady_clock::time_point last_shutdown;

std::string with_old_names(std::string text, std::span<const Renaming> names) {
  for (const auto& [since, now, before] : names) {
    if (server_major() >= since) continue;
    for (std::size_t at = text.find(now); at != std::string::npos;
         at = text.find(now, at + before.size()))
      text.replace(at, now.size(), before);
  }
  return text;
}

}  // namespace

std::string sql_in_dialect(std::string script) {
  for (std::size_t at = 0; (at = script.find("/*", at)) != std::string::npos; ++at) {
    const bool is_before = script[at + 2] == '<';
    const std::size_t number = at + (is_before ? 3 : 2);
    const std::size_t end = script.find("*/", number);
    if (end == std::string::npos || script[number] != '1') continue;
    const std::size_t text = script.find(' ', number);
    const bool counts = (server_major() < std::stoi(script.substr(number))) == is_before;
    script.replace(at, end + 2 - at, counts ? script.substr(text, end - text) : " ");
  }
  return with_old_names(std::move(script), kSqlNames);
}

std::string program_in_dialect(const std::string& name) {
  return with_old_names(name, kProgramNames);
}

std::string path_in_dialect(std::string relative) {
  return with_old_names(std::move(relative), kFolderNames);
}

void note_shutdown() {
  last_shutdown = std::chrono::steady_clock::now();
}

void wait_for_statistics(const std::string& statement) {
  if (server_major() < 10 && (statement.find("vacuum") != std::string::npos ||
                              statement.find("pg_stat_") != std::string::npos))
    std::this_thread::sleep_until(last_shutdown + std::chrono::milliseconds(520));
}

std::optional<SettingInDialect> setting_in_dialect(const std::string& name,
                                                   const std::string& value) {
  constexpr const char* kUsualFile = "postgresql.conf";
  const int major = server_major();
  if ((major < 12 && name == "wal_recycle") || (major < 11 && name == "jit") ||
      (major < 10 && name == "max_parallel_workers"))
    return std::nullopt;
  if (major < 13 && name == "wal_keep_size") {
    constexpr std::int64_t kMegabytesPerSegment = 16;
    const std::int64_t megabytes = parse_whole_size(value, 1 << 20).value_or(0);
    return {{kUsualFile, "wal_keep_segments", std::to_string(megabytes / kMegabytesPerSegment)}};
  }
  const bool is_for_recovery =
      name.starts_with("recovery_") || name.starts_with("primary_") || name == "restore_command";
  return {{major < 12 && is_for_recovery ? "recovery.conf" : kUsualFile, name, value}};
}

}  // namespace pgpvac::test
