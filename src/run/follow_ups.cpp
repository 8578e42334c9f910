#include "run/follow_ups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.hpp"
#include "base/units.hpp"
#include "catalog/encoding.hpp"
#include "index/access_method.hpp"
#include "index/brin/brin.hpp"
#include "index/gin/gin.hpp"
#include "index/server_work.hpp"
#include "storage/fork_size.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac {
namespace {

// In the order of the report.
enum class Chore { analyze, summarize_brin, clean_gin_pending_list, vacuum, reindex };
constexpr std::array kChoreNames{"analyze", "summarize_brin", "clean_gin_pending_list", "vacuum",
                                 "reindex"};

constexpr Oid kPgStatistic{2619};  // StatisticRelationId; ANALYZE passes over it
// A smaller index is not worth the lock that REINDEX takes.
constexpr std::uint64_t kLeastPagesToReindex = 128;

// A relation, as SQL names it. A name in SQL_ASCII or MULE_INTERNAL may have bytes that no report
// can hold, and then the OID stands in.
class SqlName {
 public:
  SqlName(const catalog::Database& database, const catalog::Relation& relation)
      : encoding_(database.encoding), relation_(relation) {}

  std::string identifier() const {
    return encoding_.sql_identifier(relation_.schema) + "." +
           encoding_.sql_identifier(relation_.name);
  }

  std::string statement(std::string_view command) const {
    if (is_text()) return fmt::format("{} {};", command, identifier());
    return fmt::format("DO $$BEGIN EXECUTE '{} ' || {}::pg_catalog.regclass; END$$;", command,
                       relation_.oid.value);
  }

  // The input of regclass knows no Unicode escapes, so they go into the literal around it.
  std::string call(std::string_view function) const {
    const auto doubled = [](const std::string& name) {
      return boost::replace_all_copy(name, "\"", "\"\"");
    };
    return fmt::format(
        "SELECT pg_catalog.{}({});", function,
        is_text() ? encoding_.sql_literal(fmt::format(R"("{}"."{}")", doubled(relation_.schema),
                                                      doubled(relation_.name)))
                  : std::to_string(relation_.oid.value));
  }

 private:
  bool is_text() const {
    const std::string name = relation_.qualified_name();
    return utf8_prefix_length(name) == name.size();
  }

  catalog::Encoding encoding_;
  const catalog::Relation& relation_;
};

// As in relation_needs_vacanalyze(), autovacuum.c.
class AnalyzeThreshold {
 public:
  explicit AnalyzeThreshold(const datadir::Configuration& configuration)
      : base_(parse_number(configuration.text(kBase).value_or("")).value_or(50)),
        scale_(parse_number(configuration.text(kScale).value_or("")).value_or(0.1)) {}

  bool is_passed(const catalog::Relation& table, double rows, double modified_rows) const {
    const auto option = [&](const char* name, double otherwise) {
      const double value = parse_number(table.option(name)).value_or(-1);
      return value >= 0 ? value : otherwise;
    };
    return parse_boolean(table.option("autovacuum_enabled")).value_or(true) &&
           modified_rows > option(kBase, base_) + option(kScale, scale_) * rows;
  }

 private:
  static constexpr const char* kBase = "autovacuum_analyze_threshold";
  static constexpr const char* kScale = "autovacuum_analyze_scale_factor";

  double base_;
  double scale_;
};

// These methods keep their size under --full. The entries that an earlier vacuum took out are not
// counted anywhere, but they show in how much the table has shrunk.
bool has_lost_a_third(const TableReport& table, const IndexReport& index) {
  return (index.entries_removed > 0 && index.entries_removed * 2 >= index.entries_remaining) ||
         (table.rewritten && table.pages_written * 3 <= table.pages * 2);
}

class FollowUpFinder {
 public:
  FollowUpFinder(const cluster::Cluster& cluster, cumulative::Statistics* statistics)
      : cluster_(cluster), statistics_(statistics), threshold_(cluster.configuration) {}

  void look_at(const TreatedTable& table) {
    const SqlName name(*table.database, *table.relation);
    if (needs_analyze(table)) add(Chore::analyze, table, name.statement("ANALYZE"));
    if (table.report->dead_pointers_kept > 0 && needs_servers_vacuum(table)) {
      // That also sees to the table's other indexes.
      return add(Chore::vacuum, table,
                 fmt::format("VACUUM {}{};",
                             cluster_.directory.version().vacuum_has_index_cleanup_option()
                                 ? "(INDEX_CLEANUP ON) "
                                 : "",
                             name.identifier()));
    }
    for (const IndexReport& report : table.report->indexes) {
      const catalog::Relation* index = table.database->find(Oid{report.oid});
      if (index == nullptr || !index->is_valid) continue;
      try {
        look_at_index(table, *index, report);
      } catch (const Damage&) {
        continue;  // the run has reported it, and the server could only fail on it
      }
    }
  }

