// pgpvac-offline.rewrite, which tells a later run what an interrupted rewrite has left to do.
// docs/rewrite.md has the format, which every later release must read.
#pragma once

#include <optional>

#include "commit/session.hpp"
#include "modes/rewrite/job.hpp"

namespace pgpvac::rewrite {

// A table whose old blocks are being given back.
struct TableUnderWay {
  // What stays the same from its first block to its last.
  struct Terms {
    Oid database;
    Oid table;
    Xid oldest_xmin;
    std::uint32_t only_indexes = 0;
    std::uint32_t logs_new_files = 0;
    std::uint32_t window_pages = 0;
    std::uint64_t checkpoint_bytes = 0;
    std::uint32_t map_crc = 0;  // of pgpvac-offline.rewrite.map
    std::uint32_t padding = 0;
  };
  static_assert(sizeof(Terms) == 40);

  struct SavedPart {
    Oid relation;
    Oid old_file;
    Oid new_file;
    BlockNumber old_end;
    Outcome outcome;
  };
  static_assert(sizeof(SavedPart) == 96);

  Terms terms;
  std::vector<SavedPart> parts;
  // The parts before this one are complete and durable, and so is what this one's tasks have
  // written.
  std::uint32_t part = 0;
  std::vector<std::byte> carried;  // PartWork::carried, without the zeros at its end
  // Its old blocks that were released last. They may not have been given back yet.
  std::vector<BlockRange> released;
};

struct ProgressFile {
  std::uint64_t system_identifier = 0;
  // The old and the new files of the tables at hand. Whichever no catalog names is left over.
  std::vector<RelFileLocator> files;
  std::optional<TableUnderWay> under_way;

  std::vector<std::byte> encode() const;
  // Throws Damage.
  static ProgressFile decode(Bytes bytes);

  // Replaces the file, atomically and durably.
  void save(commit::Session& session) const;
  // Nothing if there is none. Throws Damage, also if it is another cluster's.
  static std::optional<ProgressFile> load(const datadir::DataDirectory& directory);
  // With the TID map. If a crash brings them back, the next run finds nothing left to do.
  static void remove(const datadir::DataDirectory& directory, commit::Disk& disk);
};

}  // namespace pgpvac::rewrite
