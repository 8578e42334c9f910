#include "modes/check/advice.hpp"

#include <fmt/core.h>

#include <cctype>

#include "base/file.hpp"
#include "catalog/encoding.hpp"
#include "catalog/names.hpp"
#include "datadir/standby.hpp"
#include "modes/check/orphan_names.hpp"
#include "modes/check/plan.hpp"

namespace pgpvac::check {
namespace {

using catalog::for_shell;
using catalog::Kind;
using catalog::Relation;

constexpr std::uint64_t kFullSegmentBytes = std::uint64_t{kBlocksPerSegment} * kPageSize;

std::string capitalised(std::string clause) {
  clause.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(clause.front())));
  return clause;
}

// The table, materialized view or sequence that the user knows this part as.
const Relation& owner_of(const Part& part) {
  const Relation* relation = part.relation;
  for (const Kind kind : {Kind::index, Kind::toast}) {
    const Relation* owner = part.database->find(relation->owner);
    if (relation->kind == kind && owner != nullptr) relation = owner;
  }
  return *relation;
}

// The tables of information_schema come from initdb too, but the server does not depend on them.
bool is_system_catalog(const Part& part) {
  return owner_of(part).schema == "pg_catalog" && owner_of(part).oid < catalog::kFirstUserOid;
}

std::string name_in_sql(const Part& part, const Relation& relation) {
  return Commands::sql_name(*part.database, relation);
}

// Whether its general advice is to restore, or else to give rows up.
bool costs_rows(ProblemCode code) {
  using enum ProblemCode;
  constexpr std::array kCodes{page_checksum,       page_header,          line_pointer,
                              tuple_header,        tuple_data,           hot_chain,
                              toast_value,         pages_lost,           xid_in_future,
                              multixact_in_future, multixact_unreadable, hint_contradicts_log,
                              file_missing,        segment_size};
  return std::ranges::count(kCodes, code) > 0;
}

// The maps would still speak of the pages that are gone.
std::string make_empty(const Part& part) {
  return fmt::format("touch {} && rm -f {} {}", for_shell(part.path),
                     for_shell(datadir::fork_path(part.path, Fork::free_space_map)),
                     for_shell(datadir::fork_path(part.path, Fork::visibility_map)));
}

// The sizes of a fork's segment files, up to the last that has data. A missing one counts as empty.
std::vector<std::uint64_t> segment_sizes(const std::string& fork_path) {
  const std::string folder = parent_path(fork_path);
  const std::string prefix = fork_path.substr(folder.size() + 1) + '.';
  std::vector<std::uint64_t> sizes{file_size(fork_path).value_or(0)};
  for_each_name(folder, [&](std::string_view name) {
    const std::optional<RelationFileName> parsed = parse_relation_file_name(name);
    if (!name.starts_with(prefix) || !parsed || !parsed->is_servers) return;
    const std::uint32_t number = oid_named(name.substr(prefix.size())).value_or(Oid{}).value;
    const std::uint64_t size = file_size(datadir::segment_path(fork_path, number)).value_or(0);
    if (size == 0) return;
    sizes.resize(std::max<std::size_t>(sizes.size(), number + 1));
    sizes[number] = size;
  });
  return sizes;
}

}  // namespace

Advisor::Advisor(const cluster::Cluster& cluster)
    : cluster_(cluster),
      commands_(cluster),
      is_standby_(datadir::is_follower(cluster.directory)),

      export_folder_(commands_.new_path("export")) {}

// Neither a repair nor SQL can change a standby, and recovery may overwrite what looks damaged.
std::optional<std::string> Advisor::before_recovery() const {
  if (is_standby_) {
    return "This is a standby, which cannot be mended in place. If the primary is sound, make the "
           "standby anew from it. If it is the last copy, get its rows out, or promote it and "
           "check "
           "again. To get them out, run: " +
           commands_.tool("--export " + export_folder_);
  }
  if (!cluster_.unreplayed_from) return std::nullopt;
  return "Recovery may mend this, and must come before a repair. It cannot be undone, so keep a "
         "copy. Check again after you run: " +
         commands_.tool("--recover-only");
}

