#include "run/promotion_request.hpp"

#include <fmt/core.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "base/file.hpp"
#include "commit/whole_files.hpp"
#include "datadir/standby.hpp"

namespace pgpvac {
namespace {

using datadir::DataDirectory;

void replace_signal(commit::Disk& disk, const DataDirectory& directory, const char* from,
                    const char* to, std::string_view content) {
  const std::string path = directory.path(to);
  disk.write_at(path, 0, text_bytes(content));
  disk.resize(path, content.size());
  disk.sync(std::array{path, directory.root()});
  disk.remove(directory.path(from));
}

void replace_settings_file(commit::Disk& disk, const DataDirectory& directory, const char* name,
                           Bytes content) {
  const std::string path = directory.path(name);
  commit::replace_whole_files(disk, std::array{commit::WholeFile{path, path + ".tmp", content}});
}

std::string as_setting_line(const std::string& name, std::string value) {
  boost::replace_all(value, "\\", "\\\\");
  boost::replace_all(value, "'", "''");
  boost::replace_all(value, "\n", "\\n");
  return fmt::format("{} = '{}'\n", name, value);
}

}  // namespace

void request_promotion(commit::Disk& disk, const DataDirectory& directory,
                       const ServerSettings& settings) {
  if (directory.version().has_signal_files()) {
    return replace_signal(disk, directory, datadir::kStandbySignal, datadir::kRecoverySignal,
                          datadir::kPromotionLine);
  }
  const auto own =
      read_file(directory.path(datadir::own_recovery_conf(directory)), std::size_t{1} << 20);
  replace_settings_file(disk, directory, datadir::kSavedRecoveryConf,
                        own ? Bytes(*own) : text_bytes("standby_mode = on\n"));
  std::string text = fmt::format("# {}", datadir::kPromotionLine);
  for (const auto& [name, value] : settings) text += as_setting_line(name, value);
  replace_settings_file(disk, directory, datadir::kRecoveryConf, text_bytes(text));
}

void withdraw_promotion_request(commit::Disk& disk, const DataDirectory& directory) {
  if (directory.version().has_signal_files()) {
    if (datadir::is_being_promoted(directory))
      replace_signal(disk, directory, datadir::kRecoverySignal, datadir::kStandbySignal, "");
    return;
  }
  // A promotion leaves the standby's settings in recovery.done (RECOVERY_COMMAND_DONE, xlog.c).
  disk.rename(
      directory.path(datadir::kSavedRecoveryConf),
      directory.path(datadir::is_standby(directory) ? datadir::kRecoveryConf : "recovery.done"));
  disk.sync_one(directory.root());
}

}  // namespace pgpvac
