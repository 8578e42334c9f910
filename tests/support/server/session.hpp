// One connection to a server.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

struct pg_conn;

namespace pgpvac::test {

class Session {
 public:
  Session(const std::string& socket_folder, int port, const std::string& database);

  // Sends the statements one by one, as psql does; an error fails the test with its message.
  // Returns what the last one gave: a line per row, with "|" between columns.
  std::string sql(const std::string& script) const;
  std::vector<std::string> lines(const std::string& script) const;
  std::int64_t number(const std::string& script) const { return std::stoll(sql(script)); }
  // The message of the first error, or nothing if all went well.
  std::string error_of(const std::string& script) const;

 private:
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace pgpvac::test
