#include "modes/repair/page_entries.hpp"

#include "index/sweep_driver.hpp"
#include "modes/check/indexes.hpp"

namespace pgpvac::repair {
namespace {

// Longer values may be compressed in one place and not in the other.
constexpr std::size_t kLongestCompared = 127;

void add_entries(const cluster::Cluster& cluster, const check::Part& part,
                 const std::set<BlockNumber>& blocks, std::map<BlockNumber, PageEntries>& found) {
  const index::Verifier& method = *part.method->verifier;
  storage::PageReader file = part.open(cluster.checksums());
  const auto add_page = [&](PageView page, std::span<const index::Entry> entries) {
    for (const index::Entry& entry : entries) {
      if (!blocks.contains(entry.heap_tid.block)) continue;
      Bytes key = method.key_of(page, entry);
      key = key.first(std::min(key.size(), kLongestCompared));
      found[entry.heap_tid.block][entry.heap_tid.offset].push_back(
          {key.empty() ? 0 : part.relation->first_key_column, {key.begin(), key.end()}});
    }
    return true;
  };
  index::for_each_page_of_entries(method, check::index_context(cluster, part), file, add_page);
}

// Nothing unless an index is sure to store the value in the same bytes.
std::optional<Bytes> comparable_value(const std::vector<check::Column>& columns, std::size_t column,
                                      const HeapTuple& tuple) {
  constexpr std::int16_t kNameLength = 64;  // an index cuts a name's padding off
  if (column == 0 || column > columns.size()) return std::nullopt;
  ValueCursor cursor(tuple);
  std::optional<Bytes> value;
  for (std::size_t i = 0; i < column; ++i) value = cursor.next(columns[i].layout);
  const std::int16_t length = columns[column - 1].layout.length;
  if (!value || value->size() > kLongestCompared || length == kNameLength) return std::nullopt;
  if (length > 0) return value;
  const bool has_short_header = Varlena(*value).payload().size() + 1 == value->size();
  return has_short_header ? value : std::nullopt;
}

}  // namespace

std::map<BlockNumber, PageEntries> read_entries(const cluster::Cluster& cluster,
                                                const check::Table& table,
                                                const std::set<BlockNumber>& blocks) {
  std::map<BlockNumber, PageEntries> found;
  for (const check::Part& part : table.others) {
    if (!blocks.empty() && part.holds_tids()) add_entries(cluster, part, blocks, found);
  }
  return found;
}

KeyMatch compare_keys(const check::Table& table, const std::vector<EntryKey>& keys,
                      const HeapTuple& tuple) {
  KeyMatch match = KeyMatch::unknown;
  if (!table.columns) return match;
  try {
    for (const EntryKey& key : keys) {
      const std::optional<Bytes> value = comparable_value(*table.columns, key.column, tuple);
      if (!value) continue;
      if (!as_text(key.bytes).starts_with(as_text(*value))) return KeyMatch::differs;
      match = KeyMatch::same;
    }
  } catch (const Damage&) {
    return KeyMatch::unknown;  // a version that is no longer visible may have older columns
  }
  return match;
}

}  // namespace pgpvac::repair
