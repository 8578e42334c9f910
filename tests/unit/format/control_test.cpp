#include <random>

#include "format/wal_record_spec.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"
#include "support/samples/state_files.hpp"

namespace pgpvac {
namespace {

Item noise(std::size_t size, unsigned seed) {
  std::minstd_rand random(seed);
  Item bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() >> 8);
  return bytes;
}

const Version& each_version() {
  return supported_versions()[GENERATE(range(std::size_t{0}, supported_versions().size()))];
}

}  // namespace

TEST_CASE("decoding and encoding a control file gives back every byte") {
  const Version& version = each_version();
  const Item original = noise(ControlFile::kSize, 1);
  const ControlData data = decode_control_data(original, version);
  Item file = original;
  encode_control_data(data, file, version);
  CHECK((file == original));

  const Item other = noise(ControlFile::kSize, 2);
  encode_control_data(decode_control_data(other, version), file, version);
  CHECK((decode_control_data(file, version) == decode_control_data(other, version)));
  const auto is_original = [&](std::size_t offset, std::size_t size) {
    return std::ranges::equal(Bytes(file).subspan(offset, size),
                              Bytes(original).subspan(offset, size));
  };
  CHECK(is_original(control_offsets(version).checkpoint + 17,
                    3));  // the padding after fullPageWrites
  const std::size_t end = control_offsets(version).crc;
  CHECK(is_original(end, ControlFile::kSize - end));
}

// The numbers are what offsetof() gives with each major's pg_control.h.
TEST_CASE("before 12, the control file's fields lie where the server has them") {
  const auto [major, checkpoint, settings, crc] = GENERATE(
      std::array{9, 48, 172, 256}, std::array{10, 48, 172, 288}, std::array{11, 40, 164, 280});
  const Version& version = *find_version(major);
  CHECK(control_offsets(version).checkpoint == static_cast<std::size_t>(checkpoint));
  CHECK(control_offsets(version).crc == static_cast<std::size_t>(crc));
  CHECK(checkpoint_size(version) == 80);

  Item file = control_file(version, {1000}, {30});
  put(file, settings, WalLevel::logical, 1, 100, 8, 2, 64, 1);
  seal_at(file, ControlFile::crc_offset(version));
  ControlFile control(file, version, "");
  Checkpoint next = control.checkpoint();
  CHECK((next.next_xid == FullXid{(1ULL << 32) + 1000} && next.oldest_xid == Xid{30}));
  CHECK(std::ranges::equal(minimal_wal_record(control).main_data(),
                           pack(100, 8, 2, 64, WalLevel::minimal, true, true, Item(2))));

  const Lsn last = control.checkpoint_lsn();
  next.redo = {0x5000028};
  control.update(ClusterState::shut_down, next, {});
  CHECK((ControlFile(control.bytes(), version, "").data().prior_checkpoint_lsn ==
         (major <= 10 ? last : Lsn{})));
}

TEST_CASE("a major is told by the start of a version's text") {
  CHECK((find_version("9.6")->major == 9 && find_version("9.6.24")->major == 9));
  CHECK((find_version("10")->major == 10 && find_version("17beta1")->major == 17));
  for (const char* text : {"", "9", "9.", "9.5", "9.60", "8.4", "19", "100", "x"})
    CHECK(find_version(text) == nullptr);
  CHECK((is_newer_than_supported("19") && !is_newer_than_supported("9.5")));
}

