// How the stream of WAL records is cut into pages and segments. Each page starts with a header,
// which is longer on the first page of a segment.
#pragma once

#include <string>

#include "format/control_file.hpp"
#include "format/page.hpp"

namespace pgpvac {

// What the first page of a segment says about the WAL that it belongs to.
struct SegmentIdentity {
  std::uint16_t magic = 0;  // tells the major
  std::uint64_t system_identifier = 0;
  std::uint32_t segment_bytes = 0;
};

class WalLayout {
 public:
  static constexpr std::size_t kShortHeaderSize = 24;  // SizeOfXLogShortPHD, xlog_internal.h
  static constexpr std::size_t kLongHeaderSize = 40;   // SizeOfXLogLongPHD

  WalLayout(const Version& version, const ControlFile& control);

  const Version& version() const { return *version_; }
  std::uint64_t segment_bytes() const { return segment_bytes_; }
  std::uint64_t segment_of(Lsn lsn) const { return lsn.value / segment_bytes_; }
  Lsn start_of(std::uint64_t segment) const { return {segment * segment_bytes_}; }
  std::string segment_name(std::uint64_t segment) const { return segment_name(segment, timeline_); }
  std::string segment_name(std::uint64_t segment, std::uint32_t timeline) const;
  // The segment's number, whatever its timeline. Nothing if it is not a segment's name.
  std::optional<std::uint64_t> segment_named(std::string_view name) const;
  // `name` is one that segment_named() accepts.
  static std::uint32_t timeline_named(std::string_view name);

  // Where the next byte of a record goes: at `lsn`, unless a page header is due there.
  Lsn skip_header(Lsn lsn) const {
    if (lsn.value % kPageSize != 0) return lsn;
    return lsn + ((lsn.value & (segment_bytes_ - 1)) == 0 ? kLongHeaderSize : kShortHeaderSize);
  }
  // The place after that many bytes of records.
  Lsn advance(Lsn lsn, std::uint64_t bytes) const;

  // Writes skip_header(page) - page bytes.
  void write_page_header(std::byte* into, Lsn page, std::uint32_t continued_bytes) const;
  // Whether the header is that of this page of this WAL, and not left from a segment's former use.
  bool is_header_of(const std::byte* header, Lsn page) const;
  // `header` has kLongHeaderSize bytes. Nothing unless a segment can begin with them.
  static std::optional<SegmentIdentity> identity_in(const std::byte* header);
  // Whether the server would take that header for the first of this segment of this cluster.
  bool begins_segment(const std::byte* header, std::uint64_t segment) const;
  static std::uint32_t timeline_in(const std::byte* header);
  // How much is still to come of a record that began on an earlier page.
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
