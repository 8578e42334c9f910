#include "modes/startup/wal_evidence.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "base/byte_reader.hpp"
#include "datadir/wal_segments.hpp"
#include "format/transaction_records.hpp"
#include "format/wal_blocks.hpp"
#include "format/wal_record.hpp"
#include "storage/fork_size.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac::startup {
namespace {

constexpr RecordType kOnlineCheckpoint{ResourceManager::xlog,
                                       0x10};  // XLOG_CHECKPOINT_ONLINE, pg_control.h
constexpr RecordType kBackupEnd{ResourceManager::xlog, 0x50};       // XLOG_BACKUP_END
constexpr RecordType kPrepare{ResourceManager::transaction, 0x10};  // XLOG_XACT_PREPARE, xact.h

std::optional<LoggedCheckpoint> checkpoint_in(Bytes record, Lsn lsn, const Version& version) {
  const RecordType type = operation_of(record);
  if (type != record_type::kShutdownCheckpoint && type != kOnlineCheckpoint) return std::nullopt;
  const auto contents = decode_checkpoint(main_data_without_blocks(record), version);
  if (!contents || !contents->next_xid.xid().normal() || !contents->oldest_xid.normal() ||
      contents->redo > lsn)
    return std::nullopt;
  return LoggedCheckpoint{lsn, *contents, type == record_type::kShutdownCheckpoint};
}

LoggedSettings read_logged_settings(ByteReader data, const Version& version) {
  return {.max_connections = data.read<std::int32_t>(),
          .max_worker_processes = data.read<std::int32_t>(),
          .max_wal_senders = version.control_has_max_wal_senders() ? data.read<std::int32_t>() : 0,
          .max_prepared_transactions = data.read<std::int32_t>(),
          .max_locks_per_transaction = data.read<std::int32_t>(),
          .wal_level = data.read<WalLevel>(),
          .wal_log_hints = data.read<std::uint8_t>(),
          .track_commit_timestamp = data.read<std::uint8_t>()};
}

// Looking at the clock for each record would take longer than reading it.
class Poller {
 public:
  explicit Poller(const workers::Requests& requests) : requests_(requests) {}
  void operator()() {
    if (++calls_ % 4096 == 0) requests_.throw_if_stopping();
  }

 private:
  const workers::Requests& requests_;
  unsigned calls_ = 0;
};

class WalSearch {
 public:
  WalSearch(const Version& version, const std::function<bool(Xid)>& is_open, WalRemains& found)
      : version_(version), is_open_(is_open), found_(found) {}

  void take(Bytes record, Lsn lsn) {
    found_.last_record = lsn;
    const RecordType type = operation_of(record);
    ByteReader data(main_data_without_blocks(record), ProblemCode::state_file);
    try {
      if (const auto checkpoint = checkpoint_in(record, lsn, version_)) {
        found_.checkpoint = checkpoint;
        found_.images.assign(images_.begin(), images_.end());
        std::erase_if(found_.images,
                      [&](const auto& image) { return image.second >= checkpoint->contents.redo; });
      } else if (type == record_type::kParameterChange) {
        found_.settings = read_logged_settings(data, version_);
      } else if (type == record_type::kRelationMapUpdate) {
        RelationMapUpdate update = parse_relation_map_update(data.rest());
        found_.mappers[update.database] = std::move(update.file);
      } else if (type == kPrepare) {
        take_prepared(data.rest(), lsn);
      } else {
        take_images(record, lsn);
      }
    } catch (const Damage&) {
      // A record that is too short tells nothing.
    }
  }

 private:
  // xl_xact_prepare, xact.h: the XID follows a magic number and a length.
  void take_prepared(Bytes data, Lsn lsn) {
    ByteReader reader(data, ProblemCode::state_file);
    reader.skip(2 * sizeof(std::uint32_t));
    const auto xid = reader.read<Xid>();
    if (is_open_(xid)) found_.prepared[xid.value] = {lsn, {data.begin(), data.end()}};
  }

