#include "datadir/lock_file.hpp"

#include <algorithm>
#include <charconv>

#include "base/file.hpp"

namespace pgpvac::datadir {
namespace {

constexpr int kPidLine = 1;        // LOCK_FILE_LINE_PID, pidfile.h
constexpr int kDataDirLine = 2;    // LOCK_FILE_LINE_DATA_DIR
constexpr int kStartTimeLine = 3;  // LOCK_FILE_LINE_START_TIME
constexpr int kPortLine = 4;       // LOCK_FILE_LINE_PORT
constexpr int kShmemKeyLine = 7;   // LOCK_FILE_LINE_SHMEM_KEY
constexpr std::size_t kMostBytes = 8192;

std::string_view line_of(std::string_view text, int number) {
  for (; number > 1; --number) {
    const std::size_t end = text.find('\n');
    text = end == std::string_view::npos ? "" : text.substr(end + 1);
  }
  return text.substr(0, text.find('\n'));
}

// Takes blanks and a number off the front of `text`.
template <typename Number>
std::optional<Number> take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc{} ? std::optional(number) : std::nullopt;
}

template <typename Number>
std::optional<Number> number_in(std::string_view line) {
  return take_number<Number>(line);
}

}  // namespace

std::optional<LockFile> LockFile::load(const std::string& data_directory) {
  const auto bytes = read_file(data_directory + "/" + kName, kMostBytes);
  return bytes ? std::optional(parse(as_text(*bytes))) : std::nullopt;
}

LockFile LockFile::parse(std::string_view text) {
  // A server in single-user mode writes its PID negated.
  const bool single_user = text.starts_with('-');
  std::string_view key_and_id = line_of(text, kShmemKeyLine);
  const auto key = take_number<std::uint64_t>(key_and_id);
  return {
      .pid = std::max(number_in<int>(line_of(text, kPidLine).substr(single_user)).value_or(0), 0),
      .segment = take_number<int>(key_and_id),
      .segment_key = key.value_or(0),
      .single_user = single_user,
      .directory = std::string(line_of(text, kDataDirLine)),
      .start_time = number_in<std::int64_t>(line_of(text, kStartTimeLine)).value_or(0),
      .port = number_in<int>(line_of(text, kPortLine))};
}

}  // namespace pgpvac::datadir
