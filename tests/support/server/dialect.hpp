// The tests are written for today's PostgreSQL. Where an older major has only another name for the
// same thing, the harness translates. What a major lacks is left to each test.
#pragma once

#include <optional>
#include <string>
#include <utility>

namespace pgpvac::test {

// Each gives its argument back if the major under test understands that.
//
// In SQL, the text in a comment such as /*12+ text*/ counts from that major on, and the text in
// /*<12 text*/ before it.
std::string sql_in_dialect(std::string script);
std::string program_in_dialect(const std::string& name);
// Of a path within the data directory.
std::string path_in_dialect(std::string relative);

// 9.6.3 leaves a request for statistics unanswered for ten seconds if it comes within half a second
// of a shutdown, and VACUUM makes one. The second function waits that time out where it matters.
void note_shutdown();
void wait_for_statistics(const std::string& statement);

struct SettingInDialect {
  const char* file;
  std::string name;
  std::string value;
};
// Nothing for a setting that turns off what the major does not have.
std::optional<SettingInDialect> setting_in_dialect(const std::string& name,
                                                   const std::string& value);

}  // namespace pgpvac::test
