// The syntax of one configuration file. Nothing here touches the disk.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace pgpvac::datadir {

struct Assignment {
  std::string name;   // in lower case
  std::string value;  // with quotes and escapes resolved
  std::string place;  // file:line
};

using AssignmentSink = std::function<void(const Assignment&)>;

inline constexpr const char* kFixConfiguration =
    "Correct it, or name another configuration with --config-file.";

// Hands over each line's assignment in turn; to this function, `include` is a name like any other.
// A line that the server would reject is an Error. `file` only names the file in messages.
void parse_configuration(std::string_view text, const std::string& file,
                         const AssignmentSink& take);

}  // namespace pgpvac::datadir
