#include "support/samples/state_files.hpp"

#include "format/checkpoint.hpp"
#include "format/commit_log.hpp"
#include "format/multixact.hpp"
#include "format/relation_mapper.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"

namespace pgpvac {

TEST_CASE("the commit log has two bits for each transaction, from the low end") {
  constexpr std::uint32_t kFirst = 5 * 32768;
  Page page{};
  store_xid_status(page.data(), {kFirst + 4}, XidStatus::committed);
  store_xid_status(page.data(), {kFirst + 7}, XidStatus::sub_committed);
  store_xid_status(page.data(), {kFirst + 7}, XidStatus::aborted);
  store_xid_status(page.data(), {kFirst + 32767}, XidStatus::committed);
  CHECK(
      (page.bytes[1] == std::byte{0b10'00'00'01} && page.bytes.back() == std::byte{0b01'00'00'00}));
  CHECK(load_xid_status(page.data(), {kFirst + 4}) == XidStatus::committed);
  CHECK(load_xid_status(page.data(), {kFirst + 5}) == XidStatus::in_progress);
  CHECK(load_xid_status(page.data(), {kFirst + 7}) == XidStatus::aborted);
}

TEST_CASE("an SLRU's segments are named in hexadecimal, and wrap with its counter") {
  using Segments = std::vector<std::uint64_t>;
  const std::uint64_t last = kCommitLog.page_of(UINT32_MAX);
  CHECK(commit_log_of(*find_version(10)).path_of_page(last) == "pg_xact/0FFF");
  CHECK(commit_log_of(*find_version("9.6")).path_of_page(last) == "pg_clog/0FFF");
  CHECK(SlruLayout::byte_offset_of_page(33) == kPageSize);
  CHECK(kCommitLog.segments_between(5, 1 << 19).empty());
  CHECK(kCommitLog.segments_between(UINT32_MAX, 2 << 20) == Segments{0xFFF, 0, 1});
  const SlruLayout members = MultiXactLayout(*find_version(18)).members();
  CHECK(members.segment_path(members.segment_of(UINT32_MAX)) == "pg_multixact/members/14078");
  CHECK(members.segments_between(UINT32_MAX, 60000) == Segments{0x14078, 0});
}

TEST_CASE("multixact offsets have the major's width") {
  Item page(kPageSize);
  put(page, 8, 11, 12, 13, 14);
  constexpr MultiXactOffset kLast32{UINT32_MAX};

  const MultiXactLayout narrow(*find_version(18));
  CHECK(narrow.load_offset(page.data(), {2048 + 2}).value == 11);
  CHECK(narrow.advance(kLast32, 3).value == 2);
  CHECK(narrow.distance(kLast32, {2}) == 3);

  const MultiXactLayout wide(Version{.major = 19});
  CHECK(wide.load_offset(page.data(), {1024 + 2}).value == (14ULL << 32) + 13);
  CHECK(wide.advance(kLast32, 3).value == (1ULL << 32) + 2);
  CHECK(wide.distance({2}, {1ULL << 33}) == (1ULL << 33) - 2);
  CHECK(wide.members().segment_path(1) == "pg_multixact/members/000000000000001");
}

TEST_CASE("a checkpoint keeps all 64 bits of a multixact offset where a major has them") {
  const Version wide{.major = 19};
  const Checkpoint checkpoint{.next_member = {(1ULL << 40) + 5}, .oldest_xid = {7}};
  Item bytes(checkpoint_size(wide));
  encode_checkpoint(checkpoint, bytes, wide);
  CHECK(load<std::uint64_t>(bytes.data() + 40) == (1ULL << 40) + 5);
  CHECK((decode_checkpoint(bytes, wide) == checkpoint));
}

TEST_CASE("multixact members lie in groups of four, statuses first") {
  Item page(kPageSize);
  put(page, 20, std::array<std::uint8_t, 4>{3, 4, 6, 0}, 700, 701, 702, 2);
  const MultiXactLayout layout(*find_version(13));
  const auto member = [&](std::uint64_t index) {
    return layout.load_member(page.data(), {1636 + index});
  };
  CHECK((member(4).xid == Xid{700} && member(4).is_possible() && !member(4).updates()));
  CHECK((member(5).xid == Xid{701} && member(5).is_possible() && member(5).updates()));
  CHECK((!member(6).is_possible() && !member(7).is_possible()));
}

TEST_CASE("a prepared transaction's file and a slot's read back in every major") {
  for (const Version& version : supported_versions()) {
    CAPTURE(version.major);
    const Item file = prepared_file(
        version,
        {"gid", {700}, {5}, {{701}, {702}, {703}}, {{{5}, {16500}, LockMode::share}}, {}, {4}});
    const PreparedTransaction transaction = parse_prepared_transaction(file, version);
    CHECK((transaction.name == "gid" && prepared_file(version, transaction) == file));
    CHECK(damage_of([&] { parse_prepared_transaction(Bytes(file).first(40), version); }) ==
          "state_file");

    const Item slot = slot_file({"standby", {700}, {400}, {1}});
    CHECK((slot_file(parse_slot(slot, version).value_or(ReplicationSlot{})) == slot));
  }
}

TEST_CASE("a mapper file counts only if it is whole") {
  const Version& version = *find_version(GENERATE(15, 16));
  Item file = mapper_file(version, {1259}, {16400});
  const auto damage = [&](Oid relation) {
    return damage_of([&] { RelationMapper(file, version).file_number(relation); });
  };
  CHECK(RelationMapper(file, version).file_number({1259}).value == 16400);
  CHECK(damage({1262}) == "catalog");
  SECTION("a changed byte") {
    file[12] ^= std::byte{1};
  }
  SECTION("cut off") {
    file.resize(500);
  }
  SECTION("more entries than fit") {
    put(file, 4, 65);
    seal_mapper(file, version);
  }
  CHECK(damage({1259}) == "state_file");
}

}  // namespace pgpvac
