#include "format/cumulative_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/byte_reader.hpp"
#include "base/byte_writer.hpp"

namespace pgpvac::cumulative {
namespace {

std::uint64_t as_number(Key key) {
  return std::uint64_t{key.database.value} << 32 | key.table.value;
}

[[noreturn]] void reject_statistics(const std::string& reason) {
  throw Damage(ProblemCode::state_file, reason);
}

// Reads an entry's kind, if its letter has one.
const Record& identify_entry(const Layout& layout, std::span<const Record> records, char letter,
                             ByteReader& reader) {
  const std::size_t place = reader.position() - 1;
  const auto first = std::ranges::find(records, letter, &Record::letter);
  if (letter == 0 || first == records.end())
    reject_statistics(fmt::format("no known entry begins at byte {}", place));
  if (first->kind == 0) return *first;

  const auto kind = reader.read<std::uint32_t>();
  for (const Record& record : records) {
    if (record.letter == letter && record.kind == kind) return record;
  }
  const bool is_custom = layout.first_custom_kind && kind >= *layout.first_custom_kind;
  reject_statistics(fmt::format("the entry at byte {} is of the unknown kind {}{}", place, kind,
                                is_custom ? ", which an extension may have added" : ""));
}

// Appends a record with counters of zero, and returns where its struct starts.
std::size_t append_blank_record(std::vector<std::byte>& bytes, const Record& record, Key key,
                                Time now) {
  if (record.letter != 0) append(bytes, record.letter);
  if (record.kind != 0) append(bytes, record.kind);
  const std::size_t key_start = bytes.size();
  const std::size_t start = key_start + record.key_bytes;
  bytes.resize(start + record.bytes());
  if (record.key_bytes > 0) {
    store(&bytes[key_start], key);
  } else if (record.subject != Subject::cluster) {
    store(&bytes[start], record.subject == Subject::table ? key.table : key.database);
  }
  for (std::size_t i = 0; record.reset_time && i < record.structs; ++i)
    store(&bytes[start + i * record.struct_bytes + *record.reset_time], as_timestamp(now));
  return start;
}

}  // namespace

std::int64_t as_timestamp(Time time) {
  using namespace std::chrono;
  constexpr sys_days kEpoch = year{2000} / January / 1;  // POSTGRES_EPOCH_JDATE, timestamp.h
  return duration_cast<microseconds>(time - kEpoch).count();
}

StatisticsFile::StatisticsFile(const Layout& layout, std::span<const Record> records, Oid database,
                               std::vector<std::byte> bytes)
    : records_(records), database_(database), bytes_(std::move(bytes)) {
  const auto format_id = ByteReader(bytes_, ProblemCode::state_file).read<std::uint32_t>();
  if (format_id != layout.format_id) {
    reject_statistics(
        fmt::format("its format ID is {:#010x}, and not {:#010x}", format_id, layout.format_id));
  }
  std::size_t start = sizeof format_id;
  for (const Record& record : records_) start += record.letter == 0 ? record.bytes() : 0;
  read_entries(layout, start);
}

StatisticsFile StatisticsFile::blank(const Layout& layout, std::span<const Record> records,
                                     Oid database, Time now) {
  std::vector<std::byte> bytes;
  append(bytes, layout.format_id);
  for (const Record& record : records) {
    if (record.subject == Subject::cluster) append_blank_record(bytes, record, {}, now);
  }
  append(bytes, kEndLetter);
  return {layout, records, database, std::move(bytes)};
}

void StatisticsFile::read_entries(const Layout& layout, std::size_t start) {
  ByteReader reader(bytes_, ProblemCode::state_file);
  reader.skip(start);
  for (char letter = 0; (letter = reader.read<char>()) != kEndLetter;) {
    const Record& record = identify_entry(layout, records_, letter, reader);
    const Bytes key_bytes = reader.take(record.key_bytes);
    const std::size_t struct_start = reader.position();
    reader.skip(record.bytes());
    if (record.subject == Subject::database || record.subject == Subject::table)
      note_entry(record, key_bytes, struct_start);
  }
  if (reader.remaining() > 0)
    reject_statistics(fmt::format("it goes on after its end at byte {}", reader.position() - 1));
}

// The server takes a file in which a key comes twice for corrupt.
void StatisticsFile::note_entry(const Record& record, Bytes key_bytes, std::size_t struct_start) {
  const bool is_table = record.subject == Subject::table;
  const auto first_oid = load<Oid>(&bytes_[struct_start]);
  const Key key = !key_bytes.empty() ? load<Key>(key_bytes.data())
                  : is_table         ? Key{database_, first_oid}
                                     : Key{first_oid, {}};
  // From 18 on an object's ID has eight bytes, of which an OID fills four.
  const bool is_oid = key_bytes.empty() || all_zero(key_bytes.subspan(sizeof key));
  if (!is_oid || key.table.valid() != is_table ||
      !struct_starts_.emplace(as_number(key), struct_start).second) {
    reject_statistics(
        fmt::format("the counters at byte {} have an impossible or a repeated key", struct_start));
  }
}

const Record& StatisticsFile::record_for(Key key) const {
  return *std::ranges::find(records_, key.table.valid() ? Subject::table : Subject::database,
                            &Record::subject);
}

MutableBytes StatisticsFile::find(Key key) {
  const auto found = struct_starts_.find(as_number(key));
  if (found == struct_starts_.end()) return {};
  return MutableBytes(bytes_).subspan(found->second, record_for(key).bytes());
}

MutableBytes StatisticsFile::add(Key key, Time now) {
  bytes_.pop_back();
  struct_starts_[as_number(key)] = append_blank_record(bytes_, record_for(key), key, now);
  append(bytes_, kEndLetter);
  return find(key);
}

}  // namespace pgpvac::cumulative
