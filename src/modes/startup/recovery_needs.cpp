// What a recovery needs beside the WAL.
#include <fmt/core.h>

#include "catalog/names.hpp"
#include "datadir/pending_wal.hpp"
#include "format/multixact.hpp"
#include "modes/startup/examination.hpp"

namespace pgpvac::startup {
namespace {

// Whether a vacuum since the checkpoint has moved on, and so may have removed the segment.
bool is_truncated(const SlruGeometry& log, std::uint32_t next, std::uint32_t oldest) {
  return oldest != 0 && log.segment_of(oldest) != log.segment_of(next) &&
         static_cast<std::int32_t>(oldest - next) > 0;
}

// The checkpoint has written that page out. Recovery takes a missing file for zeros, and so its
// transactions for rolled back, or it fails at its very end.
void require_page(Examination& exam, ProblemCode code, const SlruLayout& log, std::uint64_t next) {
  const std::uint64_t page = log.page_of(next);
  const std::string path = log.path_of_page(page);
  const std::uint64_t start = SlruLayout::byte_offset_of_page(page);
  const std::uint64_t size = file_size(exam.directory.path(path)).value_or(0);
  if (log.starts_page(next) || size >= start + kPageSize) return;
  exam.add({.code = code,
            .message = fmt::format("{} is missing or short, and must hold the entries before {}",
                                   path, next),
            .advice = "Restore the file from a backup before the server starts: its recovery "
                      "fails, or takes committed rows for rolled back. Otherwise save the rows "
                      "with --export; --repair --discard-damaged then fills the file with zeros.",
            .cure = Cure::lossy,
            .changes = {{Change::Kind::patch_file, path,
                         std::vector<std::byte>(start + kPageSize - size), size}},
            .aftermath = fmt::format(
                "{} now has zeros for what it has lost. Before any query, run --recover-only and "
                "then --repair, which keeps the rows that hints settle.",
                path)});
}

}  // namespace

void check_logs_for_recovery(Examination& exam, const Checkpoint& checkpoint) {
  const mvcc::Horizons oldest = exam.catalogs().oldest().value_or(OldestHorizons{}).horizons;
  const std::uint32_t xid = checkpoint.next_xid.xid().value;
  if (!is_truncated(kCommitLog, xid, oldest.xid.value))
    require_page(exam, ProblemCode::commit_log_end, commit_log_of(exam.directory.version()), xid);
  const MultiXactLayout layout(exam.directory.version());
  if (is_truncated(layout.offsets(), checkpoint.next_multi.value, oldest.multi.value)) return;
  require_page(exam, ProblemCode::log_page_missing, layout.offsets(), checkpoint.next_multi.value);
  if (!oldest.multi.valid() || !checkpoint.next_multi.precedes(oldest.multi))
    require_page(exam, ProblemCode::log_page_missing, layout.members(),
                 checkpoint.next_member.value);
}

void check_kind_of_backup(Examination& exam) {
  const auto label = read_file(exam.directory.path("backup_label"), std::size_t{1} << 20);
  if (!label) return;
  if (as_text(*label).find("\nINCREMENTAL FROM LSN: ") != std::string_view::npos) {
    return exam.add({ProblemCode::state_file,
                     "this is an incremental backup, which holds only the pages that have changed",
                     "Join it with its earlier backups by pg_combinebackup, and check the result.",
                     Cure::none, Bars::reading});
  }
  // The server makes these links when it starts. Until then their tables cannot be found.
  std::string commands;
  for (const auto& [name, place] : datadir::tablespaces_before_replay(exam.directory)) {
    const std::string link = exam.directory.path("pg_tblspc/" + name);
    if (!path_exists(link) && place != link)
      commands += fmt::format("{}ln -s {} {}", commands.empty() ? "" : " && ",
                              catalog::for_shell(place), catalog::for_shell(link));
  }
  if (commands.empty()) return;
  exam.has_unlinked_tablespaces = true;
  exam.found.notes.push_back(
      fmt::format("This backup's tablespaces are not linked yet, so their files count as missing. "
                  "If tablespace_map names this backup's own folders, run: {}",
                  commands));
}

}  // namespace pgpvac::startup
