// pg_control, made anew from the WAL and the files.
#pragma once

#include "modes/startup/examination.hpp"

namespace pgpvac::startup {

// As of the WAL's last checkpoint. Without one, its checkpoint is that of the defaults. Whether
// there are checksums is still the stand-in's guess.
ControlData reconstruct_control(Examination& exam);

// Makes `data` name the WAL's last checkpoint, which must exist.
void take_last_checkpoint(Examination& exam, ControlData& data);

// The advice to give where no such file may be written.
std::optional<std::string> why_not_rebuild_control(Examination& exam);

// Whether the files beside pg_control show that the server's last run ended with a clean shutdown.
bool shows_clean_shutdown(const Examination& exam);
// Whether they show that it did not.
bool shows_crash(const Examination& exam);

}  // namespace pgpvac::startup
