#include "format/wal_reader.hpp"

#include <algorithm>

#include "format/wal_record.hpp"

namespace pgpvac {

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

std::optional<Bytes> WalReader::next() {
  constexpr std::size_t kLongestRecord = (kMaxImagesPerRecord + 1) * kPageSize;
  const Lsn start = layout_.skip_header(tail_.end);
  if (start.value % kMaxAlign != 0 || !load_page(start)) return std::nullopt;
  if (start != tail_.end && WalLayout::continued_bytes(page_.data()) != 0) return std::nullopt;
  const std::size_t length = load<std::uint32_t>(page_.data() + start.value % kPageSize);
  if (length < kRecordHeaderSize || length > kLongestRecord) return std::nullopt;

  record_.clear();
  Lsn position = start;
  while (record_.size() < length) {
    const std::size_t missing = length - record_.size();
    if (position.value % kPageSize == 0) {
      if (!load_page(position) || WalLayout::continued_bytes(page_.data()) != missing)
        return std::nullopt;
      position = layout_.skip_header(position);
    }
    const Bytes rest = Bytes(page_.bytes).subspan(position.value % kPageSize);
    const Bytes part = rest.first(std::min(missing, rest.size()));
    record_.insert(record_.end(), part.begin(), part.end());
    position = position + part.size();
  }
  const bool follows = tail_.last_record == Lsn{} || previous_record(record_) == tail_.last_record;
  if (!follows || !has_valid_crc(record_)) return std::nullopt;
  tail_ = {start, {align_up(position.value, kMaxAlign)}};
  return record_;
}

}  // namespace pgpvac
