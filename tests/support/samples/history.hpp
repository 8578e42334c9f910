// A data directory without tables, whose transactions have ended in every possible way.
#pragma once

#include <fmt/core.h>

#include <map>

#include "datadir/data_directory.hpp"
#include "mvcc/transactions.hpp"
#include "support/samples/scratch_folder.hpp"
#include "support/samples/state_files.hpp"

namespace pgpvac {

// The first of a hundred transactions with that outcome, counted from the history's start.
enum Step : std::uint32_t {
  long_ago = 100,  // committed, like all up to `aborted`
  lately = 400,
  aborted = 500,
  crashed = 600,
  prepared = 700,  // only this one and its subtransaction, the next; it is the horizon
  recent = 800,    // committed
  upcoming = 1000,
};

// Multixacts, by their members.
enum Multi : std::uint32_t {
  finished_lockers = 1,
  updated_lately,
  update_aborted,
  open_locker,
  open_locker_and_recent_update,
  two_updaters,
  upcoming_multi,
};

class History {
 public:
  static constexpr Oid kDatabase{5};
  static constexpr Oid kLockedTable{16500};
  // With this start, XIDs wrap around between `aborted` and `prepared`.
  static constexpr std::uint32_t kBeforeWraparound = 0U - 650;

  explicit History(int major = 18, std::uint32_t start = 0)
      : start_(start), directory(write_files(*find_version(major))), transactions(directory) {}

  Xid xid(std::uint32_t step) const { return {start_ + step}; }

 private:
  std::string write_files(const Version& version) const {
    folder.write("PG_VERSION", text_bytes(fmt::format("{}\n", version.name)));
    folder.write(ControlFile::kPath, control_file(version, xid(upcoming), xid(3), {upcoming_multi},
                                                  write_multixacts()));
    folder.write(fmt::format("pg_twophase/{:08X}", xid(prepared).value),
                 prepared_file(version, {"open",
                                         xid(prepared),
                                         kDatabase,
                                         {xid(prepared + 1)},
                                         {{kDatabase, kLockedTable, LockMode::share}},
                                         {},
                                         {open_locker}}));
    write_commit_log(version);
    return folder.root();
  }

  void write_commit_log(const Version& version) const {
    constexpr std::uint32_t kXidsPerSegment = 1 << 20;
    std::map<std::uint32_t, Item> segments;
    for (std::uint32_t step = 3; step < upcoming; ++step) {
      const unsigned bits = step < aborted || step >= recent ? 1 : step < crashed ? 2 : 0;
      const std::uint32_t place = xid(step).value % kXidsPerSegment;
      Item& segment = segments[xid(step).value / kXidsPerSegment];
      segment.resize(align_up(place / 4 + 1, kPageSize));
      segment[place / 4] |= static_cast<std::byte>(bits << place % 4 * 2);
    }
    for (const auto& [number, segment] : segments) {
      folder.write(commit_log_of(version).segment_path(number), segment);
    }
  }

  // Each has two members. Returns the next member.
  std::uint32_t write_multixacts() const {
    constexpr std::uint8_t kLock = 0;
    constexpr std::uint8_t kUpdate = 4;
    const std::initializer_list<std::pair<std::uint8_t, Step>> all_members = {
        {kLock, long_ago}, {kLock, lately},    {kLock, long_ago},   {kUpdate, lately},
        {kLock, long_ago}, {kUpdate, aborted}, {kLock, long_ago},   {kLock, prepared},
        {kLock, prepared}, {kUpdate, recent},  {kUpdate, long_ago}, {kUpdate, lately}};
    Item offsets(kPageSize);
    Item members(kPageSize);
    std::uint32_t member = 1;
    for (const auto& [status, step] : all_members) {
      if (member % 2 == 1) put(offsets, (member + 1) / 2 * 4, member);
      put(members, member / 4 * 20 + member % 4, status);
      put(members, member / 4 * 20 + 4 + member % 4 * 4, xid(step));
      ++member;
    }
    folder.write("pg_multixact/offsets/0000", offsets);
    folder.write("pg_multixact/members/0000", members);
    return member;
  }

  std::uint32_t start_;

 public:
  const ScratchFolder folder;
  const datadir::DataDirectory directory;
  mvcc::Transactions transactions;
};

}  // namespace pgpvac
