#include "modes/startup/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "modes/startup/examination.hpp"

namespace pgpvac::startup {

std::string list_of(std::span<const std::string> names, std::size_t most) {
  std::string list;
  for (const std::string& name : names.first(std::min(most, names.size())))
    list += (list.empty() ? "" : ", ") + name;
  return names.size() <= most ? list : fmt::format("{} and {} more", list, names.size() - most);
}

// TwoPhaseFilePath, twophase.c
std::string Examination::two_phase_path(Xid xid) const {
  if (!directory.version().two_phase_names_have_epoch())
    return fmt::format("pg_twophase/{:08X}", xid.value);
  const bool has_own =
      !directory.control_is_guessed() || !wal_remains_ || !wal_remains_->checkpoint;
  const FullXid near = has_own ? directory.control().checkpoint().next_xid
                               : wal_remains_->checkpoint->contents.next_xid;
  return fmt::format("pg_twophase/{:016X}",
                     near.value + static_cast<std::int32_t>(xid.value - near.xid().value));
}

Diagnosis diagnose(const datadir::DataDirectory& directory, const std::string& config_file,
                   Depth depth, const workers::Runtime& runtime) {
  Examination exam(directory, runtime);
  check_permissions(exam);
  check_folders(exam);
  check_kind_of_backup(exam);
  if (std::ranges::count(exam.found.flaws, Bars::reading, &Flaw::bars) > 0)
    return std::move(exam.found);
  check_version_files(exam);
  check_mappers(exam);
  check_state_files(exam);
  check_configuration(exam, config_file);
  // Whatever took those files may have touched others, and a repair should need only one run.
  const auto is_curable = [](const Flaw& flaw) { return flaw.cure != Cure::none; };
  check_control_and_wal(
      exam, std::ranges::any_of(exam.found.flaws, is_curable) ? Depth::every_page : depth);
  return std::move(exam.found);
}

}  // namespace pgpvac::startup
