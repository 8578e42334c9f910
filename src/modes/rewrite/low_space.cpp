#include "modes/rewrite/low_space.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "format/checksum.hpp"
#include "modes/rewrite/planner.hpp"
#include "modes/rewrite/replacement.hpp"

namespace pgpvac::rewrite {
namespace {

// An undo file fits only for as long as no later run has written.
Error cannot_finish(const datadir::DataDirectory& directory, std::string_view why,
                    bool may_undo = false) {
  return {fmt::format("the table that --low-space was rewriting cannot be finished: {}", why),
          directory.path(commit::kProgressName),
          fmt::format(
              "Put back the files that have changed since that run. Otherwise {}restore a backup.",
              may_undo ? "use --undo if it had an --undo-file, or " : "")};
}

// The blocks that have been released since the last call.
std::vector<BlockRange> take_released(const PartWork& work) {
  std::vector<BlockRange> ranges;
  for (std::size_t word = 0; word < work.released.size(); ++word) {
    if (work.released[word] == 0) continue;
    for (std::uint64_t bits = work.released[word].exchange(0); bits != 0; bits &= bits - 1) {
      const BlockNumber block{static_cast<std::uint32_t>(word * 64 + std::countr_zero(bits))};
      if (ranges.empty() || ranges.back().end != block) ranges.push_back({block, block});
      ++ranges.back().end;
    }
  }
  return ranges;
}

std::vector<std::byte> without_trailing_zeros(Bytes bytes) {
  const auto last = std::find_if(bytes.rbegin(), bytes.rend(),
                                 [](std::byte byte) { return byte != std::byte{0}; });
  return {bytes.begin(), last.base()};
}

Mapping open_maps(const datadir::DataDirectory& directory, std::uint32_t crc) {
  const auto file = File::open_if_exists(directory.path(commit::kTidMapName), O_RDONLY);
  if (file && file->size() > 0) {
    Mapping maps = Mapping::read_only(*file, 0, file->size());
    if (crc32c(maps.bytes()) == crc) return maps;
  }
  throw cannot_finish(directory, fmt::format("{} is missing or damaged", commit::kTidMapName),
                      true);
}

void write_part(Means& means, commit::Session& session, Rebuild& rebuild, PartWork& work,
                ProgressFile& progress, TableUnderWay& under_way) {
  const RelFileLocator old = work.part->locator;
  means.counters->begin_phase(0, "rewriting", work.part->end.value);
  std::ranges::copy(under_way.carried, work.carried.begin());
  session.storage_manager().punch(old, under_way.released);
  for (bool is_complete = false; !is_complete;) {
    is_complete = rebuild.write_some(session, work, under_way.terms.window_pages);
    session.checkpoint();
    under_way.carried = without_trailing_zeros(work.carried);
    under_way.released = take_released(work);
    progress.save(session);
    session.storage_manager().punch(old, under_way.released);
  }
}

// The same steps serve a first run and one that takes over, so the second is tested by every use.
void go_on(Means& means, commit::Session& session, TableJob& job, ProgressFile& progress,
           TableUnderWay& under_way) {
  means.cluster.transactions.while_searching([] {});
  Mapping maps = open_maps(means.cluster.directory, under_way.terms.map_crc);
  if (maps.bytes().size() != Workspace::kept_bytes(job))
    throw cannot_finish(means.cluster.directory, "its TID map does not fit it");
  Rebuild rebuild(means, job, std::move(maps));
  const std::span<PartWork> parts = rebuild.workspace().parts();
  for (std::uint32_t i = 0; i < parts.size(); ++i) {
    const Part& part = job.parts[i];
    parts[i].target = {part.locator.tablespace, part.locator.database, under_way.parts[i].new_file};
    if (!part.is_replaced) continue;
    if (i >= under_way.part) {
      if (under_way.carried.size() > parts[i].carried.size())
        throw cannot_finish(means.cluster.directory, "the progress file does not fit it");
      write_part(means, session, rebuild, parts[i], progress, under_way);
      under_way.part = i + 1;
      under_way.carried.clear();
      under_way.released.clear();
      progress.save(session);
    }
    // This takes the pages that no task has released, such as a tree's upper levels.
    session.storage_manager().punch(part.locator, std::array{BlockRange{{}, part.end}});
  }
  swap_new_files(means, session, rebuild.workspace(), std::array{&job});
  means.cluster.transactions.while_searching(
      [&requests = means.runtime.requests] { requests.throw_if_stopping(); });
}

void lift_fence(commit::Session& session) {
  session.set_fence(commit::Fence::none);
  session.own_disk().remove(session.directory().path(commit::kTidMapName));
}

std::uint32_t save_maps(commit::Session& session, Workspace& workspace) {
  const std::string path = session.directory().path(commit::kTidMapName);
  commit::Disk& disk = session.own_disk();
  Crc32c crc;
  std::uint64_t size = 0;
  workspace.move_maps_out([&](Bytes piece) {
    crc.add(piece);
    disk.write_at(path, std::exchange(size, size + piece.size()), piece);
  });
  disk.resize(path, size);
  disk.sync_one(path);  // saving the progress file syncs its name
  return crc.value();
}

}  // namespace

void rewrite_in_low_space(Means& means, commit::Session& session, Rebuild& rebuild,
                          std::uint32_t window_pages) {
  Workspace& workspace = rebuild.workspace();
  TableJob& job = *workspace.parts().front().job;
  for (std::size_t i = 0; i < job.parts.size(); ++i) {
    const Outcome& now = workspace.parts()[i].state->outcome;
    if (!job.parts[i].is_heap() ||
        (now.pages == job.outcomes[i].pages && now.rows == job.outcomes[i].rows))
      continue;
    throw Error(fmt::format("{} has changed since it was measured", job.table->qualified_name()),
                job.parts[i].path, "Check the storage, and run --check.");
  }

  ProgressFile progress = create_new_files(means, session, workspace, std::array{&job});
  TableUnderWay& under_way = progress.under_way.emplace();
  under_way.terms = {.database = job.database->oid,
                     .table = job.table->oid,
                     .oldest_xmin = job.parts.front().rules.cutoffs.oldest_xmin,
                     .only_indexes = means.request.only_indexes,
                     .logs_new_files = session.policy().logs_new_files,
                     .window_pages = window_pages,
                     .checkpoint_bytes = session.policy().checkpoint_bytes,
                     .map_crc = save_maps(session, workspace)};
  for (std::size_t i = 0; i < job.parts.size(); ++i) {
    const Part& part = job.parts[i];
    under_way.parts.push_back({part.relation->oid, part.locator.file_number,
                               workspace.parts()[i].target.file_number, part.end, job.outcomes[i]});
  }
  progress.save(session);
  session.set_fence(commit::Fence::low_space);
  go_on(means, session, job, progress, under_way);
  lift_fence(session);
}

void require_tid_map(const datadir::DataDirectory& directory, const ProgressFile& progress) {
  if (progress.under_way) open_maps(directory, progress.under_way->terms.map_crc);
}

std::optional<TableJob> finish_in_low_space(Means& means, commit::Session& session,
                                            ProgressFile progress) {
  if (!progress.under_way)
    throw cannot_finish(means.cluster.directory, "the progress file names no table");
  TableUnderWay& under_way = *progress.under_way;
  const TableUnderWay::Terms& terms = under_way.terms;
  const auto& databases = means.cluster.databases;
  const auto database = std::ranges::find(databases, terms.database, &catalog::Database::oid);
  const catalog::Relation* table =
      database != databases.end() ? database->find(terms.table) : nullptr;
  if (table == nullptr)
    throw cannot_finish(means.cluster.directory, "its row in pg_class cannot be read");

  const bool is_swapped = std::ranges::any_of(under_way.parts, [&](const auto& saved) {
    const catalog::Relation* relation = database->find(saved.relation);
    return relation != nullptr && relation->locator.file_number == saved.new_file;
  });
  std::optional<TableJob> job;
  if (!is_swapped) {
    job = Planner(means.cluster, terms.only_indexes != 0, means.problems).plan({&*database, table});
    const auto is_same = [](const Part& part, const TableUnderWay::SavedPart& saved) {
      return part.relation->oid == saved.relation && part.locator.file_number == saved.old_file &&
             part.end == saved.old_end;
    };
    if (!job->obstacle.empty()) throw cannot_finish(means.cluster.directory, job->obstacle);
    if (job->status != TableJob::Status::waiting ||
        !std::ranges::equal(job->parts, under_way.parts, is_same))
      throw cannot_finish(means.cluster.directory,
                          "its files are not those that the progress file describes");
    for (Part& part : job->parts) part.rules.cutoffs.oldest_xmin = terms.oldest_xmin;
    for (const TableUnderWay::SavedPart& saved : under_way.parts)
      job->outcomes.push_back(saved.outcome);
    means.expect(std::array{&*job});
    go_on(means, session, *job, progress, under_way);
  }
  lift_fence(session);
  return job;
}

}  // namespace pgpvac::rewrite