TEST_CASE("from 12 on, the control file's fields lie where the server has them") {
  const Version& version = *find_version(GENERATE(range(12, kNewestMajor + 1)));
  CHECK(control_offsets(version).checkpoint == 40);
  CHECK(control_offsets(version).crc == (version.major >= 18 ? 292 : 288));
  CHECK(checkpoint_size(version) == 88);

  Item file = control_file(version, {1000}, {30}, {7}, 19);
  put(file, 104, std::int64_t{-5}, 11, 12, 13);
  put(file, 144, 4);
  put(file, 172, WalLevel::logical, 1, 100, 8, 10, 2, 64, 1);
  seal_at(file, ControlFile::crc_offset(version));
  const ControlFile control(file, version, "");
  const Checkpoint checkpoint = control.checkpoint();
  CHECK((checkpoint.next_xid == FullXid{(1ULL << 32) + 1000} && checkpoint.oldest_xid == Xid{30}));
  CHECK((checkpoint.next_multi == MultiXactId{7} && checkpoint.next_member.value == 19));
  CHECK((checkpoint.time == -5 && checkpoint.oldest_timestamped_xid == Xid{11} &&
         checkpoint.oldest_active_xid == Xid{13}));
  CHECK(control.min_recovery_timeline() == 4);
  CHECK((control.wal_level() == WalLevel::logical && control.logs_hints()));
  CHECK((control.max_prepared_transactions() == 2 && control.tracks_commit_timestamps()));
  CHECK((control.wal_segment_bytes() == 1 << 24 && control.toast_chunk_bytes() == 1996));
  CHECK(control.has_checksums());
  CHECK(std::ranges::equal(minimal_wal_record(control).main_data(),
                           pack(100, 8, 10, 2, 64, WalLevel::minimal, true, true, Item(2))));
}

TEST_CASE("a checkpoint record equals its copy in the control file, unknown fields included") {
  const Version& version = each_version();
  Item file = control_file(version);
  // fullPageWrites and its padding, and where there is room, wal_level.
  const Item odd = noise(version.major >= 12 ? 8 : 4, 3);
  put(file, control_offsets(version).checkpoint + 16, odd);
  seal_at(file, ControlFile::crc_offset(version));
  ControlFile control(file, version, "");
  Checkpoint checkpoint = control.checkpoint();
  checkpoint.redo = {0x5000028};
  checkpoint.next_xid = checkpoint.next_xid.next();
  checkpoint.time = 1'700'000'000;

  const WalRecordSpec record = shutdown_checkpoint_record(control, checkpoint);
  CHECK((decode_checkpoint(record.main_data(), version) == checkpoint));
  CHECK(std::ranges::equal(record.main_data().subspan(16, odd.size()), odd));
  CHECK(!decode_checkpoint(record.main_data().subspan(1), version));

  control.update(ClusterState::shut_down, checkpoint, {});
  const ControlFile again(control.bytes(), version, "");
  CHECK(std::ranges::equal(again.checkpoint_bytes(), record.main_data()));
  CHECK(again.checkpoint_lsn() == checkpoint.redo);
}

TEST_CASE("a control file is refused for the reason that applies") {
  const Version& version = *find_version(GENERATE(13, 18));
  const auto refuses = [&](std::size_t offset, int value, std::string_view why, bool seal = true) {
    Item file = control_file(version);
    put(file, offset, value);
    if (seal) seal_at(file, ControlFile::crc_offset(version));
    return error_of([&] { ControlFile(file, version, ""); }).find(why) != std::string::npos;
  };
  CHECK(refuses(0, 1, "no error"));
  CHECK(refuses(0, 1, "checksum is wrong", false));
  CHECK(refuses(8, 0x14050000, "byte order", false));
  CHECK(refuses(12, 1, "catalog version"));
  CHECK(refuses(64, 2, "not a normal one"));
  CHECK(refuses(216, 16384, "block size is 16384"));
  CHECK(refuses(228, 3 << 20, "WAL segment"));
  CHECK(refuses(8192, 0, "8196 bytes"));
}

TEST_CASE("a run's stamp holds until anything else writes the control file") {
  const Version& version = *find_version(18);
  ControlFile control(control_file(version), version, "");
  CHECK(!control.stamp());
  control.update(ClusterState::in_production, control.checkpoint(), {7, RunPhase::with_wal});
  Item file = pack(control.bytes());
  CHECK(ControlFile(file, version, "").stamp().value().run_id == 7);
  put(file, 16, ClusterState::shut_down);
  seal_at(file, ControlFile::crc_offset(version));
  CHECK(!ControlFile(file, version, "").stamp());
}

}  // namespace pgpvac
