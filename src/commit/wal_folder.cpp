#include "commit/wal_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/file_space.hpp"
#include "base/problem.hpp"
#include "format/wal_record.hpp"

namespace pgpvac::commit {
namespace {

// A new segment has this name until it is complete. After a crash, the server removes files whose
// names start with "xlogtemp." (RemoveTempXlogFiles).
constexpr const char* kTempSegmentName = "xlogtemp.pgpvac";

bool is_checkpoint(Bytes record, const datadir::DataDirectory& directory) {
  try {
    const DecodedRecord decoded = decode_record(record, directory.version());
    if (decoded.type != record_type::kShutdownCheckpoint) return false;
    const auto logged = decode_checkpoint(decoded.main_data, directory.version());
    const Checkpoint copy = directory.control().checkpoint();
    return logged && logged->redo == directory.control().checkpoint_lsn() &&
           logged->redo == copy.redo && logged->timeline == copy.timeline &&
           logged->next_xid == copy.next_xid;
  } catch (const Damage&) {
    return false;
  }
}

}  // namespace

WalFolder::WalFolder(const datadir::DataDirectory& directory)
    : directory_(directory),
      layout_(directory.version(), directory.control()),
      path_(directory.wal_path()) {}

std::string WalFolder::segment_path(std::uint64_t segment) const {
  return path_ + "/" + layout_.segment_name(segment);
}

std::string WalFolder::status_path(const std::string& segment_name, const char* status) const {
  return fmt::format("{}/archive_status/{}.{}", path_, segment_name, status);
}

bool WalFolder::has_segment(std::uint64_t segment) const {
  return file_size(segment_path(segment)) == layout_.segment_bytes();
}

std::vector<std::uint64_t> WalFolder::segments_from(std::uint64_t first) const {
  std::vector<std::uint64_t> segments;
  for (const std::string& name : list_directory(path_)) {
    const std::optional<std::uint64_t> segment = layout_.segment_named(name);
    if (segment && *segment >= first && name == layout_.segment_name(*segment))
      segments.push_back(*segment);
  }
  return segments;
}

WalReader WalFolder::read_from_checkpoint() const {
  auto read_page = [this, file = std::make_shared<std::optional<File>>()](Lsn lsn, Page& page) {
    const std::string path = segment_path(layout_.segment_of(lsn));
    if (!*file || (*file)->path() != path) *file = File::open_if_exists(path, O_RDONLY);
    return *file &&
           (*file)->read_some(lsn.value % layout_.segment_bytes(), page.bytes) == kPageSize;
  };
  const Lsn checkpoint = directory_.control().checkpoint_lsn();
  WalReader reader(layout_, std::move(read_page), checkpoint);
  const std::optional<Bytes> record = reader.next();
  if (!record || !is_checkpoint(*record, directory_) ||
      !has_segment(layout_.segment_of(checkpoint))) {
    throw Error(
        fmt::format("the shutdown checkpoint that pg_control names, at {}, is not in the WAL",
                    to_string(checkpoint)),
        segment_path(layout_.segment_of(checkpoint)),
        "Check that pg_wal is mounted and belongs to this cluster. If it is lost, --check says "
        "what --repair can do.");
  }
  return reader;
}

bool WalFolder::has_checkpoint() const {
  try {
    read_from_checkpoint();
    return true;
  } catch (const Error& error) {
    if (error.error_number() != 0) throw;
    return false;
  }
}

WalTail WalFolder::tail_at_shutdown() const {
  WalReader reader = read_from_checkpoint();
  if (!reader.next()) return reader.tail();
  throw Error(
      "the WAL goes on after the shutdown checkpoint that pg_control names, so pg_wal may be newer "
      "than the data, or belong to another copy",
      segment_path(layout_.segment_of(reader.tail().last_record)),
      "If pg_wal is this directory's own and its later records are of no use, start and stop the "
      "server once.");
}

std::uint64_t WalFolder::space_to_append(Lsn end, std::uint64_t bytes) const {
  std::uint64_t space = 0;
  for (std::uint64_t segment = layout_.segment_of(end);
       bytes > 0 && layout_.start_of(segment) < end + bytes; ++segment) {
    // Only whole segments can be made.
    space += has_segment(segment) ? std::min(bytes, space_to_overwrite(segment_path(segment)))
                                  : layout_.segment_bytes();
  }
  return space;
}

void WalFolder::create_segment(Disk& disk, std::uint64_t segment) const {
  const std::string temporary = fmt::format("{}/{}", path_, kTempSegmentName);
  disk.allocate(temporary, layout_.segment_bytes());
  disk.sync_one(temporary);
  disk.rename(temporary, segment_path(segment));
}

void WalFolder::start_anew(Disk& disk) const {
  const ControlFile& control = directory_.control();
  const std::uint64_t segment = layout_.segment_of(control.checkpoint_lsn());
  WalEncoder encoder(layout_);
  encoder.start(layout_.start_of(segment), Lsn{}, kPageSize);
  encoder.append(shutdown_checkpoint_record(control, control.checkpoint()), {});
  encoder.append_zeros();
  create_segment(disk, segment);
  disk.write_pieces(segment_path(segment), 0, encoder.pieces());
  disk.sync(std::array{segment_path(segment), path_});
}

// The status file needs no sync. If it is lost, the server creates it before it would remove the
// segment (XLogArchiveCheckDone).
void WalFolder::mark_ready(Disk& disk, std::uint64_t segment) const {
  const std::string name = layout_.segment_name(segment);
  if (!path_exists(status_path(name, "done"))) disk.write_at(status_path(name, "ready"), 0, {});
}

std::vector<std::uint64_t> WalFolder::obsolete_segments(Lsn redo,
                                                        const Retention& retention) const {
  if (retention.summaries) return {};
  const Lsn needed =
      std::min(retention.oldest_slot, Lsn{redo.value - std::min(redo.value, retention.keep_bytes)});
  std::vector<std::uint64_t> obsolete;
  for (const std::uint64_t segment : segments_from(0)) {
    if (segment >= layout_.segment_of(needed)) break;
    const std::string name = layout_.segment_name(segment);
    const bool awaits_archiver = (retention.archive && !path_exists(status_path(name, "done"))) ||
                                 path_exists(status_path(name, "ready"));
    if (!awaits_archiver && has_segment(segment)) obsolete.push_back(segment);
  }
  return obsolete;
}

void WalFolder::recycle(Disk& disk, Lsn redo, std::span<const std::uint64_t> obsolete) const {
  std::uint64_t future = layout_.segment_of(redo) + 1;
  std::vector<std::string> statuses;
  for (const std::uint64_t segment : obsolete) {
    while (path_exists(segment_path(future))) ++future;
    disk.rename(segment_path(segment), segment_path(future));
    std::string done = status_path(layout_.segment_name(segment), "done");
    if (path_exists(done)) statuses.push_back(std::move(done));
  }
  // The renames must be durable before the .done files go. If a crash brought back an old name
  // without its .done file, the server would archive that segment a second time.
  disk.sync_one(path_);
  for (const std::string& status : statuses) disk.remove(status);
}

void WalFolder::write_again(Disk& disk, Lsn first, Lsn end) const {
  std::vector<std::byte> buffer(std::size_t{1} << 20);  // divides every segment size
  std::vector<std::string> changed{path_};
  for (Lsn next = first; next < end;) {
    const std::string path = segment_path(layout_.segment_of(next));
    const std::uint64_t offset = next.value % layout_.segment_bytes();
    const MutableBytes part =
        MutableBytes(buffer).first(std::min(end - next, buffer.size() - offset % buffer.size()));
    File::open(path, O_RDONLY).read(offset, part);
    disk.write_at(path, offset, part);
    if (changed.back() != path) changed.push_back(path);
    next = next + part.size();
  }
  disk.sync(changed);
}

void WalFolder::wipe_after(Disk& disk, Lsn end) const {
  const Page zeros{};
  std::vector<std::string> changed;
  for (const std::uint64_t segment : segments_from(layout_.segment_of(end))) {
    const std::string path = segment_path(segment);
    const File file = File::open(path, O_RDONLY);
    const Lsn start = layout_.start_of(segment);
    std::vector<Extent> extents;
    for (Lsn page = std::max(start, Lsn{end.value / kPageSize * kPageSize});
         page < layout_.start_of(segment + 1); page = page + kPageSize) {
      std::array<std::byte, kPageHeaderSize> header{};
      file.read_some(page - start, header);
      if (!layout_.is_header_of(header.data(), page)) continue;
      const Lsn first = std::max(page, end);
      extents.push_back({&path, first - start, Bytes(zeros.bytes).subspan(first - page)});
    }
    if (extents.empty()) continue;
    disk.write(extents);
    changed.push_back(path);
  }
  disk.sync(changed);
  const std::string temporary = fmt::format("{}/{}", path_, kTempSegmentName);
  if (path_exists(temporary)) disk.remove(temporary);
}

}  // namespace pgpvac::commit
