// Finds the records in WAL pages that come from anywhere. Unlike a WalReader, it needs no place to
// start from, and it goes on after a gap or damage. Only a record's CRC makes it believe one.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "format/page.hpp"
#include "format/version.hpp"

namespace pgpvac::row_export::deep {

// What a WAL page's header says of it. In a recycled segment, that is not where its file's name
// puts it.
struct WalPagePlace {
  std::uint32_t timeline = 0;
  Lsn address;
  std::optional<std::uint64_t> system_identifier;  // on the first page of a segment only
};

// `header` is the start of a page, of WalLayout::kLongHeaderSize bytes. Nothing unless it is a page
// of that major's WAL.
std::optional<WalPagePlace> place_of_wal_page(Bytes header, const Version& version);

struct FoundRecord {
  Lsn lsn;
  // Records with the same number came one after the other, with none missing between them.
  std::uint32_t stretch = 0;
  Bytes bytes;
};

class RecordFinder {
 public:
  using Visitor = std::function<void(const FoundRecord&)>;

  RecordFinder(const Version& version, Visitor visit)
      : version_(version), visit_(std::move(visit)) {}

  // Visits each whole record that ends on this page.
  void add_page(PageView page);

 private:
  std::size_t continue_record(PageView page, Lsn address, std::size_t position);
  bool offer(Lsn lsn, Bytes record);

  const Version& version_;
  Visitor visit_;
  Lsn next_page_;
  Lsn last_record_;
  std::uint32_t stretch_ = 0;
  // The start of a record that goes on at next_page_.
  Lsn begun_at_;
  std::vector<std::byte> begun_;
};

}  // namespace pgpvac::row_export::deep
