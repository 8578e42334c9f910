#include "modes/check/subject.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/file.hpp"

namespace pgpvac::check {

bool Subject::has_recent_pages(const catalog::Relation& table) const {
  bool found = false;
  if (unreplayed_from) {
    catalog::scan_pages(lenient_source(), table.locator,
                        [&](BlockNumber, PageView page) { found |= is_recent(page); });
  }
  return found;
}

std::optional<Lsn> find_unreplayed_wal(const datadir::DataDirectory& directory) {
  const Lsn redo = directory.control().checkpoint().redo;
  const auto label = read_file(directory.path("backup_label"), std::size_t{1} << 20);
  if (!label) {
    if (directory.control().state() == ClusterState::shut_down) return std::nullopt;
    return redo;
  }
  // A backup's control file is copied last, and may name a later checkpoint than its label.
  constexpr std::string_view kStart = "START WAL LOCATION: ";
  const std::string text(as_text(*label));
  if (!text.starts_with(kStart)) return redo;
  char* rest = nullptr;
  const std::uint64_t high = std::strtoull(text.c_str() + kStart.size(), &rest, 16);
  if (*rest != '/') return redo;
  return std::min(redo, Lsn{high << 32 | std::strtoull(rest + 1, nullptr, 16)});
}

Horizons Subject::oldest() const {
  const Checkpoint checkpoint = directory.control().checkpoint();
  return {checkpoint.oldest_xid, checkpoint.oldest_multi.or_first()};
}

std::optional<Damage> Subject::check_horizons(Horizons horizons, const char* prefix) const {
  if (transactions.is_possible(horizons)) return std::nullopt;
  return Damage(ProblemCode::relation_horizon,
                fmt::format("{0}frozenxid {1} or {0}minmxid {2} is impossible: the next XID is "
                            "{3}, and the next multixact {4}",
                            prefix, horizons.xid.value, horizons.multi.value,
                            transactions.next_xid().xid().value, transactions.next_multi().value));
}

std::optional<Damage> check_database_horizons(const Subject& subject,
                                              const catalog::Database& database) {
  // Before recovery, the row may be ahead of the control file.
  if (subject.unreplayed_from || database.half_dropped) return std::nullopt;
  return subject.check_horizons({database.frozen_xid, database.min_multi}, "dat");
}

}  // namespace pgpvac::check