std::string Advisor::on(const Part& part, const Damage& damage) const {
  const Relation& relation = *part.relation;
  const Relation& owner = owner_of(part);
  const ProblemCode code = damage.code();
  if (code == ProblemCode::catalog) return {};
  if (code == ProblemCode::file_missing && !path_exists(parent_path(part.path))) {
    return fmt::format(
        "The folder {} is missing. Mount its tablespace, or restore it from a backup.",
        parent_path(part.path));
  }
  if (const std::optional<std::string> first = before_recovery()) return *first;
  if (code == ProblemCode::index_entry_missing) {
    return "A plain --check will not find this again. " +
           capitalised(commands_.run_sql(
               *part.database, fmt::format("REINDEX TABLE {};", name_in_sql(part, relation))));
  }
  if (part.fork == Fork::free_space_map || part.fork == Fork::visibility_map) {
    if (code != ProblemCode::segment_size) return {};
    return "The next vacuum makes the map anew. To remove it, " +
           Commands::run_shell(fmt::format("rm -f {0} {0}.[1-9]*", for_shell(part.path)));
  }
  if (relation.kind == Kind::index) return on_index(part, damage);
  if (relation.kind == Kind::sequence) return on_sequence(part, damage);
  if (part.fork == Fork::init) {
    return "The rows are not in this file, and a rewrite makes it anew. " +
           capitalised(commands_.run_sql(
               *part.database, fmt::format("VACUUM (FULL) {};", name_in_sql(part, owner))));
  }
  return costs_rows(code) ? on_rows(part, damage) : "";
}

std::string Advisor::on_index(const Part& part, const Damage& damage) const {
  // From 17, REINDEX looks for event triggers, and reads this index for that whatever the settings.
  constexpr Oid kEventTriggerNames{3467};  // EventTriggerNameIndexId, pg_event_trigger_d.h
  const Relation& owner = owner_of(part);
  std::string sql = fmt::format("REINDEX INDEX {};", name_in_sql(part, *part.relation));
  if (part.relation->oid == kEventTriggerNames)
    sql = fmt::format("VACUUM (FULL) {};", name_in_sql(part, owner));
  if (owner.oid == catalog::kPgClass && !cluster_.directory.version().reindexes_pg_class_by_index())
    sql = fmt::format("REINDEX TABLE {};", name_in_sql(part, owner));
  std::string advice =
      damage.code() == ProblemCode::index_entry_dangling
          ? fmt::format("{} Or rebuild the index. ", problem_kind(damage.code()).advice)
          : "";
  if (damage.code() == ProblemCode::row_not_indexed && part.relation->is_unique) {
    advice =
        "This unique index may have let duplicates in. The rebuild then fails and names a key: "
        "delete the "
        "surplus rows by their ctid, with enable_indexscan and enable_bitmapscan off, and repeat "
        "it. ";
  }
  if (!is_system_catalog(part)) return advice + capitalised(commands_.run_sql(*part.database, sql));
  // Which of these a connection needs depends on the major, the settings and the server's caches.
  // Rebuilding one changes its row in pg_class, and so adds entries to that catalog's indexes.
  advice +=
      "A server that uses this index may refuse every connection, so rebuild it in single-user "
      "mode";
  if (owner.oid != catalog::kPgClass) advice += ", after any broken index of pg_class";
  return advice + ". With the server stopped and " +
         Commands::run_shell(commands_.single_user(*part.database, sql));
}

