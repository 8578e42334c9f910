#include "commit/journal_format.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/problem.hpp"
#include "format/checksum.hpp"

namespace pgpvac::commit {
namespace {

constexpr std::array<char, 16> kMagic = {"pgpvac undo\n"};
constexpr std::uint32_t kFormat = 1;

struct StoredHeader {
  std::array<char, 16> magic;
  std::uint32_t format;
  std::uint32_t reserved;
  JournalHeader fields;
  std::uint32_t also_reserved;
  std::uint32_t crc;
};
static_assert(sizeof(StoredHeader) == JournalHeader::kSize);

// An entry's fixed part. The path follows it, and then the data.
struct StoredEntry {
  std::uint32_t crc;  // covers the run ID, the generation, and the rest of the entry
  JournalEntry::Kind kind;
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t path_size;
};
static_assert(sizeof(StoredEntry) == 32);

std::uint32_t crc_of(const StoredHeader& header) {
  return crc32c(bytes_of(header).first(offsetof(StoredHeader, crc)));
}

std::uint32_t entry_crc(const JournalHeader& header, Bytes entry) {
  return Crc32c()
      .add(bytes_of(header.run_id))
      .add(bytes_of(header.generation))
      .add(entry.subspan(sizeof(StoredEntry::crc)))
      .value();
}

// Whether a path that is taken as relative to the data directory cannot lead out of it.
bool stays_inside(std::string_view path) {
  return !path.empty() && path.front() != '/' && path.find("..") == std::string_view::npos &&
         path.find('\0') == std::string_view::npos;
}

Damage damaged(const std::string& message) {
  return {ProblemCode::state_file, message};
}

}  // namespace

std::array<std::byte, JournalHeader::kSize> JournalHeader::encode() const {
  StoredHeader stored{kMagic, kFormat, 0, *this, 0, 0};
  stored.crc = crc_of(stored);
  return std::bit_cast<std::array<std::byte, kSize>>(stored);
}

JournalHeader JournalHeader::decode(Bytes bytes) {
  const auto stored = bytes.size() >= kSize ? load<StoredHeader>(bytes.data()) : StoredHeader{};
  if (stored.magic != kMagic) throw damaged("it does not begin as an undo file does");
  if (stored.crc != crc_of(stored)) throw damaged("its header's checksum is wrong");
  if (stored.format != kFormat) {
    throw damaged(fmt::format("it has format {}, from a later release", stored.format));
  }
  return stored.fields;
}

void JournalEntry::append_to(std::vector<std::byte>& out, const JournalHeader& header) const {
  const std::size_t start = out.size();
  const StoredEntry stored{0, kind, offset, kind == Kind::bytes ? data.size() : size, path.size()};
  for (const Bytes part : {bytes_of(stored), text_bytes(path), data}) {
    out.insert(out.end(), part.begin(), part.end());
  }
  store(&out[start], entry_crc(header, Bytes(out).subspan(start)));
}

JournalReader::JournalReader(Source source, const Visitor& visit) : source_(std::move(source)) {
  std::array<std::byte, JournalHeader::kSize> bytes{};
  header_ = JournalHeader::decode(Bytes(bytes).first(source_(0, bytes)));
  std::uint64_t offset = JournalHeader::kSize;
  // A torn entry at the end can be ignored: it was never synced, so its change was never made.
  while (const std::optional<JournalEntry> entry = read_entry(offset)) {
    if (visit) visit(*entry);
    if (entry->kind == JournalEntry::Kind::no_folder) made_folders_.emplace_back(entry->path);
    offsets_.push_back(offset);
    offset += buffer_.size();
  }
  if (offset < header_.durable_bytes) {
    throw damaged(
        fmt::format("it is cut off or damaged at byte {} of {}", offset, header_.durable_bytes));
  }
}

JournalEntry JournalReader::entry(std::size_t index) {
  const std::optional<JournalEntry> found = read_entry(offsets_.at(index));
  if (!found) throw damaged("it changed while it was being read");
  return *found;
}

bool JournalReader::has_made_folder_of(std::string_view path) const {
  return std::ranges::count(made_folders_, path.substr(0, path.rfind('/'))) > 0;
}

std::optional<JournalEntry> JournalReader::read_entry(std::uint64_t offset) {
  using Kind = JournalEntry::Kind;
  constexpr std::size_t kLongestPath = 4096;
  buffer_.resize(sizeof(StoredEntry));
  if (source_(offset, buffer_) != buffer_.size()) return std::nullopt;
  const auto stored = load<StoredEntry>(buffer_.data());
  const bool covers_range = stored.kind == Kind::bytes || stored.kind == Kind::zeros;
  if (stored.kind < Kind::bytes || stored.kind > Kind::folder || stored.path_size > kLongestPath ||
      (covers_range && stored.size > JournalEntry::kMostBytes)) {
    return std::nullopt;
  }
  buffer_.resize(sizeof stored + stored.path_size + (stored.kind == Kind::bytes ? stored.size : 0));
  if (source_(offset, buffer_) != buffer_.size() || entry_crc(header_, buffer_) != stored.crc) {
    return std::nullopt;
  }
  const Bytes rest = Bytes(buffer_).subspan(sizeof stored);
  const std::string_view path = as_text(rest.first(stored.path_size));
  if (!stays_inside(path)) throw damaged("it names a file outside the data directory");
  return JournalEntry{stored.kind, path, stored.offset, stored.size,
                      rest.subspan(stored.path_size)};
}

}  // namespace pgpvac::commit
