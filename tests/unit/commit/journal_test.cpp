// What an interrupted run leaves behind must open in every later release. So the bytes in hex here
// are those of docs/safety.md, format 1, and never change.
#include "base/error.hpp"
#include "base/problem.hpp"
#include "commit/journaling_disk.hpp"
#include "commit/local_disk.hpp"
#include "unit/commit/samples.hpp"

namespace pgpvac::commit {
namespace {

using Kind = JournalEntry::Kind;
using Buffer = std::vector<std::byte>;

Buffer from_hex(const std::string& hex) {
  Buffer bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2)
    bytes.push_back(static_cast<std::byte>(std::stoi(hex.substr(at, 2), nullptr, 16)));
  return bytes;
}

const Buffer kGoldenJournal = from_hex(
    "70677076616320756e646f0a0000000001000000000000000807060504030201"
    "88776655443322110200000000000000e400000000000000000000002b4e1b05"
    "78d8286501000000002000000000000004000000000000000800000000000000626173652f352f3170616765"
    "f102b7a702000000004000000000000000200000000000000800000000000000626173652f352f31"
    "1e0f6bc703000000000000000000000000600000000000000800000000000000626173652f352f31"
    "dd232dd104000000000000000000000000000000000000000800000000000000626173652f352f32");
const JournalHeader kGoldenHeader{kSystem, kRun, 2, 228};
const std::vector<JournalEntry> kGoldenEntries{
    {Kind::bytes, "base/5/1", 8192, 4, text_bytes("page")},
    {Kind::zeros, "base/5/1", 16384, 8192},
    {Kind::size, "base/5/1", 0, 24576},
    {Kind::absent, "base/5/2"}};

Buffer encoded(const JournalHeader& header, const std::vector<JournalEntry>& entries) {
  const auto start = header.encode();
  Buffer bytes(start.begin(), start.end());
  for (const JournalEntry& entry : entries) entry.append_to(bytes, header);
  return bytes;
}

JournalReader reader_of(const Buffer& bytes) {
  return JournalReader([bytes](std::uint64_t offset, MutableBytes into) {
    const Bytes rest = Bytes(bytes).subspan(std::min<std::size_t>(offset, bytes.size()));
    const std::size_t count = std::min(rest.size(), into.size());
    std::copy_n(rest.begin(), count, into.begin());
    return count;
  });
}

// Sets a field of a structure that ends in its own CRC.
void forge(MutableBytes whole, std::size_t offset, std::uint32_t value) {
  store(&whole[offset], value);
  store(&whole[whole.size() - 4], crc32c(whole.first(whole.size() - 4)));
}

TEST_CASE("journal format 1 is written and read byte for byte") {
  CHECK(encoded(kGoldenHeader, kGoldenEntries) == kGoldenJournal);

  JournalReader journal = reader_of(kGoldenJournal);
  CHECK(journal.header().system_identifier == kSystem);
  CHECK(journal.header().run_id == kRun);
  const Scratch scratch;
  scratch.write("base/5/1", std::string(40000, 'x'));
  scratch.write("base/5/2", "new");
  LocalDisk disk(0600, false);
  roll_back(journal, scratch.root(), disk);
  CHECK((scratch.read("base/5/1") ==
         std::string(8192, 'x') + "page" + std::string(8188, 'x') + std::string(8192, '\0')));
  CHECK(scratch.read("base/5/2") == "(absent)");
}

TEST_CASE("any change or cut in the durable part of a journal is damage") {
  for (std::size_t at = 0; at < kGoldenJournal.size(); ++at) {
    CAPTURE(at);
    Buffer changed = kGoldenJournal;
    changed[at] ^= std::byte{0x10};
    CHECK_THROWS_AS(reader_of(changed), Damage);
    changed.resize(at);
    CHECK_THROWS_AS(reader_of(changed), Damage);
  }
}

TEST_CASE("beyond its durable part, a journal ends at the first entry that is not its own") {
  JournalHeader header{kSystem, kRun, 2};
  Buffer bytes = encoded(header, kGoldenEntries);
  CHECK(reader_of(bytes).size() == 4);
  bytes.pop_back();
  CHECK(reader_of(bytes).size() == 3);

  ++(GENERATE(true, false) ? header.generation : header.run_id);
  std::ranges::copy(header.encode(), bytes.begin());
  CHECK(reader_of(bytes).size() == 0);
}

TEST_CASE("a journal of a later format, or one that leads outside, is not applied") {
  Buffer later = kGoldenJournal;
  forge(MutableBytes(later).first(JournalHeader::kSize), 16, 2);
  CHECK_THROWS_WITH(reader_of(later), "it has format 2, from a later release");
  for (const char* path : {"", "/outside", "base/../../outside"})
    CHECK_THROWS_AS(reader_of(encoded({}, {{Kind::absent, path}})), Damage);
}

TEST_CASE("every kind of change is rolled back, any number of times, to the last forgetting") {
  const Scratch scratch;
  const std::string large(JournalEntry::kMostBytes * 5 / 2, 'l');
  scratch.write("large", large);
  for (const char* name : {"kept", "grown", "moved", "replaced", "removed", "emptied"})
    scratch.write(name, name);
  LocalDisk local(0600, false);
  JournalingDisk disk(local, scratch.root(), local, scratch.path("journal"), {kSystem, kRun});
  disk.begin();
  disk.write_at(scratch.path("kept"), 0, text_bytes("KEPT"));
  disk.clear();

  disk.write_at(scratch.path("grown"), 3, text_bytes("first change"));
  disk.write_at(scratch.path("grown"), 0, text_bytes("second"));
  disk.write_at(scratch.path("new"), 10, text_bytes("new"));
  disk.resize(scratch.path("large"), 5);
  disk.rename(scratch.path("moved"), scratch.path("replaced"));
  disk.remove(scratch.path("removed"));
  disk.allocate(scratch.path("emptied"), 100);
  CHECK(scratch.read("replaced") == "moved");

  const File file = File::open(scratch.path("journal"), O_RDONLY);
  JournalReader journal = read_journal(file);
  for (int round = 0; round < 2; ++round) {
    roll_back(journal, scratch.root(), local);
    for (const char* name : {"grown", "moved", "replaced", "removed", "emptied"})
      CHECK(scratch.read(name) == name);
    CHECK((scratch.read("large") == large));
    CHECK(scratch.read("new") == "(absent)");
    CHECK(scratch.read("kept") == "KEPT");
  }
}

constexpr std::size_t kStampOffset = 384;
constexpr std::size_t kStampSize = 32;

TEST_CASE("run stamp format 1 is written and read byte for byte") {
  struct Golden {
    RunPhase phase;
    ClusterState state;
    const char* hex;
  };
  const Version& version = *find_version(15);
  for (const auto& [phase, state, hex] :
       {Golden{RunPhase::finished, ClusterState::shut_down,
               "7067707661630000010000000000000088776655443322113c4a824d57776246"},
        {RunPhase::with_wal, ClusterState::in_production,
         "70677076616300000100000001000000887766554433221154232f9ee2b46f01"},
        {RunPhase::without_wal, ClusterState::fenced,
         "706770766163000001000000020000008877665544332211ba1830f3337b7e4b"},
        {RunPhase::undoing, ClusterState::fenced,
         "706770766163000001000000030000008877665544332211ba1830f3cd7672b9"}}) {
    ControlFile control = sample_control(version);
    control.update(state, control.checkpoint(), {kRun, phase});
    CHECK(std::ranges::equal(control.bytes().subspan(kStampOffset, kStampSize), from_hex(hex)));
    const RunStamp stamp = ControlFile(control.bytes(), version, "").stamp().value_or(RunStamp{});
    CHECK(stamp.run_id == kRun);
    CHECK(stamp.phase == phase);
  }
}

TEST_CASE("a stamp counts only whole, in its own format and with its own control file") {
  const Version& version = *find_version(18);
  ControlFile control = sample_control(version);
  Buffer bytes(control.bytes().begin(), control.bytes().end());
  const MutableBytes stamp = MutableBytes(bytes).subspan(kStampOffset, kStampSize);
  const auto read = [&] { return ControlFile(bytes, version, "").stamp(); };
  CHECK_FALSE(read());
  control.update(ClusterState::in_production, control.checkpoint(), {kRun, RunPhase::with_wal});
  std::ranges::copy(control.bytes().subspan(kStampOffset, kStampSize), stamp.begin());
  CHECK_FALSE(read());

  std::ranges::copy(control.bytes(), bytes.begin());
  CHECK(read());
  for (std::byte& byte : stamp) {
    byte ^= std::byte{1};
    CHECK_FALSE(read());
    byte ^= std::byte{1};
  }
  forge(stamp, 8, 2);
  CHECK_THROWS_AS(read(), Error);
}

}  // namespace
}  // namespace pgpvac::commit
