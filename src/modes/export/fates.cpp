#include "modes/export/fates.hpp"

namespace pgpvac::row_export {
namespace {

constexpr const char* kUnappliedInsertion = "its insertion commits in WAL that was not applied";
constexpr const char* kUnappliedEnd = "its deletion or update commits in WAL that was not applied";

mvcc::Logged hint_in(TupleHeader header, std::uint16_t committed, std::uint16_t invalid) {
  if (header.has(committed)) return mvcc::Logged::committed;
  return header.has(invalid) ? mvcc::Logged::aborted : mvcc::Logged::blank;
}

mvcc::Logged xmin_hint(TupleHeader header) {
  return hint_in(header, infomask::kXminCommitted, infomask::kXminInvalid);
}

// A heap-only tuple is reached from a redirect, or from the version before it. If that version has
// been updated once more, the earlier update cannot have committed.
bool has_predecessor(const storage::SurvivingPage& read, Tid tid, Xid xmin) {
  for (OffsetNumber offset = 1; offset <= read.page.last_offset(); ++offset) {
    const LinePointer pointer = read.page.line_pointer(offset);
    if (pointer.state() == LineState::redirect && pointer.position() == tid.offset) return true;
    if (pointer.state() != LineState::normal || offset == tid.offset) continue;
    const HeapTuple other(read.page, offset);
    if (other.ctid() == tid &&
        (other.header().xmax == xmin || other.header().has(infomask::kXmaxIsMulti)))
      return true;
  }
  return false;
}

}  // namespace

std::string_view name_of(RowFate fate) {
  constexpr std::array kNames = {"live", "deleted", "updated", "aborted", "prepared"};
  return kNames.at(static_cast<std::size_t>(fate));
}

Judgement Judge::judge_anew(const storage::SurvivingPage& read, Tid tid, const HeapTuple& tuple) {
  const TupleHeader header = tuple.header();
  const bool is_sound = read.state == storage::SurvivingPage::State::sound;
  const XidEnd inserted = insertion(tuple, read.page);
  if (inserted == XidEnd::aborted) return {RowFate::aborted};
  if (inserted == XidEnd::prepared) return {RowFate::prepared};
  // The version that the standby shows is written in its place.
  if (inserted == XidEnd::unapplied && header.has(infomask::kUpdated))
    return {RowFate::aborted, {}, kUnappliedInsertion};

  Judgement judgement = deletion(read, tid, tuple);
  if (judgement.fate != RowFate::live) return judgement;
  if (inserted == XidEnd::committed) {
    if (judgement.guess == nullptr && !header.has(infomask::kMoved)) live_header_ = header;
  } else if (inserted == XidEnd::unapplied) {
    judgement.guess = kUnappliedInsertion;
  } else if (inserted == XidEnd::disputed) {
    judgement.guess = "the hints and the commit log disagree on its insertion";
  } else if (is_sound && header.heap_only() && !has_predecessor(read, tid, header.xmin)) {
    return {RowFate::aborted};
  } else if (!is_sound || (read.page.flags() & page_flag::kAllVisible) == 0) {
    judgement.guess = "nothing says whether its insertion has committed";
  }
  return judgement;
}

XidEnd Judge::insertion(const HeapTuple& tuple, PageView page) {
  using namespace infomask;
  const TupleHeader header = tuple.header();
  if (header.xmin_frozen()) return XidEnd::committed;
  // VACUUM FULL before 9.0 left two copies, and the hints say whether this is the real one.
  if (header.has(kMoved)) {
    if (header.has(kXminFrozen))
      return header.has(kXminCommitted) ? XidEnd::committed : XidEnd::aborted;
    const Xid xvac = tuple.xvac();
    const XidEnd moved = xvac.normal()  ? outcomes_.of(xvac, mvcc::Logged::blank, page.lsn())
                         : xvac.valid() ? XidEnd::committed
                                        : XidEnd::aborted;
    if (moved != XidEnd::committed && moved != XidEnd::aborted) return XidEnd::unknown;
    return (moved == XidEnd::committed) != header.has(kMovedOff) ? XidEnd::committed
                                                                 : XidEnd::aborted;
  }
  // An xmin of zero is what a cancelled speculative insertion leaves.
  if (!header.xmin.normal()) return header.xmin.valid() ? XidEnd::committed : XidEnd::aborted;
  return outcomes_.of(header.xmin, xmin_hint(header), page.lsn());
}

Judgement Judge::deletion(const storage::SurvivingPage& read, Tid tid, const HeapTuple& tuple) {
  using namespace infomask;
  const TupleHeader header = tuple.header();
  const bool is_multi = header.has(kXmaxIsMulti);
  if (!header.xmax.valid() || header.xmax_only_locks() || (is_multi && header.has(kXmaxInvalid)))
    return {};

  Xid updater = is_multi ? outcomes_.updater_in(header.multixact()) : header.xmax;
  mvcc::Logged hint = is_multi                   ? mvcc::Logged::blank
                      : header.has(kXmaxInvalid) ? mvcc::Logged::aborted
                                                 : hint_in(header, kXmaxCommitted, 0);
  if (!updater.valid()) {
    if (const std::optional<TupleHeader> next = next_version(read, tid, tuple, {})) {
      updater = next->xmin;
      hint = xmin_hint(*next);
    }
  }
  const XidEnd end =
      updater.normal() ? outcomes_.of(updater, hint, read.page.lsn()) : XidEnd::unknown;
  if (end == XidEnd::aborted || end == XidEnd::prepared) return {};
  if (end == XidEnd::unapplied) return {RowFate::live, updater, kUnappliedEnd, true};
  if (end == XidEnd::committed) {
    if (tuple.ctid().block == tid.block || !is_only_in_wal(tuple.ctid(), updater))
      return {fate_of_dead(tid, tuple), updater};
    return {RowFate::live, updater, "it was updated, but its new version is only in the WAL", true};
  }
  const char* guess = end == XidEnd::disputed
                          ? "the hints and the commit log disagree on its deletion or update"
                          : "nothing says whether its deletion or update has committed";
  // The next version's insertion is just as uncertain, and is taken for committed.
  if (next_version(read, tid, tuple, updater)) return {RowFate::updated, updater, guess};
  return {RowFate::live, updater, guess, true};
}

std::optional<TupleHeader> Judge::next_version(const storage::SurvivingPage& read, Tid tid,
                                               const HeapTuple& tuple, Xid updater) {
  const Tid next = tuple.ctid();
  if (next == tid) return std::nullopt;
  const PageView page = next.block == tid.block ? read.page : other_pages_.read(next.block).page;
  if (next.offset == 0 || next.offset > page.last_offset() ||
      page.line_pointer(next.offset).state() != LineState::normal)
    return std::nullopt;
  const TupleHeader header = HeapTuple(page, next.offset).header();
  if (!header.has(infomask::kUpdated) || (updater.valid() && header.xmin != updater))
    return std::nullopt;
  return header;
}

// The server writes pages in any order. If only the old version's page has reached the disk, then
// leaving that version out would lose the row.
bool Judge::is_only_in_wal(Tid version, Xid updater) {
  if (unreplayed_ == nullptr || !outcomes_.unreplayed().has_commit(updater)) return false;
  const auto change = unreplayed_->find(version.block);
  if (change == unreplayed_->end()) return false;
  const PageView page = other_pages_.read(version.block).page;
  return page.lsn() <= change->second &&
         (version.offset == 0 || version.offset > page.last_offset() ||
          page.line_pointer(version.offset).state() == LineState::unused);
}

}  // namespace pgpvac::row_export
