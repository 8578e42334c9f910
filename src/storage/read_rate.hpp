// Finding out how fast a file's storage is, without writing to it.
#pragma once

#include <optional>
#include <string>

namespace pgpvac::storage {

// The bytes per second at which the file can be read past the page cache. It takes up to a second
// and a half. Nothing if the file cannot be read that way, or is too small to tell.
std::optional<double> measure_read_rate(const std::string& path);

}  // namespace pgpvac::storage
