#include "format/wal_reader.hpp"

#include <algorithm>

#include "format/wal_record.hpp"

namespace pgpvac {
namespace {

// MaxAllocSize, memutils.h. A damaged length below it wastes no memory either, because a record is
// gathered page by page and each page's header must agree on how much is left.
constexpr std::size_t kLongestRecord = 0x3FFFFFFF;

}  // namespace

WalReader::WalReader(const WalLayout& layout, PageSource pages, Lsn first_record)
    : layout_(layout), pages_(std::move(pages)), tail_{.end = first_record} {}

bool WalReader::load_page(Lsn inside) {
  const Lsn start{inside.value / kPageSize * kPageSize};
  if (loaded_ == start) return true;
  loaded_.reset();
  if (!pages_(start, page_) || !layout_.is_header_of(page_.data(), start)) return false;
  loaded_ = start;
  return true;
}

WalReader::Assembly WalReader::assemble(Lsn& position) {
  const std::size_t length = load<std::uint32_t>(page_.data() + position.value % kPageSize);
  if (length < kRecordHeaderSize || length > kLongestRecord) return Assembly::broken;
  record_.clear();
  while (record_.size() < length) {
    const std::size_t missing = length - record_.size();
    if (position.value % kPageSize == 0) {
      if (!load_page(position)) return Assembly::broken;
      if (WalLayout::abandons_record(page_.data())) return Assembly::abandoned;
      if (WalLayout::continued_bytes(page_.data()) != missing) return Assembly::broken;
      position = layout_.skip_header(position);
    }
    const Bytes rest = Bytes(page_.bytes).subspan(position.value % kPageSize);
    const Bytes part = rest.first(std::min(missing, rest.size()));
    record_.insert(record_.end(), part.begin(), part.end());
    position = position + part.size();
  }
  return Assembly::whole;
}

std::optional<Bytes> WalReader::next() {
  Lsn start;
  Lsn position = tail_.end;
  // After an abandoned record the next one starts on a later page, so the loop ends with the WAL.
  for (Assembly assembly = Assembly::abandoned; assembly != Assembly::whole;) {
    start = layout_.skip_header(position);
    if (start.value % kMaxAlign != 0 || !load_page(start)) return std::nullopt;
    if (start != position && WalLayout::continued_bytes(page_.data()) != 0) return std::nullopt;
    position = start;
    assembly = assemble(position);
    if (assembly == Assembly::broken) return std::nullopt;
  }
  const bool follows = tail_.last_record == Lsn{} || previous_record(record_) == tail_.last_record;
  if (!follows || !has_valid_crc(record_)) return std::nullopt;
  const std::uint64_t unit =
      operation_of(record_) == record_type::kSwitch ? layout_.segment_bytes() : kMaxAlign;
  tail_ = {start, {align_up(position.value, unit)}};
  return record_;
}

}  // namespace pgpvac
