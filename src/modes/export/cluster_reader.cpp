#include "modes/export/cluster_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>

#include "modes/export/fates.hpp"

namespace pgpvac::row_export {
namespace {

mvcc::Verdict as_verdict(const Judgement& judgement, TupleHeader header) {
  using enum mvcc::TupleStatus;
  const mvcc::TupleStatus status = judgement.fate == RowFate::live       ? live
                                   : judgement.fate == RowFate::prepared ? inserting
                                   : judgement.fate == RowFate::aborted  ? aborted
                                                                         : dead;
  return {status, header, judgement.updater};
}

}  // namespace

Damage describe_gap(const storage::SurvivingFork& fork, BlockRange gap) {
  const std::string path = fork.segment_path(gap.first);
  const bool is_forbidden = ::access(path.c_str(), R_OK) != 0 && errno == EACCES;
  return {is_forbidden ? ProblemCode::permissions : ProblemCode::segment_size,
          fmt::format("blocks {} to {} are left out, as {} {}", gap.first.value, gap.end.value - 1,
                      path, is_forbidden ? "may not be read" : "is missing or short"),
          {},
          gap.first.value};
}

ClusterReader::ClusterReader(const cluster::Cluster& cluster, const workers::Runtime& runtime)
    : cluster_(cluster),
      requests_(runtime.requests),
      outcomes_(
          &cluster, [this] { return all_tables(); }, runtime) {}

storage::SurvivingFork ClusterReader::find(RelFileLocator relation) {
  return finder_.find(cluster_.directory.fork_path(relation, Fork::main), cluster_.checksums());
}

std::vector<Oid> ClusterReader::numbers_in(const std::string& folder) {
  std::vector<Oid> numbers;
  for (const auto& [name, last_segment] : finder_.list(folder)) {
    Oid number;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data(), end, number.value).ptr == end && number.valid())
      numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<ClusterReader::Folder> ClusterReader::folders() {
  const datadir::DataDirectory& directory = cluster_.directory;
  std::vector<Oid> tablespaces = numbers_in(directory.path("pg_tblspc"));
  tablespaces.insert(tablespaces.begin(), kDefaultTablespace);
  std::vector<Folder> found;
  for (const Oid tablespace : tablespaces) {
    for (const Oid database : numbers_in(parent_path(directory.database_path(tablespace, {}))))
      found.push_back({tablespace, database});
  }
  return found;
}

std::vector<RelFileLocator> ClusterReader::files_in(Folder folder) {
  std::vector<RelFileLocator> files;
  for (const Oid number :
       numbers_in(cluster_.directory.database_path(folder.tablespace, folder.database)))
    files.push_back({folder.tablespace, folder.database, number});
  return files;
}

std::vector<storage::SurvivingFork> ClusterReader::all_tables() {
  std::vector<Folder> all = folders();
  all.push_back({kGlobalTablespace});
  std::vector<storage::SurvivingFork> forks;
  for (const Folder folder : all) {
    for (const RelFileLocator file : files_in(folder)) forks.push_back(find(file));
  }
  return forks;
}

catalog::Source ClusterReader::source(catalog::DamageHandler on_damage) {
  return {cluster_.directory, cluster_.transactions, std::move(on_damage),
          [this](RelFileLocator table, const catalog::TupleVisitor& visit,
                 const catalog::DamageHandler& handler) { scan(table, visit, handler); }};
}

void ClusterReader::scan(RelFileLocator table, const catalog::TupleVisitor& visit,
                         const catalog::DamageHandler& on_damage) {
  const storage::SurvivingFork fork = find(table);
  const auto report = [&](const Damage& damage) {
    if (!on_damage) return;
    on_damage({damage.code(), fmt::format("{}: {}", fork.path, damage.what()), damage.offset(),
               damage.block()});
  };
  if (!fork.exists) report({ProblemCode::file_missing, "the file is missing"});
  for (const BlockRange gap : fork.gaps) report(describe_gap(fork, gap));

  storage::SurvivingReader reader(fork);
  Judge judge(outcomes_, fork, outcomes_.unreplayed().changes_to(table));
  std::uint64_t guessed = 0;
  for (BlockNumber block; block < fork.blocks.end; ++block) {
    requests_.throw_if_stopping();
    const storage::SurvivingPage& read = reader.read(block, fork.blocks.end);
    if (read.damage) report(*read.damage);
    // Later pages of zeros may never have been used.
    if (block == BlockNumber{} && read.state == storage::SurvivingPage::State::zeros &&
        !outcomes_.awaits_recovery())
      report({ProblemCode::pages_lost, "the page is all zero", {}, block.value});
    read.for_each_tuple([&](OffsetNumber offset, const HeapTuple& tuple) {
      const Judgement judgement = judge.judge(read, {block, offset}, tuple);
      if (judgement.guess != nullptr && judgement.fate == RowFate::live) ++guessed;
      try {
        visit({block, offset}, tuple, as_verdict(judgement, tuple.header()));
      } catch (const Damage& damage) {
        report(damage.at_offset(offset).in_block(block.value));
      }
    });
  }
  if (guessed > 0) {
    report({ProblemCode::columns_guessed,
            fmt::format("{} of this catalog's rows are only guessed to be live", guessed)});
  }
}

}  // namespace pgpvac::row_export
