// The small files in which a server keeps its state from one start to the next. It stops at any of
// them that it cannot read.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <sstream>
#include <utility>

#include "base/byte_writer.hpp"
#include "catalog/names.hpp"
#include "datadir/lock_file.hpp"
#include "datadir/wal_segments.hpp"
#include "format/checksum.hpp"
#include "format/replication_origins.hpp"
#include "modes/startup/examination.hpp"

namespace pgpvac::startup {
namespace {

std::vector<std::byte> contents_of(const Examination& exam, const std::string& path) {
  return read_file(exam.directory.path(path), std::size_t{1} << 30)
      .value_or(std::vector<std::byte>{});
}

std::string message_on(const Examination& exam, const std::string& path, const Damage& damage) {
  return exam.exists(path) ? fmt::format("{}: {}", path, damage.what()) : path + " is missing";
}

// CreateLockFile, miscinit.c. A run that writes puts its own file in the place of a stale one, so
// the cure takes no step.
void check_lock_file(Examination& exam) {
  const auto lock = datadir::LockFile::load(exam.directory.root());
  if (!lock || lock->pid != 0) return;
  exam.add({ProblemCode::state_file,
            "postmaster.pid is empty or names no process, as after a crash during a start",
            fmt::format("Make sure that no server is starting here, and run: rm {}",
                        catalog::for_shell(exam.directory.path(datadir::LockFile::kName))),
            Cure::lossless});
}

// StartupReplicationOrigin, origin.c
void check_origins(Examination& exam) {
  constexpr Oid kPgReplicationOrigin{6000};  // ReplicationOriginRelationId
  if (!exam.exists(kOriginsPath)) return;
  Flaw flaw{.code = ProblemCode::state_file,
            .advice = std::string(kRepairLosesNothing),
            .cure = Cure::lossless,
            .changes = {{Change::Kind::remove_file, kOriginsPath}}};
  try {
    exam.state.origins = count_replication_origins(contents_of(exam, kOriginsPath));
    return;
  } catch (const Damage& damage) {
    flaw.message = message_on(exam, kOriginsPath, damage);
  }
  bool has_origins = false;
  try {
    catalog::Source strict = exam.catalogs().source();
    strict.on_damage = {};
    catalog::scan_rows(strict, locate_shared(strict, kPgReplicationOrigin),
                       [&](const HeapTuple&) { has_origins = true; });
  } catch (const Damage&) {
    has_origins = true;
  }
  if (has_origins) {
    flaw.cure = Cure::lossy;
    flaw.advice =
        "It says how far each subscription has come. --repair --discard-damaged removes it, after "
        "which a subscription may apply some changes twice.";
    flaw.aftermath =
        "Subscriptions go on from where their publishers' slots stand, and may apply some changes "
        "twice. Compare their tables with the publishers'.";
  }
  exam.add(std::move(flaw));
}

// RestoreSlotFromDisk, slot.c
void check_slots(Examination& exam) {
  for (const std::string& name : list_directory(exam.directory.path("pg_replslot"))) {
    const std::string folder = "pg_replslot/" + name;
    if (name.ends_with(".tmp") || !exam.exists(folder + "/.")) continue;
    try {
      if (const auto slot =
              parse_slot(contents_of(exam, folder + "/state"), exam.directory.version())) {
        ++exam.state.slots;
        exam.state.logical_slots += slot->logical ? 1 : 0;
      }
    } catch (const Damage& damage) {
      Flaw flaw{.code = ProblemCode::state_file,
                .message = message_on(exam, folder + "/state", damage),
                .advice =
                    "--repair drops this replication slot, which loses no row here. Its standby or "
                    "subscriber then needs a new one.",
                .cure = Cure::lossless,
                .bars = Bars::writing,
                .aftermath = fmt::format(
                    "Replication slot \"{}\" was dropped. Make it anew. A subscriber that used it "
                    "has missed the changes in between, and must copy its tables again.",
                    name)};
      for (const std::string& file : list_directory(exam.directory.path(folder)))
        flaw.changes.push_back({Change::Kind::remove_file, fmt::format("{}/{}", folder, file)});
      flaw.changes.push_back({Change::Kind::remove_folder, folder});
      exam.add(std::move(flaw));
    }
  }
}

// The file is the main data of the transaction's PREPARE record, and a CRC.
Change two_phase_file(const std::string& path, const WalRemains::Prepared& record) {
  std::vector<std::byte> file = record.data;
  append(file, crc32c(file));
  return replacement(path, file);
}

// The server does not miss a file that is gone, and takes its transaction for rolled back. Those
// that were prepared after the last checkpoint have no file yet.
void find_lost_prepared_transactions(Examination& exam) {
  const WalRemains& wal = exam.wal_remains();
  const Lsn redo = exam.directory.control_is_guessed() && wal.checkpoint
                       ? wal.checkpoint->contents.redo
                       : exam.directory.control().checkpoint().redo;
  for (const auto& [xid, record] : wal.prepared) {
    if (record.lsn >= redo) continue;
    const std::string path = exam.two_phase_path({xid});
    exam.add({ProblemCode::state_file,
              fmt::format("{} is missing, but the WAL shows that transaction as prepared", path),
              std::string(kRepairLosesNothing),
              Cure::lossless,
              Bars::writing,
              {two_phase_file(path, record)}});
  }
}

void choose_cure_for_prepared(Examination& exam, const std::string& path, Xid xid, Flaw& flaw) {
  const mvcc::Logged logged = exam.catalogs().source().transactions.logged(xid);
  if (logged == mvcc::Logged::committed || logged == mvcc::Logged::aborted) return;
  const auto& records = exam.wal_remains().prepared;
  if (const auto record = records.find(xid.value); record != records.end()) {
    flaw.changes = {two_phase_file(path, record->second)};
    return;
  }
  flaw.cure = Cure::lossy;
  flaw.advice =
      "Copy the file from a standby or a backup. Otherwise --repair --discard-damaged rolls the "
      "transaction back.";
  flaw.aftermath = fmt::format(
      "Prepared transaction {} now counts as rolled back. Tell its transaction manager.",
      xid.value);
}

// restoreTwoPhaseData, twophase.c
void check_prepared_transactions(Examination& exam) {
  if (!exam.exists("pg_twophase") && !exam.exists("backup_label"))
    return find_lost_prepared_transactions(exam);
  for (const std::string& name : list_directory(exam.directory.path("pg_twophase"))) {
    if (!is_two_phase_file_name(name)) continue;
    const std::string path = "pg_twophase/" + name;
    std::uint64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number, 16);
    const Xid xid = FullXid{number}.xid();
    ++exam.state.prepared_transactions;
    try {
      if (parse_prepared_transaction(contents_of(exam, path), exam.directory.version()).xid != xid)
        throw Damage(ProblemCode::state_file, "it holds another transaction than its name says");
    } catch (const Damage& damage) {
      Flaw flaw{ProblemCode::state_file,
                message_on(exam, path, damage),
                std::string(kRepairLosesNothing),
                Cure::lossless,
                Bars::writing,
                {{Change::Kind::remove_file, path}}};
      choose_cure_for_prepared(exam, path, xid, flaw);
      exam.add(std::move(flaw));
    }
  }
}

// readTimeLineHistory, timeline.c. The server does without a file that is missing.
void check_history(Examination& exam) {
  const std::uint32_t timeline = exam.directory.control().checkpoint().timeline;
  if (timeline == 1) return;
  const std::string path = datadir::history_path(exam.directory, timeline);
  const auto bytes = read_file(path, std::size_t{16} << 20);
  std::istringstream history(bytes ? std::string(as_text(*bytes)) : "");
  unsigned previous = 0;
  for (std::string line; std::getline(history, line);) {
    const std::size_t start = line.find_first_not_of(" \t\r");
    if (start == std::string::npos || line[start] == '#' || line[start] == '\0') continue;
    unsigned parent = 0;
    unsigned half = 0;
    if (std::sscanf(line.c_str(), "%9u %8X/%8X", &parent, &half, &half) == 3 &&
        std::exchange(previous, parent) < parent && parent < timeline)
      continue;
    return exam.add({ProblemCode::state_file, fmt::format("{} is no timeline history", path),
                     "Copy the file from the WAL archive or a standby. A primary also starts "
                     "without it, but cannot serve a base backup then."});
  }
}

}  // namespace

void check_state_files(Examination& exam) {
  check_lock_file(exam);
  check_origins(exam);
  check_slots(exam);
  check_prepared_transactions(exam);
  check_history(exam);
}

}  // namespace pgpvac::startup
