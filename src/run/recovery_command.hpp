// The command that finishes a recovery: which postgres, and with which settings.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/subprocess.hpp"
#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"
#include "pgpvac/options.hpp"

namespace pgpvac {

using ServerSettings = std::map<std::string, std::string, std::less<>>;

class RecoveryCommand {
 public:
  // An Error if there is no postgres of the directory's major, or if it rejects the configuration.
  // It changes nothing.
  RecoveryCommand(const Options& options, const datadir::DataDirectory& directory,
                  const datadir::Configuration& configuration, bool promotes);

  const std::string& program() const { return program_; }
  // What a major without signal files takes only from recovery.conf.
  const ServerSettings& file_settings() const { return file_settings_; }
  // The server inherits the ToolLock's descriptor, so that its lock file counts as this tool's.
  ProgramResult run(int tool_lock, const std::function<bool()>& should_kill) const;

 private:
  std::vector<std::string> command_line(std::vector<std::string> mode,
                                        const ServerSettings& settings) const;

  std::string program_;
  std::string root_;
  std::string libraries_;
  ServerSettings settings_;
  ServerSettings file_settings_;
};

// The rest of the first line of a server's output that holds `words`; empty if there is none.
std::string line_after(const std::string& output, std::string_view words);
// Why a server gave up, in its own words.
std::string reason_in(const ProgramResult& result);

}  // namespace pgpvac