  void take_images(Bytes record, Lsn lsn) {
    constexpr std::size_t kMostImages = 4096;
    parse_record(record, version_, parsed_);
    for (const BlockReference& block : parsed_.blocks) {
      if (!block.image || block.address.fork != Fork::main) continue;
      if (images_.size() == kMostImages) images_.pop_front();
      images_.emplace_back(block.address, lsn);
    }
  }

  const Version& version_;
  const std::function<bool(Xid)>& is_open_;
  WalRemains& found_;
  ParsedRecord parsed_;
  std::deque<std::pair<BlockAddress, Lsn>> images_;
};

// Where the first record that begins on the page lies, if there is one.
std::optional<Lsn> first_record_on(datadir::WalSegments& segments, Lsn start) {
  Page page;
  if (!segments.read(start, page) || !segments.layout().is_header_of(page.data(), start))
    return std::nullopt;
  const Lsn first = segments.layout().skip_header(start) +
                    align_up(WalLayout::continued_bytes(page.data()), kMaxAlign);
  return first - start < kPageSize ? std::optional(first) : std::nullopt;
}

}  // namespace

Replayable read_replayable(const datadir::DataDirectory& directory, Lsn redo,
                           std::uint32_t timeline, const workers::Requests& requests) {
  datadir::WalSegments segments(directory, timeline);
  WalReader reader = segments.read_from(redo);
  Poller poll(requests);
  Replayable found;
  while (const std::optional<Bytes> record = reader.next()) {
    poll();
    const auto checkpoint = checkpoint_in(*record, reader.tail().last_record, directory.version());
    if (checkpoint && checkpoint->contents.redo == redo && !found.checkpoint)
      found.checkpoint = checkpoint;
    found.ends_backup |= operation_of(*record) == kBackupEnd &&
                         std::ranges::equal(main_data_without_blocks(*record), bytes_of(redo));
  }
  found.last_record = reader.tail().last_record;
  found.end = reader.tail().end;
  return found;
}

WalRemains search_wal(const datadir::DataDirectory& directory,
                      const std::function<bool(Xid)>& is_open, const workers::Requests& requests) {
  WalRemains found;
  const WalLayout layout(directory.version(), directory.control());
  std::set<std::uint64_t> numbers;
  for (const std::string& name : list_directory(directory.wal_path())) {
    const std::optional<std::uint64_t> number = layout.segment_named(name);
    if (!number) continue;
    numbers.insert(*number);
    found.last_segment = std::max(found.last_segment, *number);
    found.timeline = std::max(found.timeline, WalLayout::timeline_named(name));
  }

  datadir::WalSegments segments(directory, found.timeline);
  WalSearch search(directory.version(), is_open, found);
  Poller poll(requests);
  Lsn page;
  for (const std::uint64_t number : numbers) {
    page = std::max(page, layout.start_of(number));
    for (; layout.segment_of(page) == number; page = page + kPageSize) {
      poll();
      const std::optional<Lsn> first = first_record_on(segments, page);
      if (!first) continue;
      WalReader reader = segments.read_from(*first);
      while (const std::optional<Bytes> record = reader.next()) {
        poll();
        search.take(*record, reader.tail().last_record);
      }
      page = {(reader.tail().end.value - 1) / kPageSize * kPageSize};
    }
  }
  return found;
}

// A page that is missing or blank tells nothing, as its relation may have been dropped or truncated
// since.
bool has_data_reached_checkpoint(const datadir::DataDirectory& directory, const WalRemains& wal) {
  return std::ranges::none_of(wal.images, [&](const auto& image) {
    const std::string path = directory.fork_path(image.first.relation, Fork::main);
    storage::PageReader file(path, storage::measure_fork(path).end, false);
    Page page;
    if (image.first.block >= file.end() || file.try_read(image.first.block, page)) return false;
    return Lsn{} < page.view().lsn() && page.view().lsn() < image.second;
  });
}

}  // namespace pgpvac::startup