  std::vector<FollowUp> take() {
    std::vector<FollowUp> all;
    for (std::vector<FollowUp>& some : by_chore_) std::ranges::move(some, std::back_inserter(all));
    return all;
  }

 private:
  void add(Chore chore, const TreatedTable& table, std::string sql) {
    const auto number = static_cast<std::size_t>(chore);
    by_chore_.at(number).push_back({kChoreNames.at(number), table.database->name, std::move(sql)});
  }

  // initdb has analyzed the catalogs, although the cumulative statistics may not remember it.
  bool needs_analyze(const TreatedTable& table) const {
    const catalog::Relation& relation = *table.relation;
    if (relation.kind == catalog::Kind::toast || relation.oid == kPgStatistic) return false;
    const cumulative::TableCounters counters =
        (statistics_ != nullptr ? statistics_->counters_of(table.key()) : std::nullopt)
            .value_or(cumulative::TableCounters{});
    const double rows = table.rows && table.rows->live
                            ? static_cast<double>(*table.rows->live)
                            : std::max<double>(relation.statistics.tuples, 0);
    return (!counters.was_analyzed && rows > 0 && relation.oid >= catalog::kFirstUserOid) ||
           threshold_.is_passed(relation, rows, static_cast<double>(counters.modified_rows));
  }

  // An index is of an unknown method, or was swept and may still need its restructuring.
  static bool needs_servers_vacuum(const TreatedTable& table) {
    return std::ranges::any_of(table.relation->indexes, [&](Oid oid) {
      const catalog::Relation* index = table.database->find(oid);
      if (index == nullptr) return false;
      const index::AccessMethod* method =
          index::find_access_method(index->handler, index->description);
      if (method == nullptr) return true;
      const auto report = std::ranges::find(table.report->indexes, oid.value, &IndexReport::oid);
      return method->traits.needs_restructuring && report != table.report->indexes.end() &&
             report->entries_removed + report->entries_remaining > 0;
    });
  }

  void look_at_index(const TreatedTable& table, const catalog::Relation& index,
                     const IndexReport& report) {
    const TableReport& heap = *table.report;
    const SqlName name(*table.database, index);
    const index::AccessMethod* method = index::find_access_method(index.handler);
    if (method == &index::brin::method()) {
      storage::PageReader pages = pages_of(index);
      const BlockNumber heap_end{static_cast<std::uint32_t>(heap.pages - heap.pages_truncated)};
      if (report.rewritten ? heap.pages_written > 0 : index::lacks_summaries(pages, heap_end))
        add(Chore::summarize_brin, table, name.call("brin_summarize_new_values"));
    } else if (method == &index::gin::method()) {
      storage::PageReader pages = pages_of(index);
      if (index::has_pending_rows(pages))
        add(Chore::clean_gin_pending_list, table, name.call("gin_clean_pending_list"));
    } else if (method != nullptr && !method->traits.repacks && report.rewritten &&
               report.pages >= kLeastPagesToReindex && has_lost_a_third(heap, report)) {
      add(Chore::reindex, table, name.statement("REINDEX INDEX"));
    }
  }

  storage::PageReader pages_of(const catalog::Relation& index) const {
    const std::string path = cluster_.directory.fork_path(index.locator, Fork::main);
    return {path, storage::measure_fork(path).end, cluster_.checksums()};
  }

  const cluster::Cluster& cluster_;
  cumulative::Statistics* statistics_;
  AnalyzeThreshold threshold_;
  std::array<std::vector<FollowUp>, kChoreNames.size()> by_chore_;
};

}  // namespace

// A table that was skipped may be damaged, or locked by a prepared transaction, for which a
// statement would wait without end.
std::vector<FollowUp> find_follow_ups(const cluster::Cluster& cluster,
                                      std::span<const TreatedTable> tables,
                                      cumulative::Statistics* statistics) {
  FollowUpFinder finder(cluster, statistics);
  for (const TreatedTable& table : tables) {
    const bool is_done =
        table.rows || std::ranges::any_of(table.report->indexes, &IndexReport::rewritten);
    if (is_done && table.takes_connections) finder.look_at(table);
  }
  return finder.take();
}

}  // namespace pgpvac
