#include "modes/vacuum/settings.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace pgpvac::vacuum {
namespace {

constexpr std::int64_t kMostAge = 2'100'000'000;

// `kind` is "" or "multixact_".
FreezeAges read_ages(const datadir::Configuration& configuration, const std::string& kind,
                     FreezeAges defaults) {
  const auto age = [&](const std::string& name, std::uint32_t fallback) {
    return static_cast<std::uint32_t>(configuration.integer(name, 0, kMostAge).value_or(fallback));
  };
  FreezeAges ages{age("vacuum_" + kind + "freeze_min_age", defaults.min),
                  age("vacuum_" + kind + "freeze_table_age", defaults.table),
                  age("autovacuum_" + kind + "freeze_max_age", defaults.max),
                  age("vacuum_" + kind + "failsafe_age", defaults.failsafe)};
  ages.failsafe = std::max(ages.failsafe, ages.max + ages.max / 20);
  return ages;
}

// Once half of the member space is used, multixacts must go sooner: all of them at three quarters.
std::uint32_t age_that_member_space_allows(mvcc::Transactions& transactions, MultiXactId oldest) {
  try {
    const double used = transactions.multixacts().member_space_used(oldest);
    if (used <= 0.5) return UINT32_MAX;
    return static_cast<std::uint32_t>(oldest.age_at(transactions.next_multi()) *
                                      std::max(0.0, (0.75 - used) * 4));
  } catch (const Damage&) {
    return 0;  // assume the worst, as the server does
  }
}

// A TOAST table's unset options are its owner's.
class TableOptions {
 public:
  explicit TableOptions(catalog::TableRef ref)
      : tables_{ref.table, ref.database->find(ref.table->owner)} {}

  std::optional<std::string> text(std::string_view name) const {
    for (const catalog::Relation* table : tables_) {
      if (table == nullptr) continue;
      const auto found = table->options.find(name);
      if (found != table->options.end()) return found->second;
    }
    return std::nullopt;
  }

  std::optional<bool> boolean(std::string_view name) const {
    return parse_boolean(text(name).value_or(""));
  }

  // Negative stands for unset.
  std::optional<double> number(std::string_view name) const {
    const std::optional<double> value = parse_number(text(name).value_or(""));
    return value >= 0.0 && value <= static_cast<double>(kMostAge) ? value : std::nullopt;
  }

  FreezeAges ages(const std::string& kind, FreezeAges database, bool freeze) const {
    const auto age = [&](const char* name, std::uint32_t fallback) {
      return static_cast<std::uint32_t>(number("autovacuum_" + kind + name).value_or(fallback));
    };
    const std::uint32_t max = std::min(database.max, age("freeze_max_age", database.max));
    if (freeze) return {0, 0, max, database.failsafe};
    return {std::min(age("freeze_min_age", database.min), max / 2),
            std::min(age("freeze_table_age", database.table), max - max / 20), max,
            database.failsafe};
  }

 private:
  std::array<const catalog::Relation*, 2> tables_;
};

}  // namespace

DatabaseSettings::DatabaseSettings(const datadir::Configuration& configuration,
                                   const Version& version, mvcc::Transactions& transactions,
                                   MultiXactId oldest_multi)
    : xid(read_ages(configuration, "", {50'000'000, 150'000'000, 200'000'000, 1'600'000'000})),
      multi(read_ages(configuration, "multixact_",
                      {5'000'000, 150'000'000, 400'000'000, 1'600'000'000})),
      truncate(configuration.boolean("vacuum_truncate").value_or(true)),
      eager_failure_rate(
          configuration.real("vacuum_max_eager_freeze_failure_rate", 0, 1).value_or(0.03)) {
  multi.max = std::min(multi.max, age_that_member_space_allows(transactions, oldest_multi));
  const auto cost = [&](const char* name, unsigned fallback) {
    return static_cast<unsigned>(configuration.integer(name, 0, 10000).value_or(fallback));
  };
  costs = {{cost("vacuum_cost_page_miss", version.default_page_miss_cost()),
            cost("vacuum_cost_page_dirty", 20)},
           cost("vacuum_cost_limit", 200)};
}

TableSettings resolve_settings(catalog::TableRef ref, const mvcc::Cutoffs& cutoffs,
                               const Request& request, const DatabaseSettings& database,
                               const mvcc::Transactions& transactions) {
  const TableOptions table(ref);
  const FreezeAges xid = table.ages("", database.xid, request.freeze);
  const FreezeAges multi = table.ages("multixact_", database.multi, request.freeze);
  const Xid next_xid = transactions.next_xid().xid();
  const MultiXactId next_multi = transactions.next_multi();
  const std::uint32_t xid_age = cutoffs.frozen_xid.age_at(next_xid);
  const std::uint32_t multi_age = cutoffs.min_multi.age_at(next_multi);

  TableSettings settings;
  settings.rules = {.cutoffs = cutoffs,
                    .freeze_limit = older(next_xid.minus(xid.min), cutoffs.oldest_xmin),
                    .multi_limit = older(next_multi.minus(multi.min), transactions.oldest_multi())};
  settings.recent_xids = request.freeze ? 0 : std::min(database.xid.min, database.xid.max / 2);
  settings.skip_pages = request.skip_pages;
  settings.failsafe = xid_age > xid.failsafe || multi_age > multi.failsafe;
  settings.aggressive = xid_age >= xid.table || multi_age >= multi.table || !settings.skip_pages;
  settings.truncate =
      request.truncate && table.boolean("vacuum_truncate").value_or(database.truncate);

  const std::optional<bool> cleanup = table.boolean("vacuum_index_cleanup");  // "auto" is neither
  settings.index_cleanup = request.index_cleanup.value_or(!cleanup   ? IndexCleanup::automatic
                                                          : *cleanup ? IndexCleanup::on
                                                                     : IndexCleanup::off);
  // An eager scan can only succeed where something may be past a freeze limit.
  if (!settings.aggressive && (cutoffs.frozen_xid.precedes(settings.rules.freeze_limit) ||
                               cutoffs.min_multi.precedes(settings.rules.multi_limit))) {
    settings.eager_failure_rate = request.eager_freeze_failure_rate.value_or(
        table.number("vacuum_max_eager_freeze_failure_rate").value_or(database.eager_failure_rate));
  }
  if (const std::optional<double> workers = table.number("parallel_workers");
      workers && request.obeys_parallel_workers) {
    settings.most_workers = static_cast<unsigned>(std::max(*workers, 1.0));
  }
  return settings;
}

}  // namespace pgpvac::vacuum
