#include "modes/export/deep/wal_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "format/wal_layout.hpp"
#include "modes/export/deep/record_finder.hpp"

namespace pgpvac::row_export::deep {
namespace {

// Pages of one file whose addresses follow each other. A segment that is being reused has several:
// the new WAL, and behind it what its earlier uses have left.
struct PageRow {
  std::string name;
  std::uint64_t first = 0;  // in the file
  std::uint64_t count = 0;
  Lsn address;
  std::uint32_t timeline = 0;  // of its last page; a new timeline starts with a copy of the old
};

bool is_segment_name(std::string_view name) {
  constexpr std::size_t kDigits = 24;  // XLOG_FNAME_LEN, xlog_internal.h
  return name.size() >= kDigits &&
         name.substr(0, kDigits).find_first_not_of("0123456789ABCDEF") == std::string_view::npos &&
         (name.size() == kDigits || name.substr(kDigits) == ".partial");
}

class WalFolderSearch {
 public:
  explicit WalFolderSearch(const datadir::DataDirectory& directory) : directory_(directory) {}

  std::vector<PageRow> find_rows(const std::function<void()>& poll) {
    std::vector<std::string> names;
    attempt("", [&] { names = list_directory(directory_.wal_path()); });
    std::vector<PageRow> rows;
    for (const std::string& name : names) {
      poll();
      if (is_segment_name(name)) attempt(name, [&] { add_rows_of(name, rows); });
    }
    std::ranges::stable_sort(
        rows, {}, [](const PageRow& row) { return std::pair(row.timeline, row.address); });
    return rows;
  }

  // The errors of `visit` are not the WAL's, so they pass through.
  void read(const PageRow& row, const std::function<void()>& poll,
            const std::function<void(PageView)>& visit) {
    std::optional<File> file;
    if (!attempt(row.name, [&] { file = open(row.name); })) return;
    for (std::uint64_t done = 0; done < row.count; done += buffer_.size()) {
      poll();
      const std::span<Page> pages =
          std::span(buffer_).first(std::min<std::uint64_t>(buffer_.size(), row.count - done));
      const std::uint64_t offset = (row.first + done) * kPageSize;
      if (!attempt(row.name, [&] { file->read(offset, std::as_writable_bytes(pages)); })) continue;
      for (const Page& page : pages) visit(page.view());
      result_.bytes += pages.size_bytes();
    }
  }

  WalFiles take() { return std::move(result_); }

 private:
  File open(const std::string& name) const {
    return File::open(directory_.wal_path(name), O_RDONLY | O_NONBLOCK);
  }

  void leave_out(const std::string& name, std::string_view why) {
    result_.left_out.push_back(fmt::format("{}: {}", directory_.in_wal(name), why));
  }

  bool attempt(const std::string& name, const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      leave_out(name, error.failure().cause);
      return false;
    }
  }

  std::optional<WalPagePlace> place_of(const File& file, std::uint64_t page) const {
    std::array<std::byte, WalLayout::kLongHeaderSize> header{};
    file.read(page * kPageSize, header);
    return place_of_wal_page(header, directory_.version());
  }

  void add_rows_of(const std::string& name, std::vector<PageRow>& rows) {
    const File file = open(name);
    const std::uint64_t pages = file.size() / kPageSize;
    if (pages == 0) return;
    const std::optional<WalPagePlace> first = place_of(file, 0);
    const std::uint64_t own = directory_.control().system_identifier();
    if (first && !directory_.control_is_guessed() && first->system_identifier.value_or(own) != own)
      return leave_out(name, "it belongs to another cluster");

    // Most files are full, which their two ends show.
    const std::optional<WalPagePlace> last = place_of(file, pages - 1);
    if (first && last && last->address == first->address + (pages - 1) * kPageSize)
      return rows.push_back({name, 0, pages, first->address, last->timeline});

    for (std::uint64_t page = 0; page < pages; ++page) {
      const std::optional<WalPagePlace> place = place_of(file, page);
      if (!place) continue;
      const auto continues = [&](const PageRow& row) {
        return row.name == name && row.first + row.count == page &&
               row.address + row.count * kPageSize == place->address;
      };
      if (rows.empty() || !continues(rows.back())) rows.push_back({name, page, 0, place->address});
      ++rows.back().count;
      rows.back().timeline = place->timeline;
    }
  }

  const datadir::DataDirectory& directory_;
  std::vector<Page> buffer_{32};
  WalFiles result_;
};

}  // namespace

WalFiles for_each_wal_page(const datadir::DataDirectory& directory,
                           const std::function<void()>& poll,
                           const std::function<void(PageView)>& visit) {
  WalFolderSearch search(directory);
  for (const PageRow& row : search.find_rows(poll)) search.read(row, poll, visit);
  return search.take();
}

}  // namespace pgpvac::row_export::deep