// Every command that changes a sequence first reads its page, and dropping it would take the
// columns' defaults along. So it swaps files with a new sequence, which is then dropped.
std::string Advisor::on_sequence(const Part& part, const Damage& damage) const {
  const Relation& sequence = *part.relation;
  const std::string name = name_in_sql(part, sequence);
  const catalog::Encoding encoding(part.database->encoding);
  if (damage.code() == ProblemCode::page_lsn) {
    return "To give the page a new LSN, " +
           commands_.run_sql(*part.database,
                             fmt::format("SELECT setval({}, last_value, is_called) FROM {};",
                                         sequence.oid.value, name));
  }
  const std::string fresh =
      fmt::format("{}.pgpvac_{}", encoding.sql_identifier(sequence.schema), sequence.oid.value);
  const std::string fresh_oid = encoding.sql_literal(fresh) + "::regclass";
  const std::string sql = fmt::format(
      "BEGIN; CREATE {0}SEQUENCE {1}; UPDATE pg_class one SET relfilenode = other.relfilenode FROM "
      "pg_class other WHERE (one.oid, other.oid) IN (({2}, {3}), ({3}, {2})); DROP SEQUENCE {1}; "
      "ALTER SEQUENCE {4} RESTART; COMMIT;",
      part.logged() ? "" : "UNLOGGED ", fresh, sequence.oid.value, fresh_oid, name);
  return fmt::format(
      "Restore {} from a backup, or give the sequence a new file, which restarts it. Either way, "
      "move it past the highest number in use with setval() before anything uses it. For a new "
      "file, as a superuser, {}",
      part.path, commands_.run_sql(*part.database, sql));
}

std::string Advisor::on_rows(const Part& part, const Damage& damage) const {
  const Relation& owner = owner_of(part);
  if (owner.kind == Kind::materialized_view) {
    return "A materialized view can be computed again. " +
           capitalised(commands_.run_sql(
               *part.database,
               fmt::format("REFRESH MATERIALIZED VIEW {};", name_in_sql(part, owner))));
  }
  if (damage.code() == ProblemCode::file_missing && segment_sizes(part.path).size() == 1)
    return on_missing_table(part);
  if (is_system_catalog(part)) {
    return fmt::format(
        "This is a system catalog, and what its rows describe is lost with them. Restore the "
        "cluster from a backup. Without one, move the data to a new cluster, before you let "
        "--repair --discard-damaged --table {} give these rows up. To get the data out, run: {}",
        for_shell(owner.qualified_name()), commands_.tool("--export " + export_folder_));
  }
  if (damage.code() == ProblemCode::file_missing || damage.code() == ProblemCode::segment_size)
    return on_segments(part);
  if (part.relation->kind == Kind::toast) {
    return fmt::format(
        "Restore {} from a backup. Or give up these parts of values and keep the rows "
        "of {}; --check then names each row that has lost a value. For that, run: {}",
        part.path, owner.qualified_name(), give_rows_up(part));
  }
  return fmt::format("{} To give them up, and keep what can be read of them in a folder, run: {}",
                     problem_kind(damage.code()).advice, give_rows_up(part));
}

std::string Advisor::on_missing_table(const Part& part) const {
  constexpr std::array kStatistics{Oid{2619},   // StatisticRelationId, pg_statistic_d.h
                                   Oid{3429}};  // StatisticExtDataRelationId
  const Relation& owner = owner_of(part);
  const std::string name = name_in_sql(part, *part.relation);
  const std::string restore = fmt::format("Restore {} from a backup.", part.path);
  const auto empty_and = [&](const std::string& sql) {
    return Commands::run_shell(make_empty(part) + " && " +
                               commands_.single_user(*part.database, sql));
  };
  const std::string reindex = fmt::format("REINDEX TABLE {};", name);
  if (std::ranges::count(kStatistics, owner.oid) > 0) {
    const std::string clear = fmt::format("DELETE FROM {};", name_in_sql(part, owner));
    return "Only the planner's statistics are lost, and ANALYZE gathers them again. To start with "
           "none, keep the server stopped and, " +
           Commands::run_shell(fmt::format("{} && {} && {}", make_empty(part),
                                           commands_.single_user(*part.database, reindex),
                                           commands_.single_user(*part.database, clear)));
  }
  if (is_system_catalog(part) && part.relation->statistics.pages == 0) {
    return fmt::format(
        "{} This system catalog was empty when it was last vacuumed. If it still was, an empty "
        "file "
        "mends it, and --check will then say whether its indexes remember rows. To make one, {}",
        restore, Commands::run_shell("touch " + for_shell(part.path)));
  }
  if (is_system_catalog(part)) {
    return fmt::format(
        "{} Nothing can make this system catalog anew. Without a backup, move the "
        "data to a new cluster. To get it out, run: {}",
        restore, commands_.tool("--export " + export_folder_));
  }
  if (part.relation->kind == Kind::toast) {
    return fmt::format(
        "{} Or give up the out-of-line values of {}, and keep its rows. --check then names each "
        "row "
        "that has lost one. For that, keep the server stopped and, {}",
        restore, owner.qualified_name(), empty_and(reindex));
  }
  return fmt::format(
      "{} Or give up all of the table's rows. If foreign keys refer to it, put an empty file there "
      "and use --repair --discard-damaged. Otherwise {}",
      restore, commands_.run_sql(*part.database, fmt::format("TRUNCATE ONLY {};", name)));
}

