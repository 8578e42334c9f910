// A model of a filesystem that promises no more than POSIX does.
//
// A file's contents and size are safe after a sync of that file, and its name after a sync of its
// folder. Of the rest, a power cut keeps any part, in any order. So a hole may also be punched
// in part. Only a sector's write and a rename are atomic. What a failed sync should have saved can
// still be read, but no later sync saves it.
#pragma once

#include <map>
#include <memory>
#include <random>

#include "integration/crash/trace.hpp"

namespace pgpvac::test {

using Random = std::mt19937_64;
// Contents by absolute path.
using Files = std::map<std::string, std::string>;
// Those that may differ from the original; null for one that is gone.
using Overlay = std::map<std::string, const std::string*>;

class Storage {
 public:
  explicit Storage(const Files& original) : original_(original) {}

  // Makes these all the files, durably.
  void start_from(const Files& files);
  void apply(const Operation& operation);
  void cut_power(Random& random);
  // What a reader sees now. Valid until the next change.
  Overlay files() const;

 private:
  struct Inode {
    std::string durable;
    std::string current;
    std::vector<Operation> unsynced;
  };
  using Names = std::map<std::string, std::shared_ptr<Inode>>;
  // A creation has no `from`, and a removal no `to`.
  struct Move {
    std::string from;
    std::string to;
    std::shared_ptr<Inode> inode;

    void apply(Names& names) const;
  };

  std::shared_ptr<Inode> find(const std::string& path);
  void move(const Move& change);
  void change(const Operation& operation);
  void sync(const std::string& path);

  const Files& original_;
  Names durable_;
  Names current_;
  std::vector<Move> unsynced_;
};

}  // namespace pgpvac::test
