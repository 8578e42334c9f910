#include "mvcc/visibility.hpp"

#include "support/catch.hpp"
#include "support/refusal.hpp"
#include "support/samples/history.hpp"

namespace pgpvac::mvcc {
namespace {

using namespace infomask;

constexpr std::uint32_t kNobody = 0;
constexpr std::uint16_t kSharedLock = kXmaxIsMulti | kLockOnly | kKeyShareLock;

// `xmax` is a Multi where the mask says so, and otherwise a Step.
Verdict verdict_of(History& past, std::uint32_t xmin, std::uint32_t xmax, int mask = 0,
                   std::uint32_t xvac = 0) {
  const bool is_xid = xmax != kNobody && (mask & kXmaxIsMulti) == 0;
  return satisfies_vacuum(
      {past.xid(xmin), is_xid ? past.xid(xmax) : Xid{xmax}, 0, static_cast<std::uint16_t>(mask)},
      past.xid(xvac), {past.xid(prepared), past.xid(50), {1}}, past.transactions);
}

}  // namespace

TEST_CASE("a tuple's fate follows from its header, on both sides of a wraparound") {
  struct Case {
    std::uint32_t xmin;
    std::uint32_t xmax;
    int mask;
    TupleStatus fate;
    int learnt;
  };
  constexpr int kAlive = kXminCommitted | kXmaxInvalid;
  constexpr int kDeleted = kXminCommitted | kXmaxCommitted;
  History past(18, GENERATE(0U, History::kBeforeWraparound));
  for (const auto& [xmin, xmax, mask, fate, learnt] : std::initializer_list<Case>{
           {lately, kNobody, 0, TupleStatus::live, kAlive},
           {aborted, kNobody, 0, TupleStatus::aborted, 0},
           {crashed, kNobody, 0, TupleStatus::aborted, 0},
           {prepared + 1, kNobody, 0, TupleStatus::inserting, kXmaxInvalid},
           {prepared, prepared, 0, TupleStatus::inserting, 0},
           {long_ago, lately, 0, TupleStatus::dead, kDeleted},
           {long_ago, recent, 0, TupleStatus::recently_dead, kDeleted},
           {long_ago, aborted, 0, TupleStatus::live, kAlive},
           {long_ago, crashed, 0, TupleStatus::live, kAlive},
           {long_ago, prepared, 0, TupleStatus::deleting, kXminCommitted},
           // Locks delete nothing.
           {long_ago, lately, kLockOnly | kKeyShareLock, TupleStatus::live, kAlive},
           {long_ago, lately, kExclusiveLock, TupleStatus::live, kAlive},
           {long_ago, prepared, kLockOnly | kExclusiveLock, TupleStatus::live, kXminCommitted},
           // Hints come before the log.
           {aborted, kNobody, kXminCommitted, TupleStatus::live, kXmaxInvalid},
           {lately, kNobody, kXminInvalid, TupleStatus::aborted, 0},
           {upcoming, kNobody, kXminFrozen, TupleStatus::live, kXmaxInvalid},
           {long_ago, lately, kXmaxInvalid, TupleStatus::live, kXminCommitted},
           {long_ago, aborted, kXmaxCommitted, TupleStatus::dead, kXminCommitted},
           // Multixacts.
           {long_ago, finished_lockers, kSharedLock, TupleStatus::live, kAlive},
           {long_ago, open_locker, kSharedLock, TupleStatus::live, kXminCommitted},
           {long_ago, 99999, kXmaxIsMulti | kLockOnly, TupleStatus::live, kAlive},
           {long_ago, updated_lately, kXmaxIsMulti, TupleStatus::dead, kXminCommitted},
           {long_ago, update_aborted, kXmaxIsMulti, TupleStatus::live, kAlive},
           {long_ago, open_locker_and_recent_update, kXmaxIsMulti, TupleStatus::recently_dead,
            kXminCommitted}}) {
    CAPTURE(xmin, xmax, mask);
    const Verdict verdict = verdict_of(past, xmin, xmax, mask);
    CHECK(verdict.status == fate);
    CHECK(verdict.hinted.mask == (mask | learnt));
  }
}

TEST_CASE("of two copies that an old VACUUM FULL left, one counts") {
  History past;
  const std::uint32_t xvac = GENERATE(lately, aborted);
  CHECK(verdict_of(past, long_ago, kNobody, kMovedIn, xvac).visible() == (xvac == lately));
  CHECK(verdict_of(past, long_ago, kNobody, kMovedOff, xvac).visible() == (xvac == aborted));
}

TEST_CASE("what the logs cannot vouch for is damage, never a guess") {
  History past(18, GENERATE(0U, History::kBeforeWraparound));
  const auto damage = [&](std::uint32_t xmin, std::uint32_t xmax, int mask = 0) {
    return damage_of([&] { verdict_of(past, xmin, xmax, mask); });
  };
  CHECK(damage(upcoming, kNobody, kXminCommitted) == "xid_in_future");
  CHECK(damage(long_ago, upcoming) == "xid_in_future");
  CHECK(damage(49, kNobody) == "xid_before_relfrozenxid");
  CHECK(damage(long_ago, upcoming_multi, kSharedLock) == "multixact_in_future");
  CHECK(damage(long_ago, two_updaters, kXmaxIsMulti) == "multixact_unreadable");
  CHECK(damage(long_ago, finished_lockers, kXmaxIsMulti) == "multixact_unreadable");
  CHECK(damage_of([&] { past.transactions.status({1 << 20}); }) == "xid_status_unknown");
}

TEST_CASE("XIDs lie on a circle that skips the special ones") {
  constexpr Xid kLast{UINT32_MAX};
  CHECK(kLast.next() == Xid{3});
  CHECK((kLast.precedes({3}) && !Xid{3}.precedes(kLast)));
  CHECK((Xid{2}.precedes(kLast) && !kLast.precedes({2})));
  CHECK((Xid{3}.precedes({0x80000002}) && !Xid{3}.precedes({0x80000004})));
  CHECK((Xid{5}.minus(4) == Xid{3} && Xid{5}.minus(6) == kLast));
  CHECK((older(Xid{3}, kLast) == kLast && newer(Xid{}, kLast) == kLast));
  CHECK(MultiXactId{UINT32_MAX}.next() == MultiXactId{1});
  CHECK(FullXid{UINT32_MAX}.next() == FullXid{0x100000003});
  CHECK(FullXid{0x100000003}.widen(kLast) == FullXid{UINT32_MAX});
}

TEST_CASE("prepared transactions and slots hold back the horizons of those who need them") {
  const History past(GENERATE(13, 15, 18));
  constexpr Oid kOther{6};
  const Transactions& plain = past.transactions;
  CHECK(plain.oldest_xmin({History::kDatabase}) == Xid{prepared});
  CHECK(plain.oldest_xmin({}) == Xid{prepared});
  CHECK(plain.oldest_xmin({kOther}) == Xid{upcoming});
  CHECK(plain.oldest_multi().value == open_locker);
  CHECK(plain.lock_holder(History::kDatabase, History::kLockedTable, LockMode::share) != nullptr);
  CHECK(plain.lock_holder(kOther, History::kLockedTable, LockMode::any) == nullptr);
  CHECK(Transactions(past.directory, 100).oldest_xmin({kOther}) == Xid{upcoming - 100});

  Item slot = slot_file({"standby", {recent}, {lately}, {1}});
  past.folder.write("pg_replslot/standby/state", slot);
  CHECK(Transactions(past.directory).oldest_xmin({kOther}) == Xid{recent});
  CHECK(Transactions(past.directory).oldest_xmin({kOther, true}) == Xid{lately});
  slot[88] ^= std::byte{1};
  past.folder.write("pg_replslot/standby/state", slot);
  CHECK_THROWS_AS(Transactions(past.directory), Error);
}

}  // namespace pgpvac::mvcc
