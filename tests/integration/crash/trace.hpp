// What a run did to its files, across all its processes, in the order in which it happened.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pgpvac/options.hpp"

namespace pgpvac::test {

struct Operation {
  enum class Kind : std::uint8_t { write, allocate, resize, punch, rename, remove, sync };
  enum class Outcome : std::uint8_t { done, failed, left_out };

  Kind kind = Kind::write;
  std::string path;
  std::uint64_t number = 0;  // the offset of a write or a hole, or a size
  std::string bytes;         // what is written, or the new name
  Outcome outcome = Outcome::done;
  std::uint64_t hole_size = 0;

  bool failed() const { return outcome == Outcome::failed; }
};

using Trace = std::vector<Operation>;

// What a file or a folder is for: "control", "wal", "wal folder", "relation", "journal" and so on.
std::string role_of(const std::string& path);
// Such as "sync wal".
std::string class_of(const Operation& operation);

// One operation of that class fails, after so many have passed.
struct Fault {
  std::string operation_class;
  std::size_t after = 0;
  int error_number = 0;
};

struct Recording {
  Trace trace;
  std::string failure;  // its cause, place and next step; empty if the run ended well
  std::uint64_t most_index_passes = 0;
  std::string methods_that_deleted_pages;  // each between spaces
  std::string notes;                       // a line each
};

// Runs the library in a child process. The files really change.
Recording record(const Options& options, const std::optional<Fault>& fault = {});

}  // namespace pgpvac::test
