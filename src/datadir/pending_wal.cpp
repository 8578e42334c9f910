#include "datadir/pending_wal.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "format/wal_reader.hpp"
#include "format/wal_record.hpp"

namespace pgpvac::datadir {
namespace {

using Timelines = std::set<std::uint32_t, std::greater<>>;  // newest first

std::string text_of(const std::string& path) {
  const auto bytes = read_file(path, std::size_t{16} << 20);
  return bytes ? std::string(as_text(*bytes)) : "";
}

std::string history_path(const DataDirectory& directory, std::uint32_t timeline) {
  return directory.path(fmt::format("pg_wal/{:08X}.history", timeline));
}

struct RedoPoint {
  Lsn lsn;
  std::uint32_t timeline = 0;
};

// A base backup's pg_control may be later than its other files, so its label decides.
RedoPoint redo_point(const DataDirectory& directory) {
  const std::string label = directory.path("backup_label");
  const Checkpoint checkpoint = directory.control().checkpoint();
  if (!path_exists(label)) return {checkpoint.redo, checkpoint.timeline};
  std::uint32_t high = 0;
  std::uint32_t low = 0;
  std::uint32_t timeline = 0;
  if (std::sscanf(text_of(label).c_str(), "START WAL LOCATION: %8X/%8X (file %8X", &high, &low,
                  &timeline) != 3) {
    throw Error("backup_label does not say where the backup's WAL starts", label,
                "Restore this file from the backup. Do not remove it.");
  }
  return {{std::uint64_t{high} << 32 | low}, timeline};
}

// The timeline and its ancestors. Each line of a history file starts with one of them.
Timelines ancestry(const DataDirectory& directory, std::uint32_t timeline) {
  Timelines timelines{timeline};
  std::istringstream history(text_of(history_path(directory, timeline)));
  for (std::string line; std::getline(history, line);) {
    const auto parent = static_cast<std::uint32_t>(std::strtoul(line.c_str(), nullptr, 10));
    if (parent != 0 && parent < timeline) timelines.insert(parent);
  }
  return timelines;
}

// Reads each segment from the newest of some timelines that has it, as recovery does.
class Segments {
 public:
  Segments(const DataDirectory& directory, const WalLayout& layout, Timelines timelines)
      : folder_(directory.path("pg_wal/")), layout_(layout), timelines_(std::move(timelines)) {}

  bool read(Lsn lsn, Page& page) {
    if (const std::uint64_t segment = layout_.segment_of(lsn); segment != segment_) open(segment);
    return file_ && file_->read_some(lsn.value % layout_.segment_bytes(), page.bytes) == kPageSize;
  }

 private:
  void open(std::uint64_t segment) {
    segment_ = segment;
    for (const std::uint32_t timeline : timelines_) {
      file_ = File::open_if_exists(folder_ + layout_.segment_name(segment, timeline),
                                   O_RDONLY | O_NONBLOCK);
      if (file_) return;
    }
  }

  std::string folder_;
  const WalLayout& layout_;
  Timelines timelines_;
  std::optional<std::uint64_t> segment_;
  std::optional<File> file_;
};

}  // namespace

std::vector<TablespaceCreation> tablespaces_to_be_created(const DataDirectory& directory) {
  const WalLayout layout(directory.version(), directory.control());
  const RedoPoint redo = redo_point(directory);
  Timelines targets;
  for (const std::string& name : list_directory(directory.path("pg_wal"))) {
    if (layout.segment_named(name) < layout.segment_of(redo.lsn)) continue;
    const std::uint32_t timeline = WalLayout::timeline_named(name);
    if (timeline >= redo.timeline) targets.insert(timeline);
  }

  std::vector<TablespaceCreation> creations;
  for (const std::uint32_t target : targets) {
    Segments segments(directory, layout, ancestry(directory, target));
    WalReader reader(
        layout, [&](Lsn lsn, Page& page) { return segments.read(lsn, page); }, redo.lsn);
    while (const std::optional<Bytes> record = reader.next()) {
      if (operation_of(*record) != record_type::kCreateTablespace) continue;
      if (const auto created = parse_tablespace_creation(main_data_without_blocks(*record)))
        creations.push_back({created->tablespace, created->location, reader.tail().last_record});
    }
  }
  return creations;
}

std::map<std::string, std::string> tablespaces_before_replay(const DataDirectory& directory) {
  std::map<std::string, std::string> places;
  for (const std::string& name : list_directory(directory.path("pg_tblspc")))
    places[name] = directory.path("pg_tblspc/" + name);
  if (!path_exists(directory.path("backup_label"))) return places;

  // Each line is an OID, a blank and a path, in which a backslash protects the next character.
  std::string line;
  bool escaped = false;
  for (const char character : text_of(directory.path("tablespace_map")) + '\n') {
    if (std::exchange(escaped, !escaped && character == '\\') ||
        (character != '\\' && character != '\n' && character != '\r')) {
      line += character;
    } else if (!escaped) {
      if (const std::size_t blank = line.find(' '); blank != std::string::npos)
        places[line.substr(0, blank)] = line.substr(blank + 1);
      line.clear();
    }
  }
  return places;
}

std::optional<std::uint32_t> later_timeline_in_pg_wal(const DataDirectory& directory) {
  const std::uint32_t own = std::max(directory.control().checkpoint().timeline,
                                     directory.control().min_recovery_timeline());
  std::uint32_t newest = own;
  while (newest < UINT32_MAX && path_exists(history_path(directory, newest + 1))) ++newest;
  return newest == own ? std::nullopt : std::optional(newest);
}

}  // namespace pgpvac::datadir
