// How the stream of WAL records is cut into pages and segments.
//
//   page:  0 magic   2 flags   4 timeline   8 its own LSN   16 bytes left of a continued record
//   a segment's first page adds:   24 system identifier   32 segment size   36 page size
#pragma once

#include <string>

#include "format/control_file.hpp"
#include "format/page.hpp"

namespace pgpvac {

class WalLayout {
 public:
  WalLayout(const Version& version, const ControlFile& control);

  const Version& version() const { return *version_; }
  std::uint64_t segment_bytes() const { return segment_bytes_; }
  std::uint64_t segment_of(Lsn lsn) const { return lsn.value / segment_bytes_; }
  Lsn start_of(std::uint64_t segment) const { return {segment * segment_bytes_}; }
  std::string segment_name(std::uint64_t segment) const { return segment_name(segment, timeline_); }
  std::string segment_name(std::uint64_t segment, std::uint32_t timeline) const;
  // Of any timeline. Nothing if it is not a segment's name.
  std::optional<std::uint64_t> segment_named(std::string_view name) const;

  // Where the next byte of a record goes: at `lsn`, unless a page header is due there.
  Lsn skip_header(Lsn lsn) const {
    if (lsn.value % kPageSize != 0) return lsn;
    return lsn + ((lsn.value & (segment_bytes_ - 1)) == 0 ? 40 : 24);
  }
  // The place after that many bytes of records.
  Lsn advance(Lsn lsn, std::uint64_t bytes) const;

  // Writes skip_header(page) - page bytes.
  void write_page_header(std::byte* into, Lsn page, std::uint32_t continued_bytes) const;
  // Whether the header is that of this page of this WAL, and not left from a segment's former use.
  bool is_header_of(const std::byte* header, Lsn page) const;
  static std::uint32_t continued_bytes(const std::byte* header);
  // Whether a crash cut off the record that should go on here, so that a new one starts instead.
  static bool abandons_record(const std::byte* header);

 private:
  const Version* version_;
  std::uint64_t system_identifier_;
  std::uint64_t segment_bytes_;
  std::uint32_t timeline_;
};

// As PostgreSQL prints it.
std::string to_string(Lsn lsn);

}  // namespace pgpvac
