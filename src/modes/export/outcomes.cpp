#include "modes/export/outcomes.hpp"

#include "base/error.hpp"
#include "format/commit_log.hpp"

namespace pgpvac::row_export {
namespace {

using mvcc::Logged;

constexpr std::size_t kCachedLogPages = 1024;  // 8 MB, or 33 million XIDs

XidEnd end_of(Logged entry) {
  return entry == Logged::committed ? XidEnd::committed : XidEnd::aborted;
}

// Damage wipes whole sectors, and an old copy of the log lacks all from some transaction on. So a
// blank with a later entry in its sector is neither of those.
bool has_later_entry_in_sector(const std::byte* page, Xid xid) {
  const XidStatusBits bits(xid);
  const Bytes rest(page + bits.byte + 1, page + align_up(bits.byte + 1, storage::kSectorSize));
  return load<std::uint8_t>(page + bits.byte) >> bits.shift != 0 || !all_zero(rest);
}

}  // namespace

Outcomes::Outcomes(const cluster::Cluster* cluster, Witnesses::Files files,
                   const workers::Runtime& runtime)
    : cluster_(cluster),
      witnesses_(
          std::move(files), [this](Xid xid) { return logged(xid); }, runtime) {
  if (cluster == nullptr) return;
  log_.emplace(cluster->directory.root(), commit_log_of(cluster->directory.version()),
               kCachedLogPages);
  unreplayed_ = Unreplayed(*cluster, runtime.requests);
}

const std::byte* Outcomes::log_page(Xid xid) {
  const std::uint64_t number = kCommitLog.page_of(xid.value);
  if (!log_ || number == unreadable_log_page_) return nullptr;
  try {
    return log_->page(number);
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
    unreadable_log_page_ = number;
    return nullptr;
  }
}

Logged Outcomes::logged(Xid xid) {
  if (unreplayed_.has_commit(xid)) return Logged::committed;
  const std::byte* page = log_page(xid);
  if (page == nullptr) return Logged::missing;
  switch (load_xid_status(page, xid)) {
    case XidStatus::committed:
      return Logged::committed;
    case XidStatus::aborted:
      return Logged::aborted;
    default:
      return Logged::blank;
  }
}

XidEnd Outcomes::of(Xid xid, Logged hint, Lsn page) {
  const Logged entry = logged(xid);
  if (entry == Logged::committed || entry == Logged::aborted)
    return hint == Logged::blank || hint == entry ? end_of(entry) : XidEnd::disputed;
  if (hint == Logged::committed) return XidEnd::committed;
  return where_log_is_silent(xid, entry, hint, page);
}

XidEnd Outcomes::where_log_is_silent(Xid xid, Logged entry, Logged hint, Lsn page) {
  // Whether a blank is what a crash leaves of a transaction, as long as the log is not damaged.
  bool blank_is_abort = false;
  if (cluster_ != nullptr) {
    if (unreplayed_.has_unapplied_commit(xid)) return XidEnd::unapplied;
    if (hint == Logged::blank && cluster_->transactions.is_prepared(xid)) return XidEnd::prepared;
    const bool knows_all_commits = !awaits_recovery() || unreplayed_.reaches(page);
    const bool is_old = xid.precedes(cluster_->transactions.next_xid().xid());
    if (knows_all_commits && !is_old && awaits_recovery()) return XidEnd::aborted;
    if (knows_all_commits && is_old && entry == Logged::blank) {
      const std::byte* log = log_page(xid);
      if (has_later_entry_in_sector(log, xid)) return XidEnd::aborted;
      blank_is_abort = !all_zero({log, kPageSize});
    }
  }
  // A server that ran on a wiped log has marked committed rows as aborted. So even a tuple with
  // that hint needs the word of the others.
  const Witnesses::Word word = witnesses_.on(xid);
  if (word.committed) {
    return word.aborted || hint == Logged::aborted ? XidEnd::disputed : XidEnd::committed;
  }
  if (word.aborted || hint == Logged::aborted) return XidEnd::aborted;
  return blank_is_abort && !word.log_page_lacks_commits ? XidEnd::aborted : XidEnd::unknown;
}

Xid Outcomes::updater_in(MultiXactId multi) {
  if (cluster_ == nullptr) return {};
  try {
    for (const MultiXactMember& member : cluster_->transactions.multixacts().members(multi)) {
      if (member.updates()) return member.xid;
    }
  } catch (const Damage&) {
    // The caller turns to the row's next version.
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
  }
  return {};
}

}  // namespace pgpvac::row_export
