#include "datadir/configuration.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "datadir/configuration_files.hpp"

namespace pgpvac::datadir {
namespace {

std::optional<std::int64_t> parse_in_unit(std::string_view text, Unit unit) {
  if (unit == Unit::none) return parse_integer(text);
  if (unit == Unit::milliseconds) return parse_whole_time(text, 1);
  return parse_whole_size(text, unit == Unit::kilobytes ? 1 << 10 : 1 << 20);
}

std::string describe_range(std::int64_t least, std::int64_t most, Unit unit) {
  if (unit == Unit::none) return fmt::format("a number from {} to {}", least, most);
  if (unit == Unit::milliseconds)
    return fmt::format("from {} to {} ms, in {}", least, most, kTimeUnitNames);
  return fmt::format("from {} to {} {}, in {}", least, most, unit == Unit::kilobytes ? "kB" : "MB",
                     kSizeUnitNames);
}

}  // namespace

Configuration Configuration::load(const std::string& data_directory, const std::string& config_file,
                                  const std::string& debian_root) {
  const PostmasterOpts last_start = PostmasterOpts::load(data_directory);
  Configuration configuration;
  configuration.file_ = config_file.empty()
                            ? find_configuration(data_directory, last_start, debian_root)
                            : config_file;
  const AssignmentSink take = [&](const Assignment& line) {
    configuration.set(line.name, line.value, line.place);
  };
  if (!configuration.file_.empty()) read_configuration(configuration.file_, take);
  const std::string altered = data_directory + "/postgresql.auto.conf";
  if (path_exists(altered)) read_configuration(altered, take);
  for (const auto& [name, value] : last_start.settings)
    take({name, value, data_directory + "/postmaster.opts"});
  return configuration;
}

void Configuration::reject(std::string_view name, std::string_view expected) const {
  const Setting& setting = settings_.find(name)->second;
  throw Error(fmt::format("{} is \"{}\", but must be {}", name, printable(setting.value), expected),
              setting.place, kFixConfiguration);
}

std::optional<std::string> Configuration::text(std::string_view name) const {
  const auto found = settings_.find(name);
  if (found == settings_.end()) return std::nullopt;
  return found->second.value;
}

std::optional<bool> Configuration::boolean(std::string_view name) const {
  const std::optional<std::string> written = text(name);
  if (!written) return std::nullopt;
  const std::optional<bool> value = parse_boolean(*written);
  if (!value) reject(name, "on or off");
  return value;
}

std::optional<std::int64_t> Configuration::integer(std::string_view name, std::int64_t least,
                                                   std::int64_t most, Unit unit) const {
  const std::optional<std::string> written = text(name);
  if (!written) return std::nullopt;
  const std::optional<std::int64_t> value = parse_in_unit(*written, unit);
  if (!value || *value < least || *value > most) reject(name, describe_range(least, most, unit));
  return value;
}

std::optional<double> Configuration::real(std::string_view name, double least, double most) const {
  const std::optional<std::string> written = text(name);
  if (!written) return std::nullopt;
  const std::optional<double> value = parse_number(*written);
  if (!value || *value < least || *value > most)
    reject(name, fmt::format("a number from {} to {}", least, most));
  return value;
}

}  // namespace pgpvac::datadir
