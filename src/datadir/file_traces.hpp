// SHIM
#pragma once

#include "datadir/file_status.hpp"

namespace pgpvac::datadir {
using FileTraces = FileStatus;
}  // namespace pgpvac::datadir
