#include "integration/crash/storage.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/file.hpp"

namespace pgpvac::test {
namespace {

using Kind = Operation::Kind;

constexpr std::size_t kSector = 512;

// How much survives. Each file has its own, so that one can lose all while another keeps all.
class Luck {
 public:
  explicit Luck(Random& random) : random_(random) {
    constexpr std::array<unsigned, 6> kPercents{0, 0, 50, 90, 99, 100};
    percent_ = kPercents.at(random() % kPercents.size());
  }
  bool holds() { return random_() % 100 < percent_; }

 private:
  Random& random_;
  unsigned percent_;
};

void put(std::string& content, std::size_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  if (content.size() < offset + bytes.size()) content.resize(offset + bytes.size());
  bytes.copy(&content[offset], bytes.size());
}

// A hole never makes its file longer.
void zero(std::string& content, std::size_t offset, std::size_t size) {
  if (offset >= content.size()) return;
  size = std::min(size, content.size() - offset);
  content.replace(offset, size, size, '\0');
}

void apply_whole(std::string& content, const Operation& operation) {
  if (operation.kind == Kind::write) return put(content, operation.number, operation.bytes);
  if (operation.kind == Kind::punch) return zero(content, operation.number, operation.hole_size);
  if (operation.kind == Kind::allocate) content.clear();
  content.resize(operation.number);
}

void apply_torn(std::string& content, const Operation& write, Luck& luck) {
  const std::size_t end = write.number + write.bytes.size();
  // The new size can arrive without the data.
  if (end > content.size() && luck.holds()) content.resize(end);
  for (std::size_t offset = write.number; offset < end;) {
    const std::size_t size = kSector - offset % kSector;
    if (luck.holds())
      put(content, offset, std::string_view(write.bytes).substr(offset - write.number, size));
    offset += size;
  }
}

// A filesystem frees whole blocks, which may be smaller than a page.
void punch_in_part(std::string& content, const Operation& punch, Luck& luck) {
  constexpr std::size_t kBlock = 4096;
  for (std::size_t done = 0; done < punch.hole_size; done += kBlock) {
    if (luck.holds()) zero(content, punch.number + done, std::min(kBlock, punch.hole_size - done));
  }
}

}  // namespace

void Storage::Move::apply(Names& names) const {
  if (!from.empty() && names[from] == inode) names[from] = nullptr;
  if (!to.empty()) names[to] = inode;
}

std::shared_ptr<Storage::Inode> Storage::find(const std::string& path) {
  if (!current_.contains(path)) {
    const auto found = original_.find(path);
    current_[path] = durable_[path] =
        found == original_.end() ? nullptr
                                 : std::make_shared<Inode>(Inode{found->second, found->second});
  }
  return current_[path];
}

void Storage::move(const Move& change) {
  change.apply(current_);
  unsynced_.push_back(change);
}

void Storage::change(const Operation& operation) {
  if (!find(operation.path)) move({"", operation.path, std::make_shared<Inode>()});
  Inode& inode = *find(operation.path);
  apply_whole(inode.current, operation);
  inode.unsynced.push_back(operation);
}

void Storage::sync(const std::string& path) {
  if (const auto found = current_.find(path); found != current_.end() && found->second) {
    Inode& inode = *found->second;
    for (const Operation& operation : inode.unsynced) apply_whole(inode.durable, operation);
    inode.unsynced.clear();
  }
  std::erase_if(unsynced_, [&](const Move& change) {
    const bool covered = parent_path(change.to.empty() ? change.from : change.to) == path;
    if (covered) change.apply(durable_);
    return covered;
  });
}

void Storage::start_from(const Files& files) {
  current_.clear();
  unsynced_.clear();
  for (const auto& [path, content] : original_) {
    if (!files.contains(path)) current_[path] = nullptr;
  }
  for (const auto& [path, content] : files) {
    const auto found = original_.find(path);
    if (found == original_.end() || found->second != content)
      current_[path] = std::make_shared<Inode>(Inode{content, content});
  }
  durable_ = current_;
}

void Storage::apply(const Operation& operation) {
  if (operation.failed() && operation.kind == Kind::sync && find(operation.path)) {
    std::erase_if(find(operation.path)->unsynced,
                  [](const Operation& change) { return change.kind == Kind::write; });
  }
  if (operation.outcome != Operation::Outcome::done) return;
  if (operation.kind == Kind::sync) {
    sync(operation.path);
  } else if (operation.kind == Kind::rename) {
    find(operation.bytes);
    move({operation.path, operation.bytes, find(operation.path)});
  } else if (operation.kind == Kind::remove) {
    if (find(operation.path)) move({operation.path, "", find(operation.path)});
  } else {
    change(operation);
  }
}

void Storage::cut_power(Random& random) {
  Luck names(random);
  for (const Move& change : unsynced_) {
    if (names.holds()) change.apply(durable_);
  }
  unsynced_.clear();
  current_ = durable_;

  std::set<const Inode*> seen;
  for (auto& [path, inode] : current_) {
    if (!inode) continue;
    if (!seen.insert(inode.get()).second) {
      // Under two names, which the files that are shown cannot be.
      durable_[path] = inode = std::make_shared<Inode>(*inode);
      continue;
    }
    Luck luck(random);
    const bool tears = random() % 3 != 0;
    for (const Operation& operation : inode->unsynced) {
      if (tears && operation.kind == Kind::write) {
        apply_torn(inode->durable, operation, luck);
      } else if (tears && operation.kind == Kind::punch) {
        punch_in_part(inode->durable, operation, luck);
      } else if (luck.holds()) {
        apply_whole(inode->durable, operation);
      }
    }
    inode->unsynced.clear();
    inode->current = inode->durable;
  }
}

Overlay Storage::files() const {
  Overlay overlay;
  for (const auto& [path, inode] : current_) overlay[path] = inode ? &inode->current : nullptr;
  return overlay;
}

}  // namespace pgpvac::test
