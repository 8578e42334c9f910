// The format of the journal and of undo files. Each entry says what a file held before a change.
// Applying the entries from last to first restores the files, and can be repeated. docs/safety.md
// has the layout, which every later release must read.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace pgpvac::commit {

struct JournalHeader {
  static constexpr std::size_t kSize = 64;

  std::uint64_t system_identifier = 0;
  std::uint64_t run_id = 0;
  std::uint64_t generation = 0;         // rises when the journal is emptied and reused
  std::uint64_t durable_bytes = kSize;  // an invalid entry before this offset is damage

  std::array<std::byte, kSize> encode() const;
  // Throws Damage.
  static JournalHeader decode(Bytes bytes);
};

struct JournalEntry {
  enum class Kind : std::uint32_t {
    bytes = 1,  // the file held `data` at `offset`
    zeros,      // it held `size` zeros at `offset`
    size,       // it had `size` bytes
    absent,     // it did not exist
    no_folder,  // this folder did not exist
    folder,     // it did
  };
  static constexpr std::size_t kMostBytes = std::size_t{1} << 20;

  Kind kind = Kind::absent;
  std::string_view path;  // relative to the data directory
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Bytes data;

  void append_to(std::vector<std::byte>& out, const JournalHeader& header) const;
};

class JournalReader {
 public:
  // Fills the buffer from that offset of the journal, and returns the number of bytes read.
  using Source = std::function<std::size_t(std::uint64_t, MutableBytes)>;
  using Visitor = std::function<void(const JournalEntry&)>;

  // Reads the whole journal once, and shows each entry to `visit`. Damage if anything that was
  // durable is not valid.
  explicit JournalReader(Source source, const Visitor& visit = {});

  const JournalHeader& header() const { return header_; }
  std::size_t size() const { return offsets_.size(); }
  // Valid until the next call.
  JournalEntry entry(std::size_t index);
  // Whether the folder that holds `path` is one that the journal's run has made.
  bool has_made_folder_of(std::string_view path) const;

 private:
  std::optional<JournalEntry> read_entry(std::uint64_t offset);

  Source source_;
  JournalHeader header_;
  std::vector<std::uint64_t> offsets_;
  std::vector<std::string> made_folders_;
  std::vector<std::byte> buffer_;
};

}  // namespace pgpvac::commit
