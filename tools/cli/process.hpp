// Makes the process fit for a run, however it was started.
#pragma once

namespace pgpvac::cli {

// Were descriptor 2 closed, a data file would get that number, and messages would land in it.
void occupy_standard_descriptors();

// From here on, signals that would kill a run midway stop it cleanly or do nothing.
void handle_signals();

}  // namespace pgpvac::cli
