#include "commit/shadows.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "base/error.hpp"
#include "commit/shadow_file.hpp"

namespace pgpvac::commit {
namespace {

bool mostly_changes(BlockRange blocks, const Shadows::WouldChange& would_change) {
  constexpr std::uint32_t kSample = 31;  // a prime, so that few regular patterns fool it
  std::uint32_t changed = 0;
  for (std::uint32_t i = 0; i < kSample; ++i)
    changed += would_change(blocks.first + (2 * i + 1) * blocks.size() / (2 * kSample)) ? 1 : 0;
  return changed > kSample / 2;
}

// A rename would replace a link rather than its target, part the file from its other names, and
// drop any bytes after the last whole page.
bool can_be_replaced(const std::string& path, std::uint64_t size) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
         static_cast<std::uint64_t>(status.st_size) == size;
}

// Whether a new file has the owner, the mode, and as many extended attributes (such as an ACL).
bool has_same_access(const std::string& one, const std::string& other) {
  const auto access_of = [](const std::string& path) {
    struct stat status {};
    ::stat(path.c_str(), &status);
    return std::tuple(status.st_uid, status.st_gid, status.st_mode,
                      ::listxattr(path.c_str(), nullptr, 0));
  };
  return access_of(one) == access_of(other);
}

}  // namespace

bool Shadows::serve(Session& session) {
  const WritePath path = session.write_path();
  return path.policy.allows_shadows && path.policy.watched_disks.empty() &&
         path.durability.unlogged_journal() != nullptr &&
         !path.durability.disk().saves_before_images();
}

Shadows::Shadows(Session& session, std::size_t most_blocks, std::size_t most_forks,
                 std::uint32_t least_blocks)
    : session_(session),
      least_blocks_(least_blocks),
      segments_(most_blocks / kBlocksPerSegment + most_forks),
      is_written_(most_blocks) {}

void Shadows::begin_pass(Batcher& own) {
  own.flush();
  if (session_.has_unsynced_unlogged_pages()) session_.checkpoint();
}

void Shadows::end_pass() {
  for (Segment& segment : segments_.span().first(state_->segments_end.exchange(0))) {
    for (BlockNumber next = segment.blocks.first; segment.course == Course::shadowed;) {
      const std::span marks = marks_of(segment, {next, segment.blocks.end});
      const auto gap = std::ranges::find(marks, 0);
      const BlockNumber first = next + static_cast<std::uint32_t>(gap - marks.begin());
      next = first + static_cast<std::uint32_t>(std::find(gap, marks.end(), 1) - gap);
      ShadowWriter(session_, segment.file, first).finish(next);
      note_written(segment, {first, next});
    }
    segment.course = Course::undecided;
  }
}

bool Shadows::pass_over(const PassedFork& fork, BlockRange& range, ForkStore& store,
                        const WouldChange& would_change, const Work& work) {
  while (!range.empty()) {
    Segment& segment = enter(fork, range.first, would_change);
    const BlockRange whole{range.first, std::min(range.end, segment.blocks.end)};
    std::optional<ShadowWriter> writer;
    if (segment.course == Course::shadowed)
      store.divert_drafts(&writer.emplace(session_, segment.file, whole.first));
    BlockRange rest = whole;
    const bool goes_on = work(rest);
    store.divert_drafts(nullptr);
    range.first = goes_on ? whole.end : rest.first;
    if (writer) {
      writer->finish(range.first);
      note_written(segment, {whole.first, range.first});
    }
    if (!goes_on) return false;
  }
  return true;
}

// The first worker to enter a segment decides on its course, and makes its shadow.
Shadows::Segment& Shadows::enter(const PassedFork& fork, BlockNumber block,
                                 const WouldChange& would_change) {
  const std::uint64_t zero = fork.numbering.first_of(fork.place);
  const std::uint32_t number = block.value / kBlocksPerSegment;
  // Each earlier fork can end in one segment that is not full.
  const std::size_t slot = zero / kBlocksPerSegment + fork.place + number;
  Segment& segment = segments_[slot];
  const std::scoped_lock lock(segment.deciding);
  if (segment.course != Course::undecided) return segment;

  workers::raise_to(state_->segments_end, slot + 1);
  const BlockNumber first{number * kBlocksPerSegment};
  const std::uint64_t blocks_left = fork.numbering.first_of(fork.place + 1) - zero - first.value;
  segment.file = {fork.relation, Fork::main, number};
  segment.blocks = {first, first + static_cast<std::uint32_t>(
                                       std::min<std::uint64_t>(blocks_left, kBlocksPerSegment))};
  segment.first_number = zero + first.value;
  segment.blocks_written = 0;
  segment.course = Course::in_place;
  if (segment.blocks.size() >= least_blocks_ && mostly_changes(segment.blocks, would_change) &&
      take_room_for(segment) && create_shadow(segment)) {
    std::ranges::fill(marks_of(segment, segment.blocks), 0);
    segment.course = Course::shadowed;
  }
  return segment;
}

// A shadow takes only space that the rest of the run cannot need. The other shadows count once
// more, since not every filesystem sets their space aside.
bool Shadows::take_room_for(const Segment& segment) {
  const std::string path = session_.storage_manager().path_of(segment.file);
  const std::uint64_t size = segment.blocks.size() * kPageSize;
  if (!can_be_replaced(path, size)) return false;
  const Policy& policy = session_.policy();
  const Filesystem filesystem = filesystem_of(parent_path(path));
  if (filesystem.available_bytes >= policy.needed_bytes + (state_->shadowed_bytes += size) &&
      filesystem.available_files > policy.needed_files + 2 * std::uint64_t{policy.workers})
    return true;
  state_->shadowed_bytes -= size;
  return false;
}

// The run can do without a shadow, so a lack of space that it could not foresee, such as a quota,
// is no error.
bool Shadows::create_shadow(const Segment& segment) {
  const StorageManager files = session_.storage_manager();
  const std::string shadow = files.path_of(shadow_of(segment.file));
  const std::uint64_t size = segment.blocks.size() * kPageSize;
  Disk& disk = session_.disk();
  session_.policy().guard();
  try {
    disk.allocate(shadow, size);
    if (has_same_access(shadow, files.path_of(segment.file))) return true;
  } catch (const Error& error) {
    if (error.error_number() != ENOSPC && error.error_number() != EDQUOT) throw;
  }
  disk.remove(shadow);
  disk.sync_one(parent_path(shadow));
  state_->shadowed_bytes -= size;
  return false;
}

std::span<std::uint8_t> Shadows::marks_of(const Segment& segment, BlockRange blocks) const {
  return is_written_.span().subspan(segment.first_number + (blocks.first - segment.blocks.first),
                                    blocks.size());
}

// Whoever has written a shadow's last blocks puts it in its segment's place. The rename must be
// durable before the pass ends, because later changes count on this pass.
void Shadows::note_written(Segment& segment, BlockRange blocks) {
  if (blocks.empty()) return;
  std::ranges::fill(marks_of(segment, blocks), 1);
  if ((segment.blocks_written += blocks.size()) < segment.blocks.size()) return;
  const StorageManager files = session_.storage_manager();
  const std::string shadow = files.path_of(shadow_of(segment.file));
  Disk& disk = session_.disk();
  disk.sync_one(shadow);
  session_.policy().guard();
  disk.rename(shadow, files.path_of(segment.file));
  disk.sync_one(parent_path(shadow));
  state_->shadowed_bytes -= segment.blocks.size() * kPageSize;
  segment.course = Course::renamed;
}

}  // namespace pgpvac::commit
