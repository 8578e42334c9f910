#include "cli/vacuumdb.hpp"

#include <algorithm>
#include <vector>

namespace pgpvac::cli {
namespace {

struct ForeignFlags {
  std::vector<std::string_view> names;
  std::string_view advice;
};

}  // namespace

std::optional<std::string_view> advice_for_vacuumdb_users(std::string_view word) {
  static const std::vector<ForeignFlags> kForeignFlags = {
      {{"-z", "--analyze", "-Z", "--analyze-only", "--analyze-in-stages", "--missing-stats-only"},
       "ANALYZE needs the server. Once it runs again: vacuumdb -a --analyze-only"},
      {{"--host", "-p", "--port", "-U", "--username", "-w", "--no-password", "-W", "--password",
        "--maintenance-db"},
       "Leave it out: this program connects to no server. Stop the server, and give its data "
       "directory or --cluster VERSION/NAME."},
      {{"--buffer-usage-limit"},
       "Leave it out: there is no buffer pool. --memory limits the memory for dead rows, and "
       "--cost-delay the load on the disks."},
      {{"-e", "--echo"}, "Leave it out: no commands are sent. --verbose shows what is done."},
  };
  const std::string_view name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
  for (const ForeignFlags& flags : kForeignFlags) {
    if (std::ranges::count(flags.names, name) > 0) return flags.advice;
  }
  return std::nullopt;
}

}  // namespace pgpvac::cli
