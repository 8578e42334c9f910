#include "modes/export/deep/wal_index.hpp"

#include <algorithm>

#include "base/problem.hpp"
#include "format/heap_records.hpp"
#include "format/wal_record_spec.hpp"

namespace pgpvac::row_export::deep {

WalIndex::WalIndex(const datadir::DataDirectory& directory,
                   const std::set<RelFileLocator>& relations, const std::string& scratch_folder,
                   const std::function<void()>& poll)
    : version_(directory.version()), spool_(scratch_folder) {
  for (const RelFileLocator relation : relations) last_links_.try_emplace(relation);
  RecordFinder finder(version_, [&](const FoundRecord& record) {
    try {
      add(record);
    } catch (const Damage&) {
      // Its CRC is right, so it is of a kind that no supported major writes, and holds no row.
    }
  });
  files_ = for_each_wal_page(directory, poll, [&](PageView page) { finder.add_page(page); });
  spool_.finish();
}

void WalIndex::add(const FoundRecord& record) {
  oldest_ = std::min(record.lsn, oldest_.value_or(record.lsn));
  parse_record(record.bytes, version_, parsed_);
  add_outcome();
  add_truncation(record.lsn);
  std::optional<std::uint64_t> position;
  for (const BlockReference& block : parsed_.blocks) {
    const auto relation = last_links_.find(block.address.relation);
    if (relation == last_links_.end() || block.address.fork != Fork::main ||
        !(block.image || changes_rows(parsed_.type)))
      continue;
    if (!position) position = spool_.add(record.bytes);
    std::uint64_t& last =
        relation->second.try_emplace(block.address.block, Link::kNone).first->second;
    last =
        spool_.add(bytes_of(Link{last, *position, record.lsn,
                                 static_cast<std::uint32_t>(record.bytes.size()), record.stretch}));
  }
}

void WalIndex::add_outcome() {
  const std::optional<TransactionOutcome> outcome = transaction_outcome(parsed_, version_);
  if (!outcome) return;
  for (const Xid xid : outcome->xids) {
    std::vector<std::byte>& page =
        statuses_.try_emplace(kCommitLog.page_of(xid.value), kPageSize).first->second;
    store_xid_status(page.data(), xid,
                     outcome->committed ? XidStatus::committed : XidStatus::aborted);
  }
}

// xl_smgr_truncate, storage_xlog.h, ends with flags. pg_truncate_visibility_map() logs one too.
void WalIndex::add_truncation(Lsn lsn) {
  constexpr std::uint32_t kCutsHeap = 0x0001;  // SMGR_TRUNCATE_HEAP
  if (parsed_.type.operation() != record_type::kTruncate.operation()) return;
  const auto [relation, new_end] = parse_truncation(parsed_.main_data);
  const auto flags = load<std::uint32_t>(parsed_.main_data.last(sizeof(std::uint32_t)).data());
  if ((flags & kCutsHeap) == 0 || !last_links_.contains(relation)) return;
  Lsn& last = truncations_[relation][new_end];
  last = std::max(last, lsn);
}

bool WalIndex::was_cut_off(RelFileLocator relation, BlockNumber block, Lsn lsn) const {
  const auto found = truncations_.find(relation);
  return found != truncations_.end() &&
         std::any_of(found->second.begin(), found->second.upper_bound(block),
                     [&](const auto& truncation) { return truncation.second > lsn; });
}

XidStatus WalIndex::status(Xid xid) const {
  const auto page = statuses_.find(kCommitLog.page_of(xid.value));
  return page != statuses_.end() ? load_xid_status(page->second.data(), xid)
                                 : XidStatus::in_progress;
}

std::optional<BlockNumber> WalIndex::next_block(RelFileLocator relation, BlockNumber from) const {
  const auto& blocks = last_links_.at(relation);
  const auto next = blocks.lower_bound(from);
  return next != blocks.end() ? std::optional(next->first) : std::nullopt;
}

void WalIndex::for_each_record(RelFileLocator relation, BlockNumber block,
                               const Visitor& visit) const {
  const auto& blocks = last_links_.at(relation);
  const auto last = blocks.find(block);
  if (last == blocks.end()) return;
  const auto link_at = [&](std::uint64_t position) {
    return load<Link>(spool_.at(position, sizeof(Link)).data());
  };
  std::vector<std::uint64_t> links;
  for (std::uint64_t at = last->second; at != Link::kNone; at = link_at(at).previous)
    links.push_back(at);
  std::ranges::reverse(links);

  ParsedRecord parsed;
  for (const std::uint64_t position : links) {
    const Link link = link_at(position);
    const FoundRecord record{link.lsn, link.stretch, spool_.at(link.record, link.length)};
    parse_record(record.bytes, version_, parsed);
    for (const BlockReference& reference : parsed.blocks) {
      const BlockAddress& address = reference.address;
      if (address.relation == relation && address.fork == Fork::main && address.block == block)
        visit(record, parsed, reference);
    }
  }
}

}  // namespace pgpvac::row_export::deep
