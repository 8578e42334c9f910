// A cluster's settings, read from its configuration files as the server would read them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace pgpvac::datadir {

// The unit of a setting's bare numbers.
enum class Unit { none, kilobytes, megabytes, milliseconds };

class Configuration {
 public:
  // Reads `config_file` if that is not empty. Otherwise it takes the file that the server last
  // started with, or the data directory's own, or Debian's, or none. postgresql.auto.conf wins
  // over that, and the server's last command line over both.
  // Syntax that the server would reject is an Error with file and line.
  static Configuration load(const std::string& data_directory, const std::string& config_file,
                            const std::string& debian_root = "/etc/postgresql");

  // Overrides what the files say. `place` names the source in messages.
  void set(const std::string& name, const std::string& value, const std::string& place) {
    settings_[name] = {value, place};
  }

  // The main file; empty if there is none.
  const std::string& file() const { return file_; }

  // Nothing for a setting that is not set. Names are in lower case. A value of the wrong type, or
  // out of the range, is an Error with file and line.
  std::optional<std::string> text(std::string_view name) const;
  std::optional<bool> boolean(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t least, std::int64_t most,
                                      Unit unit = Unit::none) const;
  std::optional<double> real(std::string_view name, double least, double most) const;

 private:
  struct Setting {
    std::string value;
    std::string place;  // file:line
  };

  [[noreturn]] void reject(std::string_view name, std::string_view expected) const;

  std::string file_;
  std::map<std::string, Setting, std::less<>> settings_;
};

}  // namespace pgpvac::datadir
