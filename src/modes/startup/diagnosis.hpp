// Why the server would not start, accept a connection or take a checkpoint, and what would cure it.
//
// The survey of modes/check reads the relations, and takes pg_control at its word. This reads all
// else that start-up reads, and holds pg_control against the WAL and the data. It only plans:
// mend.hpp carries the plan out. docs/startup.md has the list, and the reasons.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "workers/runtime.hpp"

namespace pgpvac::startup {

// One step of a cure. The path is relative to the data directory.
struct Change {
  enum class Kind { make_folder, remove_folder, replace_file, patch_file, remove_file };

  Kind kind;
  std::string path;
  std::vector<std::byte> bytes;
  std::uint64_t offset = 0;      // of a patch
  bool follows_control = false;  // it is safe only once pg_control is written
};

enum class Cure {
  lossless,
  lossy,  // it needs --discard-damaged
  none,
};

// What this tool cannot do either, for as long as a flaw remains.
enum class Bars { nothing, writing, reading };

struct Flaw {
  ProblemCode code;
  std::string message;
  std::string advice;  // empty where that of the code holds
  Cure cure = Cure::none;
  Bars bars = Bars::nothing;
  std::vector<Change> changes;
  std::string aftermath;  // what the user must know once it is cured
  bool needs_new_control = false;
  std::uint64_t count = 1;
};

// pg_control as it ought to be.
struct NewControl {
  enum class Checkpoint {
    in_wal,       // the WAL has it already
    to_append,    // only counters change, so it can follow the last one, and standbys can follow it
    new_segment,  // it starts a WAL of its own, past all that there was
  };

  ControlFile file;
  Checkpoint checkpoint = Checkpoint::in_wal;
  bool helps_reading = true;      // the relations are better judged by it than by the old one
  bool doubts_checksums = false;  // a page that fails its checksum may be sound
};

struct Diagnosis {
  std::vector<Flaw> flaws;
  std::optional<NewControl> control;
  std::vector<std::string> notes;
  bool has_read_pages = false;
};

// Reading every page of the cluster is what proves pg_control wrong. That takes as long as a check,
// so it waits for a reason: one that the diagnosis finds, or one that the caller has.
enum class Depth { as_needed, every_page };

// `config_file` may be empty. A request to stop is thrown as workers::Stopped.
Diagnosis diagnose(const datadir::DataDirectory& directory, const std::string& config_file,
                   Depth depth, const workers::Runtime& runtime);

// Such a reason: the catalogs hold OIDs that the counter has not reached, although it is unlikely
// to have wrapped around.
bool has_oids_ahead(std::span<const catalog::Database> databases, Oid next_oid);

}  // namespace pgpvac::startup