// Each segment but the last must be full, and the last must end with a whole page.
std::string Advisor::on_segments(const Part& part) const {
  constexpr std::size_t kMostPadded = 4;
  const std::vector<std::uint64_t> sizes = segment_sizes(part.path);
  std::string padding;
  std::size_t padded = 0;
  for (std::uint32_t number = 0; number < sizes.size(); ++number) {
    const std::string path = datadir::segment_path(part.path, number);
    if (sizes[number] > kFullSegmentBytes)
      return fmt::format("No server writes a file of that size. Restore {} from a backup.", path);
    const std::uint64_t wanted =
        number + 1 < sizes.size() ? kFullSegmentBytes : align_up(sizes[number], kPageSize);
    if (wanted != sizes[number] && ++padded <= kMostPadded)
      padding += fmt::format("truncate -s {} {} && ", wanted, for_shell(path));
  }
  return "Restore the file from a backup; the server does not see the rows behind it. Or pad it "
         "with zeros, and give its lost rows up. For that, " +
         Commands::run_shell(
             padding + (padded <= kMostPadded ? give_rows_up(part) : commands_.tool("--check")));
}

// It names the relation, so that it gives up nothing but what the advice is about. For a TOAST
// table that keeps the rows whose values are lost.
const std::string& Advisor::give_rows_up(const Part& part) const {
  std::string& command = repairs_[part.relation];
  if (!command.empty()) return command;
  const std::uint32_t oid = part.relation->oid.value;
  command = commands_.tool(fmt::format("-d {} --rel {} --repair --discard-damaged --undo-file {}",
                                       for_shell(part.database->name), oid,
                                       commands_.new_path(fmt::format("{}.undo", oid))));
  if (part.relation->kind != Kind::toast)
    command += " --salvage " + commands_.new_path(fmt::format("{}.salvage", oid));
  return command;
}

std::string Advisor::on_lost_value(const Part& heap, const std::string& update) const {
  if (before_recovery() || is_system_catalog(heap) || heap.relation->kind != Kind::table)
    return on(heap, {ProblemCode::toast_value, ""});
  return "Restore the TOAST table's files from a backup, or give the whole row up with --repair "
         "--discard-damaged. Or keep the row: mend any damage in the TOAST table by its own "
         "advice, "
         "and set the value anew, to the right one if you know it. For that, " +
         commands_.run_sql(*heap.database, update);
}

std::string Advisor::on_catalog(const std::string& database) const {
  return fmt::format(
      "Restore the cluster from a backup. Without one, move the data to a new cluster: an export "
      "uses what remains of the catalogs, and --columns does the rest. To get the data out, run: "
      "{}",
      commands_.tool((database.empty() ? "" : "-d " + for_shell(database) + ' ') + "--export " +
                     export_folder_));
}

void advise_on_catalogs(const cluster::Cluster& cluster, std::span<workers::Finding> findings) {
  std::optional<Advisor> advisor;
  for (workers::Finding& finding : findings) {
    if (finding.code != ProblemCode::catalog || finding.advice != problem_kind(finding.code).advice)
      continue;
    if (!advisor) advisor.emplace(cluster);
    finding.advice = advisor->on_catalog(finding.database);
  }
}

}  // namespace pgpvac::check
