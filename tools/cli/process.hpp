// Sets up the descriptors and signals of the process, whatever it inherited.
#pragma once

namespace pgpvac::cli {

// Opens /dev/null on each standard descriptor that is closed. Otherwise a data file could be opened
// as descriptor 2, and messages would be written into it.
void occupy_standard_descriptors();

// From here on, signals that would kill a run midway stop it cleanly or do nothing.
void handle_signals();

}  // namespace pgpvac::cli
