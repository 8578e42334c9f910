#include "support/server/session.hpp"

#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "support/server/dialect.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {
namespace {

// The length of the quoted text or comment that `rest` starts with, or else 1.
std::size_t token_length(std::string_view rest) {
  const auto through = [&](std::string_view closer, std::size_t from) {
    const std::size_t found = rest.find(closer, from);
    return found == std::string_view::npos ? rest.size() : found + closer.size();
  };
  if (rest.starts_with("--")) return through("\n", 2);
  if (rest.starts_with("$$")) return through("$$", 2);
  if (rest[0] == '\'' || rest[0] == '"') return through(rest.substr(0, 1), 1);
  return 1;
}

// Sent together, statements would share one transaction, which VACUUM refuses.
std::vector<std::string> statements_of(std::string_view script) {
  std::vector<std::string> statements;
  while (script.find_first_not_of(" \n;") != std::string_view::npos) {
    std::size_t end = 0;
    while (end < script.size() && script[end] != ';') end += token_length(script.substr(end));
    statements.emplace_back(script.substr(0, end));
    script.remove_prefix(std::min(end + 1, script.size()));
  }
  return statements;
}

std::vector<std::string> rows_of(const PGresult* result) {
  std::vector<std::string> rows(PQntuples(result));
  for (int row = 0; row < PQntuples(result); ++row) {
    for (int column = 0; column < PQnfields(result); ++column) {
      rows[row].append(column == 0 ? "" : "|").append(PQgetvalue(result, row, column));
    }
  }
  return rows;
}

PGconn* connect(const std::string& folder, const std::string& port, const std::string& database) {
  const std::array<const char*, 5> keys{"host", "port", "user", "dbname", nullptr};
  const std::array<const char*, 5> values{folder.c_str(), port.c_str(), "postgres",
                                          database.c_str(), nullptr};
  return PQconnectdbParams(keys.data(), values.data(), 0);
}

}  // namespace

Session::Session(const std::string& socket_folder, int port, const std::string& database)
    : connection_(connect(socket_folder, std::to_string(port), database), PQfinish) {
  require(PQstatus(connection_.get()) == CONNECTION_OK, PQerrorMessage(connection_.get()));
  PQsetNoticeProcessor(
      connection_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
}

std::vector<std::string> Session::lines(const std::string& script) const {
  std::vector<std::string> rows;
  for (const std::string& statement : statements_of(sql_in_dialect(script))) {
    wait_for_statistics(statement);
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(
        PQexec(connection_.get(), statement.c_str()), PQclear);
    const ExecStatusType status = PQresultStatus(result.get());
    require(status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_EMPTY_QUERY,
            std::string(PQerrorMessage(connection_.get())) + "in: " + statement);
    rows = rows_of(result.get());
  }
  return rows;
}

std::string Session::sql(const std::string& script) const {
  std::string text;
  for (const std::string& row : lines(script)) text += row + "\n";
  if (!text.empty()) text.pop_back();
  return text;
}

std::string Session::error_of(const std::string& script) const {
  try {
    lines(script);
    return "";
  } catch (const std::runtime_error&) {
    return PQerrorMessage(connection_.get());
  }
}

}  // namespace pgpvac::test
