#include "datadir/postmaster_opts.hpp"

#include <algorithm>
#include <vector>

#include "base/file.hpp"
#include "base/text.hpp"

namespace pgpvac::datadir {
namespace {

constexpr std::size_t kLongestOptionsFile = std::size_t{16} << 20;
// The letters of postgres's options that take a value. The dash stands for `--name=value`.
constexpr std::string_view kWithValue = "BCcDdfhkNoprStW-";

// `text` is `"one" "two"`. The server escapes nothing, so only this separator ends an argument.
std::vector<std::string_view> split_arguments(std::string_view text) {
  constexpr std::string_view kSeparator = "\" \"";
  text.remove_prefix(1);
  std::vector<std::string_view> arguments;
  for (std::size_t end = 0; (end = text.find(kSeparator)) != std::string_view::npos;) {
    arguments.push_back(text.substr(0, end));
    text.remove_prefix(end + kSeparator.size());
  }
  if (text.ends_with('"')) arguments.push_back(text.substr(0, text.size() - 1));
  return arguments;
}

void take_option(PostmasterOpts& opts, char letter, std::string_view value) {
  if (letter == 'D') opts.directory = value;
  // The one setting with a letter of its own that recovery depends on.
  if (letter == 'N') opts.settings["max_connections"] = value;
  const std::size_t equals = value.find('=');
  if ((letter != 'c' && letter != '-') || equals == std::string_view::npos) return;
  std::string name = ascii_lower(value.substr(0, equals));
  std::ranges::replace(name, '-', '_');
  opts.settings[name] = value.substr(equals + 1);
}

}  // namespace

PostmasterOpts PostmasterOpts::load(const std::string& data_directory) {
  const auto bytes = read_file(data_directory + "/postmaster.opts", kLongestOptionsFile);
  return bytes ? parse(terminated_text(*bytes)) : PostmasterOpts{};
}

PostmasterOpts PostmasterOpts::parse(std::string_view text) {
  text = text.substr(0, text.find_last_not_of("\r\n ") + 1);
  const std::size_t binary_end = text.find(" \"");
  PostmasterOpts opts{.binary = std::string(text.substr(0, binary_end))};
  if (binary_end == std::string_view::npos) return opts;

  const std::vector<std::string_view> arguments = split_arguments(text.substr(binary_end + 1));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    // Flags may come first, as in -iFc, and the value may follow with or without a space.
    const std::string_view argument = arguments[i];
    const std::size_t letter = argument.find_first_of(kWithValue, 1);
    if (!argument.starts_with('-') || letter == std::string_view::npos) continue;
    std::string_view value = argument.substr(letter + 1);
    if (value.empty() && ++i < arguments.size()) value = arguments[i];
    take_option(opts, argument[letter], value);
  }
  return opts;
}

std::string PostmasterOpts::setting(std::string_view name) const {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second;
}

std::string PostmasterOpts::data_directory() const {
  const std::string named = setting("data_directory");
  return named.empty() ? directory : named;
}

}  // namespace pgpvac::datadir
