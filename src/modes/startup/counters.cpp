#include "modes/startup/counters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "format/multixact.hpp"

namespace pgpvac::startup {
namespace {

// How far apart two witnesses may be.
constexpr std::uint64_t kCounterReach = std::uint64_t{1} << 24;
constexpr std::uint64_t kLsnReach = std::uint64_t{1} << 36;
// No server writes that much WAL.
constexpr std::uint64_t kImpossibleLsn = std::uint64_t{1} << 60;
// All XIDs lie less than 2^31 after the oldest, so this far after it is the middle of them.
constexpr std::uint32_t kHalfAge = 1U << 30;

using Ranks = std::vector<std::uint64_t>;

// What the data shows of one counter. Each value is the least that the counter's next can be.
struct Sightings {
  Ranks in_pages;
  Ranks in_catalogs;
  std::size_t relations_ahead = 0;

  bool any_within(std::uint64_t next, std::uint64_t log_end) const {
    const auto within = [&](std::uint64_t rank) { return next < rank && rank <= log_end; };
    return std::ranges::any_of(in_pages, within) || std::ranges::any_of(in_catalogs, within);
  }
  std::uint64_t highest(std::uint64_t floor) const {
    const std::uint64_t by_pages = highest_witnessed(in_pages, floor, kCounterReach);
    // The rows of one catalog page can be damaged together, so they are not each other's witnesses.
    std::uint64_t result = by_pages;
    for (const std::uint64_t rank : in_catalogs) {
      if (rank <= by_pages + kCounterReach) result = std::max(result, rank);
    }
    return result;
  }
};

template <typename HorizonOf>
Sightings sightings_of(std::span<const SegmentEvidence> segments, const KnownRelations& relations,
                       Highest SegmentFacts::*counter, std::uint64_t next, HorizonOf horizon_of) {
  Sightings seen;
  std::set<std::string_view> ahead;
  for (const SegmentEvidence& segment : segments) {
    if (relations.is_orphan(segment.main_path)) continue;
    for (const std::uint64_t rank : (segment.facts.*counter).values) {
      if (rank != 0) seen.in_pages.push_back(rank + 1);
      if (rank >= next && rank != 0) ahead.insert(segment.main_path);
    }
  }
  seen.relations_ahead = ahead.size();
  for (const catalog::Database& database : relations.databases) {
    seen.in_catalogs.push_back(horizon_of(mvcc::Horizons{database.frozen_xid, database.min_multi}));
    for (const auto& [oid, relation] : database.relations) {
      if (relation.has_rows())
        seen.in_catalogs.push_back(horizon_of(
            mvcc::Horizons{relation.statistics.frozen_xid, relation.statistics.min_multi}));
    }
  }
  return seen;
}

std::uint32_t highest_oid_of(std::span<const catalog::Database> databases) {
  std::uint32_t highest = 0;
  for (const catalog::Database& database : databases) {
    for (const auto& [oid, relation] : database.relations)
      highest = std::max({highest, oid.value, relation.locator.file_number.value});
  }
  return highest;
}

// From 17 on, the name of a prepared transaction's file has the epoch in it.
std::uint64_t epoch_in_two_phase_names(const datadir::DataDirectory& directory, Xid next) {
  for (const std::string& name : list_directory(directory.path("pg_twophase"))) {
    FullXid xid;
    std::from_chars(name.data(), name.data() + name.size(), xid.value, 16);
    if (is_two_phase_file_name(name)) return (xid.value + xid.xid().age_at(next)) >> 32;
  }
  return 0;
}

}  // namespace

// After a wraparound the counter is behind older objects, which the server copes with. Such a
// cluster has used up four billion OIDs, and nearly always has an object with a high one.
bool has_oids_ahead(std::span<const catalog::Database> databases, Oid next_oid) {
  constexpr std::uint32_t kSignOfWraparound = 1U << 28;
  const std::uint32_t highest = highest_oid_of(databases);
  return highest >= std::max(next_oid, catalog::kFirstUserOid).value &&
         (highest < kSignOfWraparound || next_oid < catalog::kFirstUserOid);
}

DataEvidence::DataEvidence(Examination& exam, const Checkpoint& known)
    : exam_(exam),
      known_(known),
      knows_counters_(!is_guess(known.next_xid)),
      relations_(exam.catalogs().read_relations()),
      questions_{.xids = {known.next_xid.xid().value},
                 .multis = {known.next_multi.value},
                 .checksums = exam.directory.control().has_checksums()} {
  if (const auto& oldest = exam.catalogs().oldest(); oldest && !knows_counters_) {
    questions_.xids = {oldest->horizons.xid.value + kHalfAge};
    questions_.multis = {oldest->horizons.multi.value + kHalfAge};
  }
  // The first reading may show that it has asked the wrong questions.
  locate_log_end();
  segments_ = read_page_evidence(exam.directory, questions_, exam.runtime);
  const PageQuestions asked = questions_;
  if (exam.directory.control_is_guessed()) questions_.checksums = checksums() != Checksums::off;
  locate_log_end();
  if (questions_.checksums != asked.checksums || questions_.log_end != asked.log_end)
    segments_ = read_page_evidence(exam.directory, questions_, exam.runtime);
}

std::uint64_t DataEvidence::least_next(Scale scale, std::uint32_t known,
                                       std::uint32_t oldest) const {
  return scale.rank(knows_counters_ || oldest == 0 ? known : oldest);
}

void DataEvidence::locate_log_end() {
  const Scale scale = questions_.xids;
  const std::uint64_t least =
      least_next(scale, known_.next_xid.xid().value, oldest_horizons().xid.value);
  Ranks in_pages;
  for (const SegmentEvidence& segment : segments_)
    std::ranges::copy(segment.facts.xid.values, std::back_inserter(in_pages));
  const CommitLogEnd log = find_commit_log_end(exam_.directory, scale,
                                               highest_witnessed(in_pages, least, kCounterReach));
  questions_.log_end = std::max(log.entries, least);
  questions_.log_files_end = log.files;
}

mvcc::Horizons DataEvidence::oldest_horizons() const {
  return exam_.catalogs().oldest().value_or(OldestHorizons{}).horizons;
}

Lsn DataEvidence::highest_lsn(Lsn floor) const {
  Ranks lsns;
  for (const SegmentEvidence& segment : segments_) {
    if (segment.is_logged) std::ranges::copy(segment.facts.lsn.values, std::back_inserter(lsns));
  }
  std::erase_if(lsns, [](std::uint64_t lsn) { return lsn >= kImpossibleLsn; });
  return {highest_witnessed(lsns, floor.value, kLsnReach)};
}

Lsn DataEvidence::highest_unlogged_lsn() const {
  Lsn highest;
  for (const SegmentEvidence& segment : segments_) {
    const std::uint64_t lsn = segment.facts.lsn.values[0];
    if (!segment.is_logged && lsn < kImpossibleLsn) highest = std::max(highest, {lsn});
  }
  return highest;
}

std::vector<std::string> DataEvidence::changed_after(Lsn lsn) const {
  const std::uint64_t highest = highest_lsn(lsn).value;
  std::set<std::string> names;
  for (const SegmentEvidence& segment : segments_) {
    const auto is_after = [&](std::uint64_t page) { return lsn.value < page && page <= highest; };
    if (!segment.is_logged || relations_.is_orphan(segment.main_path) ||
        std::ranges::none_of(segment.facts.lsn.values, is_after))
      continue;
    const auto known = relations_.files.find(segment.main_path);
    names.insert(known != relations_.files.end()
                     ? known->second.name
                     : segment.main_path.substr(exam_.directory.root().size() + 1));
  }
  // The user's own tables matter most to the user.
  std::vector<std::string> list(names.begin(), names.end());
  std::stable_partition(list.begin(), list.end(), [](const std::string& name) {
    return name.find(".pg_") == std::string::npos &&
           name.find(".information_schema.") == std::string::npos;
  });
  return list;
}

RaisedCounters DataEvidence::raise_counters(bool is_outdated) const {
  RaisedCounters raised{known_};
  raise_next_xid(is_outdated || !knows_counters_, raised);
  raise_next_multi(is_outdated || !raised.changes.empty(), raised);
  if (!raised.changes.empty()) take_horizons(raised);
  raise_next_oid(is_outdated || !raised.changes.empty(), raised);
  return raised;
}

void DataEvidence::raise_next_xid(bool is_outdated, RaisedCounters& raised) const {
  const Scale scale = questions_.xids;
  const std::uint64_t next = knows_counters_ ? scale.rank(known_.next_xid.xid().value) : 0;
  const Sightings seen =
      sightings_of(segments_, relations_, &SegmentFacts::xid, next, [&](mvcc::Horizons horizons) {
        return horizons.xid.normal() ? scale.rank(horizons.xid.value) : 0;
      });
  std::uint64_t floor = questions_.log_end;
  // The server would remove the file of a prepared transaction that lies in the future.
  for (const PreparedTransaction& prepared : exam_.catalogs().source().transactions.prepared()) {
    floor = std::max(floor, scale.rank(prepared.xid.value) + 1);
    for (const Xid child : prepared.subtransactions)
      floor = std::max(floor, scale.rank(child.value) + 1);
  }
  const std::uint64_t least = seen.highest(floor);
  // A server that has started with too low a counter has wiped the rest of that page of the log.
  const bool is_behind = is_outdated || seen.any_within(next, questions_.log_end) ||
                         (seen.relations_ahead > 1 && least <= questions_.log_files_end);
  if (!is_behind || least <= next) return;

  const Xid xid = Xid{scale.value(least)}.or_first();
  FullXid& full = raised.checkpoint.next_xid;
  if (knows_counters_) {
    full.value += full.xid().age_at(xid);
  } else {
    const auto& oldest = exam_.catalogs().oldest();
    const std::uint64_t has_wrapped = oldest && oldest->horizons.xid.value > xid.value ? 1 : 0;
    full.value =
        std::max(has_wrapped, epoch_in_two_phase_names(exam_.directory, xid)) << 32 | xid.value;
  }
  raised.changes.push_back(
      fmt::format("the next XID from {} to {}", known_.next_xid.xid().value, xid.value));
  const auto any = [&](bool SegmentFacts::*flag) {
    return std::ranges::any_of(segments_, [&](const SegmentEvidence& segment) {
      return segment.facts.*flag && !relations_.is_orphan(segment.main_path);
    });
  };
  raised.rolls_rows_back =
      any(&SegmentFacts::has_unlogged_unknown) && !any(&SegmentFacts::has_unlogged_commit);
}

void DataEvidence::raise_next_multi(bool is_outdated, RaisedCounters& raised) const {
  const Scale scale = questions_.multis;
  const std::uint64_t next = knows_counters_ ? scale.rank(known_.next_multi.or_first().value) : 0;
  const Sightings seen =
      sightings_of(segments_, relations_, &SegmentFacts::multi, next, [&](mvcc::Horizons horizons) {
        return horizons.multi.valid() ? scale.rank(horizons.multi.value) : 0;
      });
  const std::uint64_t reached =
      least_next(scale, known_.next_multi.or_first().value, oldest_horizons().multi.value);
  const std::optional<MultiXactLogEnd> log =
      find_multixact_log_end(exam_.directory, scale, seen.highest(reached));
  const std::uint64_t log_end = log ? scale.rank(log->next_multi.value) : 0;
  const std::uint64_t floor = std::max(reached, log_end);

  Checkpoint& checkpoint = raised.checkpoint;
  const std::uint64_t least = seen.highest(floor);
  if ((is_outdated || seen.any_within(next, log_end)) && least > next)
    checkpoint.next_multi = MultiXactId{scale.value(least)}.or_first();
  if (checkpoint.next_multi != known_.next_multi)
    raised.changes.push_back(fmt::format("the next multixact from {} to {}",
                                         known_.next_multi.value, checkpoint.next_multi.value));
  if (!log || log_end > scale.rank(checkpoint.next_multi.or_first().value)) return;

  const Scale members{static_cast<std::uint32_t>(known_.next_member.value)};
  const bool is_passed = members.rank(static_cast<std::uint32_t>(log->last_start.value)) >
                         members.rank(members.origin);
  // Behind the last multixact's start the counter is wrong for sure. Members beyond that may be
  // what a crash has left.
  if (checkpoint.next_multi == known_.next_multi && (log_end != next || !is_passed)) return;
  checkpoint.next_member = log->next_member;
  raised.changes.push_back(fmt::format("the next multixact member from {} to {}",
                                       known_.next_member.value, log->next_member.value));

  // A multixact ends where the next one starts. If that one is lost, the last whole one needs its
  // end entered.
  const MultiXactLayout layout(exam_.directory.version());
  const std::uint64_t page = layout.offsets().page_of(log->next_multi.value);
  const std::uint64_t page_start = SlruLayout::byte_offset_of_page(page);
  const std::string path = layout.offsets().path_of_page(page);
  if (checkpoint.next_multi == log->next_multi ||
      file_size(exam_.directory.path(path)) < page_start + kPageSize)
    return;
  const std::size_t size = exam_.directory.version().multixact_offset_bytes();
  const Bytes entry = bytes_of(log->next_member.value).first(size);
  raised.patches.push_back(
      {Change::Kind::patch_file,
       path,
       {entry.begin(), entry.end()},
       page_start + layout.offsets().index_in_page(log->next_multi.value) * size});
}

void DataEvidence::take_horizons(RaisedCounters& raised) const {
  const std::optional<OldestHorizons>& oldest = exam_.catalogs().oldest();
  Checkpoint& checkpoint = raised.checkpoint;
  if (!oldest) return;
  if (!checkpoint.next_xid.xid().precedes(oldest->horizons.xid)) {
    checkpoint.oldest_xid = oldest->horizons.xid;
    checkpoint.oldest_xid_database = oldest->xid_database;
  }
  if (!checkpoint.next_multi.or_first().precedes(oldest->horizons.multi)) {
    checkpoint.oldest_multi = oldest->horizons.multi;
    checkpoint.oldest_multi_database = oldest->multi_database;
  }
}

void DataEvidence::raise_next_oid(bool is_outdated, RaisedCounters& raised) const {
  if (!is_outdated && !has_oids_ahead(relations_.databases, known_.next_oid)) return;
  std::uint32_t highest = highest_oid_of(relations_.databases);
  for (const SegmentEvidence& segment : segments_) {
    const auto known = relations_.files.find(segment.main_path);
    if (known != relations_.files.end() && known->second.starts_rows_with_oid)
      highest = std::max(highest, segment.facts.first_column);
  }
  if (highest < known_.next_oid.value) return;
  raised.checkpoint.next_oid = std::max(Oid{highest + 1}, catalog::kFirstUserOid);
  raised.changes.push_back(fmt::format("the next OID from {} to {}", known_.next_oid.value,
                                       raised.checkpoint.next_oid.value));
}

}  // namespace pgpvac::startup
