#include "commit/replay.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <set>

#include "base/byte_reader.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/problem.hpp"
#include "commit/journal_format.hpp"
#include "commit/journaling_disk.hpp"
#include "commit/session.hpp"
#include "commit/shadow_file.hpp"
#include "commit/transaction.hpp"
#include "format/checksum.hpp"
#include "format/wal_record.hpp"
#include "storage/fork_reader.hpp"

namespace pgpvac::commit {
namespace {

class Replay {
 public:
  Replay(const datadir::DataDirectory& directory, Disk& disk)
      : directory_(directory), disk_(disk), checkpoint_(directory.control().checkpoint()) {}

  // The records that are not named here matter to standbys and to logical decoding alone.
  void apply(DecodedRecord record, Lsn end) {
    const RecordType type = record.type.operation();
    const Bytes data = record.main_data;
    if (is_new_file_image(type, data)) return;
    for (DecodedImage& image : record.images) restore(image, end);
    if (record.xid == checkpoint_.next_xid.xid())
      checkpoint_.next_xid = checkpoint_.next_xid.next();

    StorageManager files(directory_, disk_);
    if (record.type == record_type::kTruncate) {
      files.truncate(std::array{parse_truncation(data)});
    } else if (type == record_type::kShutdownCheckpoint) {
      checkpoint_ = decode_checkpoint(data, directory_.version()).value_or(checkpoint_);
    } else if (type == record_type::kNextOid) {
      checkpoint_.next_oid = ByteReader(data, ProblemCode::state_file).read<Oid>();
    } else if (type == record_type::kRelationMapUpdate) {
      files.write_relation_map(parse_relation_map_update(data));
    } else if (type == record_type::kCommitWithInfo) {
      apply_commit(directory_, disk_, record.xid, parse_transaction_end(data), checkpoint_);
    } else if (type == record_type::kAbortWithInfo) {
      files.drop(parse_transaction_end(data).dropped);
    }
  }

  void sync() {
    // A transaction may have dropped a file after its pages were restored.
    std::erase_if(touched_, [](const std::string& path) { return !path_exists(path); });
    disk_.sync(std::vector(touched_.begin(), touched_.end()));
  }
  const Checkpoint& checkpoint() const { return checkpoint_; }

 private:
  void restore(DecodedImage& image, Lsn end) {
    const auto& [relation, fork, block] = image.address;
    if (!image.page.view().is_new()) {
      image.page.set_lsn(end);
      if (directory_.control().has_checksums())
        image.page.set_checksum(page_checksum(image.page.view(), block));
    }
    const std::string path = datadir::segment_path(directory_.fork_path(relation, fork),
                                                   block.value / kBlocksPerSegment);
    if (touched_.insert(path).second) touched_.insert(parent_path(path));
    disk_.write_at(path, storage::offset_in_segment(block), image.page.bytes);
  }

  const datadir::DataDirectory& directory_;
  Disk& disk_;
  Checkpoint checkpoint_;
  std::set<std::string> touched_;
};

void roll_back_unlogged(const datadir::DataDirectory& directory, Disk& disk) {
  const std::string path = directory.path(kUnloggedJournalName);
  const std::optional<File> file = File::open_if_exists(path, O_RDONLY);
  if (!file) return;
  try {
    JournalReader journal = read_journal(*file);
    const std::optional<RunStamp> stamp = directory.control().stamp();
    if (stamp && journal.header().run_id == stamp->run_id)
      roll_back(journal, directory.root(), disk);
  } catch (const Damage& damage) {
    throw Error(
        fmt::format("the journal that guards unlogged tables is unusable: {}", damage.what()), path,
        "Start the server: its recovery empties the unlogged tables and keeps all else.");
  }
}

// Lists `path` and what lies up to `levels` below it. The limit also ends any loop of links.
void list_tree(const std::string& path, int levels, std::vector<std::string>& paths) {
  if (!path_exists(path)) return;  // a link to nowhere
  paths.push_back(path);
  if (levels == 0 || !path_exists(path + "/.")) return;
  for (const std::string& name : list_directory(path))
    list_tree(fmt::format("{}/{}", path, name), levels - 1, paths);
}

// Every file and folder that a run without WAL may have written. A tablespace's files are four
// levels down: pg_tblspc/OID/VERSION/DATABASE/FILE.
std::vector<std::string> relation_paths(const datadir::DataDirectory& directory) {
  std::vector<std::string> paths;
  for (const char* name : {"global", "base", "pg_tblspc"})
    list_tree(directory.path(name), 4, paths);
  return paths;
}

// A shadow that was not renamed is incomplete, and its segment is untouched. A rename may not be
// durable yet, and must be before the next run counts on the new segment.
void settle_shadows(const datadir::DataDirectory& directory, Disk& disk) {
  if (!path_exists(directory.path(kUnloggedJournalName))) return;
  std::set<std::string> folders;
  for (const std::string& path : relation_paths(directory)) {
    if (path.ends_with("_init")) folders.insert(parent_path(path));
    if (is_shadow(path)) disk.remove(path);
  }
  disk.sync(std::vector(folders.begin(), folders.end()));
}

}  // namespace

void finish_interrupted_run(const datadir::DataDirectory& directory, const Policy& policy,
                            Disk& disk) {
  log::info("finishing an interrupted run");
  const WalFolder folder(directory);
  WalReader reader = folder.read_from_checkpoint();
  settle_shadows(directory, disk);
  roll_back_unlogged(directory, disk);

  // After a kill, WAL that can be read may be in the page cache only. It must be durable before
  // any of its pages is written.
  WalReader ahead = folder.read_from_checkpoint();
  while (ahead.next()) {
  }
  folder.write_again(disk, reader.tail().end, ahead.tail().end);
  if (!policy.wal) disk.sync(relation_paths(directory));

  Replay replay(directory, disk);
  try {
    while (const std::optional<Bytes> record = reader.next()) {
      replay.apply(decode_record(*record, directory.version()), reader.tail().end);
    }
  } catch (const Damage& damage) {
    throw Error(fmt::format("{}, at {}", damage.what(), to_string(reader.tail().last_record)),
                folder.path(), "Start the server, which recovers as after a crash.");
  }
  replay.sync();
  folder.wipe_after(disk, reader.tail().end);

  Session session(directory, policy, disk, reader.tail());
  session.next_checkpoint() = replay.checkpoint();
  const std::optional<RunStamp> stamp = directory.control().stamp();
  if (stamp && stamp->phase == RunPhase::low_space) {
    session.set_fence(Fence::low_space);
  } else {
    session.finish();
  }
}

}  // namespace pgpvac::commit
