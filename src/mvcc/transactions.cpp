#include "mvcc/transactions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/problem.hpp"
#include "format/commit_log.hpp"
#include "mvcc/recent_transactions.hpp"

namespace pgpvac::mvcc {
namespace {

constexpr std::size_t kCachedCommitLogPages = 4096;  // 32 MB, or 134 million XIDs

template <typename Take>
void read_state_file(const std::string& path, const std::function<void(const Damage&)>& on_damage,
                     Take take) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  try {
    take(read_file(path, kMostBytes).value_or(std::vector<std::byte>{}));
  } catch (const Damage& damage) {
    if (on_damage) return on_damage({damage.code(), fmt::format("{}: {}", path, damage.what())});
    throw Error(fmt::format("a file that decides which rows may go is damaged: {}", damage.what()),
                path, "Restore it from a backup. The server does not start with it either.");
  }
}

}  // namespace

Transactions::Transactions(const datadir::DataDirectory& directory, std::uint32_t deferred_xids,
                           const std::function<void(const Damage&)>& on_damage)
    : checkpoint_(directory.control().checkpoint()),
      deferred_xids_(deferred_xids),
      commit_log_(directory.root(), commit_log_of(directory.version()), kCachedCommitLogPages),
      awaits_recovery_(directory.control().state() != ClusterState::shut_down ||
                       path_exists(directory.path("backup_label"))),
      search_(directory),
      multixacts_(directory.root(), directory.version(), checkpoint_) {
  for (const std::string& name : list_directory(directory.path("pg_twophase"))) {
    if (!is_two_phase_file_name(name)) continue;
    read_state_file(directory.path("pg_twophase/" + name), on_damage, [&](Bytes file) {
      prepared_.push_back(parse_prepared_transaction(file, directory.version()));
    });
  }
  list_prepared_xids();

  for (const std::string& name : list_directory(directory.path("pg_replslot"))) {
    // The server removes a half-made slot, and passes over what is no folder.
    const std::string folder = directory.path("pg_replslot/" + name);
    if (name.ends_with(".tmp") || !path_exists(folder + "/.")) continue;
    read_state_file(folder + "/state", on_damage, [&](Bytes file) {
      if (auto slot = parse_slot(file, directory.version())) slots_.push_back(std::move(*slot));
    });
  }
}

void Transactions::list_prepared_xids() {
  prepared_xids_.clear();
  for (const PreparedTransaction& transaction : prepared_) {
    prepared_xids_.push_back(transaction.xid.value);
    for (const Xid child : transaction.subtransactions) prepared_xids_.push_back(child.value);
  }
  std::sort(prepared_xids_.begin(), prepared_xids_.end());
}

// A checkpoint that is under way writes these files before pg_control, so they can be ahead of it.
void Transactions::take_as_unsettled(std::shared_ptr<const RecentTransactions> recent) {
  recent_ = std::move(recent);
  const Xid next = next_xid().xid();
  std::erase_if(prepared_, [&](const PreparedTransaction& transaction) {
    return recent_->has_ended(transaction.xid) || !transaction.xid.precedes(next);
  });
  list_prepared_xids();
  for (ReplicationSlot& slot : slots_) {
    slot.xmin = older(slot.xmin, next);
    slot.catalog_xmin = older(slot.catalog_xmin, next);
  }
}

void Transactions::look_past_checkpoint() {
  log_end_ = next_xid().xid();
  checkpoint_.next_xid.value +=
      log_end_.age_at(Xid{checkpoint_.oldest_xid.value + INT32_MAX}.or_first());
  checkpoint_.next_multi = {checkpoint_.oldest_multi.value + INT32_MAX};
}

void Transactions::catch_up(FullXid next) {
  for (FullXid& xid = checkpoint_.next_xid; xid < next; xid = xid.next())
    commit_log_.forget(kCommitLog.page_of(xid.xid().value));
}

Logged Transactions::logged(Xid xid) {
  const std::byte* page = commit_log_.page(kCommitLog.page_of(xid.value));
  if (page == nullptr) return Logged::missing;
  const XidStatus status = load_xid_status(page, xid);
  if (status == XidStatus::committed) return Logged::committed;
  return status == XidStatus::aborted ? Logged::aborted : Logged::blank;
}

std::optional<Damage> Transactions::check_log_end() {
  const Xid next = next_xid().xid();
  if (awaits_recovery_ || kCommitLog.starts_page(next.value) || logged(next) != Logged::missing) {
    return std::nullopt;
  }
  return Damage(ProblemCode::commit_log_end,
                fmt::format("{} is missing or short, and must hold the next transaction, {}",
                            commit_log_.path_of_page(kCommitLog.page_of(next.value)), next.value));
}

