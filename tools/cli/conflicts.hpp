// Flags that make no sense together, or alone.
#pragma once

#include <string>
#include <vector>

namespace pgpvac::cli {

// `given` holds long names. Throws an Error for the first conflict among them.
void reject_conflicts(const std::vector<std::string>& given);

}  // namespace pgpvac::cli
