#include "commit/journaling_disk.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cassert>
#include <set>

#include "commit/sync_lock.hpp"

namespace pgpvac::commit {

using Kind = JournalEntry::Kind;

JournalingDisk::JournalingDisk(Disk& target, std::string root, Disk& journal_disk,
                               std::string journal_path, const JournalHeader& header)
    : target_(target),
      root_(std::move(root)),
      journal_disk_(journal_disk),
      journal_path_(std::move(journal_path)) {
  state_->header = header;
  state_->end = JournalHeader::kSize;
}

void JournalingDisk::begin() {
  journal_disk_.write_at(journal_path_, 0, state_->header.encode());
  journal_disk_.sync(std::array{journal_path_, parent_path(journal_path_)});
}

void JournalingDisk::write(std::span<const Extent> extents) {
  for (const Extent& extent : extents) {
    save(*extent.path, extent.offset, extent.offset + extent.bytes.size(), false);
  }
  make_entries_durable();
  target_.write(extents);
}

void JournalingDisk::allocate(const std::string& path, std::uint64_t size) {
  preserve(path);
  target_.allocate(path, size);
}

void JournalingDisk::resize(const std::string& path, std::uint64_t size) {
  save(path, size, UINT64_MAX, true);
  make_entries_durable();
  target_.resize(path, size);
}

void JournalingDisk::punch(const std::string& path, std::span<const ByteRange> ranges) {
  for (const ByteRange range : ranges) save(path, range.offset, range.offset + range.size, false);
  make_entries_durable();
  target_.punch(path, ranges);
}

void JournalingDisk::rename(const std::string& from, const std::string& to) {
  save_whole(from);
  preserve(to);
  target_.rename(from, to);
}

void JournalingDisk::remove(const std::string& path) {
  preserve(path);
  target_.remove(path);
}

void JournalingDisk::make_folder(const std::string& path) {
  if (path_exists(path)) return;
  add({.kind = Kind::no_folder}, path);
  make_entries_durable();
  target_.make_folder(path);
}

void JournalingDisk::remove_folder(const std::string& path) {
  if (!path_exists(path)) return;
  add({.kind = Kind::folder}, path);
  make_entries_durable();
  target_.remove_folder(path);
}

void JournalingDisk::preserve(std::span<const std::string> paths) {
  for (const std::string& path : paths) save_whole(path);
  make_entries_durable();
}

void JournalingDisk::clear() {
  if (journal_bytes() == 0) return;
  ++state_->header.generation;
  state_->end = state_->header.durable_bytes = JournalHeader::kSize;
  journal_disk_.write_at(journal_path_, 0, state_->header.encode());
  seal();
}

void JournalingDisk::seal() {
  journal_disk_.sync_one(journal_path_);
}

// Adds entries for the file's bytes from `first` to `end`, and for its size if that will change.
void JournalingDisk::save(const std::string& path, std::uint64_t first, std::uint64_t end,
                          bool resizes) {
  const std::optional<File> file = File::open_if_exists(path, O_RDONLY);
  if (!file) return add({.kind = Kind::absent}, path);
  const std::uint64_t size = file->size();
  if (resizes || end > size) add({.kind = Kind::size, .size = size}, path);
  end = std::min(end, size);
  for (std::uint64_t offset = first; offset < end; offset += JournalEntry::kMostBytes) {
    const std::size_t count = std::min(end - offset, JournalEntry::kMostBytes);
    before_image_.resize(std::max(before_image_.size(), divide_up(count, kPageSize)));
    const MutableBytes image = std::as_writable_bytes(std::span(before_image_)).first(count);
    file->read(offset, image);
    add(all_zero(image) ? JournalEntry{.kind = Kind::zeros, .offset = offset, .size = count}
                        : JournalEntry{.kind = Kind::bytes, .offset = offset, .data = image},
        path);
  }
}

void JournalingDisk::add(JournalEntry entry, const std::string& path) {
  assert(path.starts_with(root_ + "/"));
  entry.path = std::string_view(path).substr(root_.size() + 1);
  entry.append_to(entries_, state_->header);
  if (entries_.size() >= JournalEntry::kMostBytes / 4) append_entries();
}

// The write itself is under the lock. Otherwise one worker could sync its entries while an earlier
// range was still unwritten, and a reader would take that gap for the journal's end.
void JournalingDisk::append_entries() {
  if (entries_.empty()) return;
  const std::scoped_lock lock(state_->append);
  journal_disk_.write_at(journal_path_, state_->end, entries_);
  appended_end_ = state_->end += entries_.size();
  entries_.clear();
}

void JournalingDisk::make_entries_durable() {
  append_entries();
  const SyncLock lock(state_->sync);
  if (state_->header.durable_bytes < appended_end_) {
    const std::uint64_t end = state_->end;
    journal_disk_.sync_one(journal_path_);
    state_->header.durable_bytes = end;
    journal_disk_.write_at(journal_path_, 0, state_->header.encode());
  }
  appended_end_ = 0;
}

void roll_back(JournalReader& journal, const std::string& root, Disk& disk,
               std::string_view skipped_path) {
  const std::vector<std::byte> zeros(JournalEntry::kMostBytes);
  std::set<std::string> touched;
  for (std::size_t index = journal.size(); index-- > 0;) {
    const JournalEntry entry = journal.entry(index);
    if (entry.path == skipped_path) continue;
    const std::string& path = *touched.insert(root + "/" + std::string(entry.path)).first;
    touched.insert(parent_path(path));
    if (entry.kind == Kind::absent) {
      disk.remove(path);
    } else if (entry.kind == Kind::no_folder) {
      // What someone else has put there since is not ours to remove.
      if (list_directory(path).empty()) disk.remove_folder(path);
    } else if (!path_exists(parent_path(path)) && journal.has_made_folder_of(entry.path)) {
      continue;  // an earlier attempt has taken the folder away, and so all that was in it
    } else if (entry.kind == Kind::folder) {
      disk.make_folder(path);
    } else if (entry.kind == Kind::size) {
      disk.write_at(path, 0, {});  // creates the file, in case the run removed it
      disk.resize(path, entry.size);
    } else {
      disk.write_at(path, entry.offset,
                    entry.kind == Kind::bytes ? entry.data : Bytes(zeros).first(entry.size));
    }
  }
  std::erase_if(touched, [](const std::string& path) { return !path_exists(path); });
  disk.sync(std::vector(touched.begin(), touched.end()));
}

JournalReader read_journal(const File& file, const JournalReader::Visitor& visit) {
  return JournalReader(
      [&file](std::uint64_t offset, MutableBytes into) { return file.read_some(offset, into); },
      visit);
}

}  // namespace pgpvac::commit
