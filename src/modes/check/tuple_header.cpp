#include "modes/check/tuple_header.hpp"

#include <fmt/core.h>

#include "mvcc/hints.hpp"

namespace pgpvac::check {
namespace {

using namespace infomask;

class HeaderCheck {
 public:
  HeaderCheck(const cluster::Cluster& cluster, TupleHeader header, Xid xvac)
      : cluster_(cluster), transactions_(cluster.transactions), header_(header), xvac_(xvac) {}

  HeaderFinding run(const mvcc::Cutoffs& cutoffs) {
    try {
      const std::optional<Damage> too_old = satisfies_vacuum(cutoffs);
      found_.damage = mvcc::check_hints(header_, xvac_, found_.verdict, transactions_);
      found_.log_gap = found_.damage.has_value();
      note_unfrozen();
      if (too_old) found_.damage = too_old;
      if (found_.damage)
        found_.remedy = too_old && logs_cover_it() ? Remedy::lower_horizon : Remedy::freeze;
    } catch (const Damage& damage) {
      found_.damage = damage;
      found_.log_gap |= damage.code() == ProblemCode::xid_status_unknown;
    }
    return std::move(found_);
  }

 private:
  // Returns the damage that a lower horizon would take away, and throws any other.
  std::optional<Damage> satisfies_vacuum(const mvcc::Cutoffs& cutoffs) {
    try {
      found_.verdict = mvcc::satisfies_vacuum(header_, xvac_, cutoffs, transactions_);
      return std::nullopt;
    } catch (const Damage& damage) {
      found_.verdict = mvcc::satisfies_vacuum(header_, xvac_, {cutoffs.oldest_xmin}, transactions_);
      return damage;
    }
  }

  void note_unfrozen() {
    heap::Unfrozen& unfrozen = found_.unfrozen;
    TupleHeader header = header_;
    if (found_.verdict.status == mvcc::TupleStatus::aborted) header.xmax = {};
    if (!header.xmin_frozen()) unfrozen.note(header.xmin);
    if (!header.has(kXmaxIsMulti)) {
      unfrozen.note(header.xmax);
    } else if (!header.locked_before_upgrade()) {
      unfrozen.note(header.multixact());
    }
    mvcc::for_each_xid(header, xvac_, transactions_,
                       [&](const mvcc::NamedXid& named) { unfrozen.note(named.xid); });
  }

  bool logs_cover_it() const {
    const auto [xid, multi] = found_.unfrozen;
    const mvcc::Horizons oldest = cluster_.oldest();
    return !found_.log_gap && !(xid.valid() && xid.precedes(oldest.xid)) &&
           !(multi.valid() && multi.precedes(oldest.multi));
  }

  const cluster::Cluster& cluster_;
  mvcc::Transactions& transactions_;
  TupleHeader header_;
  Xid xvac_;
  HeaderFinding found_;
};

bool is_lost_cause(const HeaderFinding& found) {
  return found.damage && found.remedy == Remedy::discard;
}

// Whether the server's readers show the row whatever its xmax is, and no other version depends on
// that. A hint that the commit log contradicts is no such case: the row may have been deleted.
bool has_harmless_xmax(TupleHeader header, const Damage& damage) {
  if (damage.code() == ProblemCode::hint_contradicts_log) return false;
  return header.xmax_only_locks() || (header.has(kXmaxInvalid) && !header.hot_updated());
}

}  // namespace

HeaderFinding check_header(const cluster::Cluster& cluster, const Table& table, TupleHeader header,
                           Xid xvac) {
  HeaderFinding found = HeaderCheck(cluster, header, xvac).run(table.cutoffs);
  if (!is_lost_cause(found)) return found;
  if (has_harmless_xmax(header, *found.damage)) {
    HeaderFinding unlocked = HeaderCheck(cluster, header.without_xmax(), xvac).run(table.cutoffs);
    if (!is_lost_cause(unlocked)) {
      unlocked.damage = found.damage;
      unlocked.remedy = Remedy::clear_lock;
      return unlocked;
    }
  }
  if (found.damage->code() == ProblemCode::xid_status_unknown &&
      table.heap.relation->kind == catalog::Kind::toast) {
    found.remedy = Remedy::keep_chunk;
    found.damage =
        Damage(ProblemCode::xid_status_lost,
               fmt::format("{}; a TOAST chunk can be kept either way", found.damage->what()));
  }
  return found;
}

}  // namespace pgpvac::check
