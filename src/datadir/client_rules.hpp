// pg_hba.conf. The server reads it in parse_hba_line(), hba.c.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pgpvac::datadir {

// Why the server would refuse the file, as far as the start of each line tells: "holds no rule".
std::optional<std::string> fault_in_rules(std::string_view text);

}  // namespace pgpvac::datadir
