// A tiny cluster with a little of everything to vacuum, which can be put into any state quickly,
// and the server's verdict on that state.
#pragma once

#include "integration/crash/storage.hpp"
#include "support/server/cluster.hpp"

namespace pgpvac::test {

// With one, the WAL's old segments are archived and not yet removed.
enum class Archive { off, on };

// The segment that a file in archive_status is about.
std::string segment_of_status(const std::string& path);

// How a stage differs from the usual one.
struct Scene {
  std::string name = "usual";  // scenes of one name share their tables and their archive
  std::string more;            // SQL for further tables and rows
  Archive archive = Archive::off;
  Settings settings;
  std::string examination;  // further lines for the server, whose answers must stay the same
  bool rows_move = false;
};

// What the server must find, beside all rows.
struct Expected {
  bool unlogged_emptied = false;
  bool no_stray_files = false;
};

class Stage {
 public:
  explicit Stage(Scene scene = {});

  const Files& original() const { return original_; }
  // For a thorough vacuum, with a checkpoint after every 2 MB of WAL.
  Options options() const;
  const std::string& undo_file() const { return undo_file_; }

  // Makes the files the original ones, with these changes.
  void show(const Overlay& overlay);
  Files files() const;
  Files after_server_start() const;
  bool is_shut_down() const;
  bool is_fenced() const;

  // These throw, and say what is wrong.
  // The server recovers if it must, finds all rows and sound indexes, and goes on working.
  void require_nothing_lost(Expected expected) const;
  void require_fenced() const;
  void require_original_bytes() const;

 private:
  Finished single_user(const std::string& commands) const;
  std::string verdict(const std::string& first, bool may_have_strays = false) const;

  Scene scene_;
  Cluster cluster_;
  std::string undo_file_;
  Files original_;
  std::map<std::string, std::uint64_t> inodes_;  // of files as show() left them, if original
  std::string verdict_;
  std::string verdict_after_recovery_;  // which empties the unlogged table
};

}  // namespace pgpvac::test