// TrimMultiXact, multixact.c. It does not read a page that has no entries yet.
std::vector<Transactions::MissingPage> Transactions::check_multixact_ends(
    const datadir::DataDirectory& directory) const {
  std::vector<MissingPage> missing;
  const auto require = [&](const SlruLayout& log, std::uint64_t next, const char* what) {
    if (awaits_recovery_ || log.starts_page(next) ||
        Slru(directory.root(), log, 1).page(log.page_of(next)) != nullptr) {
      return;
    }
    missing.push_back({log,
                       log.page_of(next),
                       {ProblemCode::log_page_missing,
                        fmt::format("{} is missing or short, and must hold the next {}, {}",
                                    log.path_of_page(log.page_of(next)), what, next)}});
  };
  require(multixacts_.layout().offsets(), next_multi().value, "multixact");
  require(multixacts_.layout().members(), checkpoint_.next_member.value, "member");
  return missing;
}

bool Transactions::is_lost(Xid xid, Logged logged) {
  if (logged == Logged::missing || hinted_.is_lost(xid)) return true;
  return searches_ && !awaits_recovery_ && search_.is_wiped(xid, *this);
}

Status Transactions::status(Xid xid) {
  if (is_prepared(xid)) return Status::prepared;
  const Logged stored = logged(xid);
  const bool silent = stored == Logged::missing || stored == Logged::blank;
  if (silent && recent_) {
    // The server drops an old page of the log once its rows are frozen, perhaps only in its
    // buffers.
    const bool committed =
        recent_->is_recent(xid) ? recent_->seems_committed(xid) : stored == Logged::missing;
    return committed ? Status::committed : Status::aborted;
  }
  const Logged entry = silent && is_lost(xid, stored) ? hinted_.at(xid) : stored;
  if (entry == Logged::missing && (!log_end_.valid() || xid.precedes(log_end_))) {
    throw Damage(ProblemCode::xid_status_unknown,
                 fmt::format("the status of transaction {} is unknown: {} {}", xid.value,
                             commit_log_.path_of_page(kCommitLog.page_of(xid.value)),
                             stored == Logged::missing ? "is missing or short" : "was wiped"));
  }
  // Nothing runs, so a blank is what a crash left of an abort.
  return entry == Logged::committed ? Status::committed : Status::aborted;
}

bool Transactions::is_prepared(Xid xid) const {
  return std::binary_search(prepared_xids_.begin(), prepared_xids_.end(), xid.value);
}

Xid Transactions::oldest_xmin(Audience audience) const {
  Xid oldest = next_xid().xid();
  for (const PreparedTransaction& transaction : prepared_) {
    if (!audience.database.valid() || audience.database == transaction.database) {
      oldest = older(oldest, transaction.xid);
    }
  }
  if (deferred_xids_ != 0) {
    const bool before_first_xid = next_xid().widen(oldest).value < deferred_xids_;
    oldest = before_first_xid ? Xid{}.or_first() : oldest.minus(deferred_xids_);
  }
  for (const ReplicationSlot& slot : slots_) {
    if (slot.xmin.normal()) oldest = older(oldest, slot.xmin);
    if (audience.catalog && slot.catalog_xmin.normal()) oldest = older(oldest, slot.catalog_xmin);
  }
  return oldest;
}

MultiXactId Transactions::oldest_multi() const {
  MultiXactId oldest = next_multi();
  for (const PreparedTransaction& transaction : prepared_) {
    if (transaction.oldest_multi.valid()) oldest = older(oldest, transaction.oldest_multi);
  }
  return oldest;
}

const PreparedTransaction* Transactions::lock_holder(Oid database, Oid relation,
                                                     LockMode mode) const {
  for (const PreparedTransaction& transaction : prepared_) {
    for (const RelationLock& lock : transaction.locks) {
      if (lock.database == database && lock.relation == relation && lock.mode >= mode) {
        return &transaction;
      }
    }
  }
  return nullptr;
}

bool Transactions::is_predicate_locked(Oid database, Oid relation) const {
  return std::ranges::any_of(prepared_, [&](const PreparedTransaction& transaction) {
    return transaction.database == database &&
           std::ranges::count(transaction.predicate_locked, relation) > 0;
  });
}

}  // namespace pgpvac::mvcc
