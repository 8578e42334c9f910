#include "integration/crash/trace.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/byte_reader.hpp"
#include "base/error.hpp"
#include "base/fixed_text.hpp"
#include "base/log.hpp"
#include "commit/policy.hpp"
#include "run/run.hpp"
#include "support/integration.hpp"
#include "support/server/files.hpp"
#include "support/server/require.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::test {
namespace {

using Kind = Operation::Kind;

struct Common {
  workers::Mutex turn;
  std::uint64_t tape_end;
  std::size_t candidates;  // for the fault, so far
  FixedText<2048> failure;
  std::uint64_t most_index_passes;
  FixedText<2048> methods_that_deleted_pages;
  FixedText<2048> notes;
};

// The path and the bytes follow it on the tape.
struct Label {
  Kind kind;
  Operation::Outcome outcome;
  std::uint64_t number;
  std::uint64_t hole_size;
  std::size_t path_size;
  std::size_t bytes_size;
};

class RecordingDisk final : public commit::Disk {
 public:
  RecordingDisk(Disk& real, const File& tape, Common& common, std::optional<Fault> fault)
      : real_(real), tape_(tape), common_(common), fault_(std::move(fault)) {}

  void write(std::span<const commit::Extent> extents) override {
    for (const commit::Extent& extent : extents) {
      perform({Kind::write, *extent.path, extent.offset, std::string(as_text(extent.bytes))}, [&] {
        real_.write({&extent, 1});
      });
    }
  }
  void allocate(const std::string& path, std::uint64_t size) override {
    perform({Kind::allocate, path, size}, [&] { real_.allocate(path, size); });
  }
  void resize(const std::string& path, std::uint64_t size) override {
    perform({Kind::resize, path, size}, [&] { real_.resize(path, size); });
  }
  void punch(const std::string& path, std::span<const commit::ByteRange> ranges) override {
    for (const commit::ByteRange& range : ranges) {
      perform({.kind = Kind::punch, .path = path, .number = range.offset, .hole_size = range.size},
              [&] {
                real_.punch(path, {&range, 1});
              });
    }
  }
  void rename(const std::string& from, const std::string& to) override {
    perform({Kind::rename, from, 0, to}, [&] { real_.rename(from, to); });
  }
  void remove(const std::string& path) override {
    perform({Kind::remove, path}, [&] { real_.remove(path); });
  }
  // No run that is recorded makes or removes folders.
  void make_folder(const std::string& path) override { real_.make_folder(path); }
  void remove_folder(const std::string& path) override { real_.remove_folder(path); }
  void sync(std::span<const std::string> paths) override {
    for (const std::string& path : paths)
      perform({Kind::sync, path}, [&] { real_.sync_one(path); });
  }

 private:
  // One process at a time, so that the tape's order is the true one.
  void perform(const Operation& operation, const std::function<void()>& really) {
    const std::scoped_lock lock(common_.turn);
    const bool fails = fault_ && class_of(operation) == fault_->operation_class &&
                       common_.candidates++ == fault_->after;
    if (!fails) really();
    const Label label{
        operation.kind,        fails ? Operation::Outcome::failed : Operation::Outcome::done,
        operation.number,      operation.hole_size,
        operation.path.size(), operation.bytes.size()};
    std::uint64_t end = common_.tape_end;
    for (const Bytes part :
         {bytes_of(label), text_bytes(operation.path), text_bytes(operation.bytes)}) {
      tape_.write(end, part);
      end += part.size();
    }
    common_.tape_end = end;
    if (fails) throw system_error(class_of(operation), operation.path, fault_->error_number);
  }

  Disk& real_;
  const File& tape_;
  Common& common_;
  std::optional<Fault> fault_;
};

void summarise(const Report& report, Common& common) {
  if (const auto& failure = report.failure) {
    common.failure = failure->cause + "\n" + failure->place + "\n" + failure->next_step;
  } else if (!report.problems.empty()) {
    common.failure = report.problems[0].relation + ": " + report.problems[0].message;
  }
  std::string methods = " ";
  for (const TableReport& table : report.tables) {
    common.most_index_passes = std::max(common.most_index_passes, table.index_passes);
    for (const IndexReport& index : table.indexes) {
      if (index.pages_deleted > 0) methods += index.method + " ";
    }
  }
  common.methods_that_deleted_pages = methods;
  std::string notes;
  for (const std::string& note : report.notes) notes += note + "\n";
  common.notes = notes;
}

Trace parse(std::string_view tape) {
  Trace trace;
  ByteReader reader(text_bytes(tape), ProblemCode::state_file);
  while (reader.remaining() > 0) {
    const auto label = reader.read<Label>();
    trace.push_back({label.kind, std::string(as_text(reader.take(label.path_size))), label.number,
                     std::string(as_text(reader.take(label.bytes_size))), label.outcome,
                     label.hole_size});
  }
  return trace;
}

}  // namespace

std::string role_of(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  const auto lies_in = [&](const char* folder) { return path.find(folder) != std::string::npos; };
  if (name == "pg_control") return "control";
  if (name == commit::kUnloggedJournalName) return "journal";
  if (name == commit::kMarkerName) return "marker";
  if (name == commit::kProgressName || name == commit::kNextProgressName) return "progress file";
  if (name == commit::kTidMapName) return "TID map";
  if (name == "pg_filenode.map") return "relation map";
  if (name.ends_with("_init")) return "init fork";
  if (mentions(name, ".100000")) return "shadow";
  if (name == "data") return "data folder";
  if (name == "pg_wal") return "wal folder";
  if (lies_in("/pg_stat/")) return "statistics";
  if (name == "pg_stat") return "statistics folder";
  if (lies_in("/archive_status")) return "archive status";
  if (lies_in("/pg_wal/")) return name.starts_with("xlogtemp") ? "wal draft" : "wal";
  if (lies_in("/pg_xact")) return "commit log";
  if (lies_in("/pg_multixact")) return "multixact";
  if (lies_in("/undo")) return name == "undo" ? "undo folder" : "undo file";
  if (name.find('_') != std::string::npos) return "map";
  return name == "global" || parent_path(path).ends_with("/base") ? "relation folder" : "relation";
}

std::string class_of(const Operation& operation) {
  constexpr std::array kVerbs{"write ",  "allocate ", "resize ", "punch ",
                              "rename ", "remove ",   "sync "};
  return kVerbs.at(static_cast<std::size_t>(operation.kind)) + role_of(operation.path);
}

Recording record(const Options& options, const std::optional<Fault>& fault) {
  const Folder folder;
  const File tape = File::open(folder / "tape", O_RDWR | O_CREAT);
  const workers::Shared<Common> common;
  const pid_t child = ::fork();
  require(child >= 0, "cannot fork");
  if (child == 0) {
    log::set_level(log::Level::quiet);
    const auto wrap = [&](commit::Disk& real) {
      return std::make_unique<RecordingDisk>(real, tape, *common, fault);
    };
    summarise(run(options, {}, wrap), *common);
    ::_exit(0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  require(status == 0, "the run's process ended with status " + std::to_string(status));
  tape.resize(common->tape_end);
  return {parse(content_of(tape)), common->failure.str(), common->most_index_passes,
          common->methods_that_deleted_pages.str(), common->notes.str()};
}

}  // namespace pgpvac::test
