#include "catalog/sequences.hpp"

#include "base/byte_reader.hpp"
#include "catalog/scan_remains.hpp"
#include "storage/fork_size.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac::catalog {
namespace {

// A sequence's file has one page with one tuple: last_value, log_cnt and is_called
// (FormData_pg_sequence_data, sequence.h).
std::optional<Sequence::State> read_state(const Source& source, const Relation& sequence) {
  const std::string path = source.directory.fork_path(sequence.locator, Fork::main);
  try {
    if (storage::measure_fork(path).end == BlockNumber{}) return std::nullopt;
    Page page;
    storage::PageReader(path, BlockNumber{1}, source.directory.control().has_checksums())
        .read({}, page);
    ByteReader values(HeapTuple(page.view(), 1).values(), ProblemCode::tuple_data);
    const auto last_value = values.read<std::int64_t>();
    values.skip(sizeof(std::int64_t));
    return Sequence::State{last_value, values.read<std::uint8_t>() != 0};
  } catch (const Damage&) {
    return std::nullopt;
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
    return std::nullopt;
  }
}

}  // namespace

std::vector<Sequence> read_sequences(const Source& source, const Database& database) {
  using pg_catalog::kDepend;
  using pg_catalog::kSequence;
  std::map<Oid, Sequence> by_oid;
  for (const auto& [oid, relation] : database.relations) {
    if (relation.kind == Kind::sequence && relation.persistence != Persistence::temporary)
      by_oid[oid].relation = &relation;
  }
  if (by_oid.empty()) return {};

  scan_remains<kSequence>(source, database, [&](const CatalogRow<kSequence>& row) {
    const auto found = by_oid.find(row.get<Oid>("seqrelid"));
    if (found == by_oid.end()) return;
    Sequence& sequence = found->second;
    sequence.start = row.get<std::int64_t>("seqstart");
    sequence.increment = row.get<std::int64_t>("seqincrement");
    sequence.least = row.get<std::int64_t>("seqmin");
    sequence.greatest = row.get<std::int64_t>("seqmax");
    sequence.cycles = row.flag("seqcycle");
    sequence.state = read_state(source, *sequence.relation);
  });
  // A sequence depends on no other relation than the table that owns it.
  scan_remains<kDepend>(source, database, [&](const CatalogRow<kDepend>& row) {
    const auto found = by_oid.find(row.get<Oid>("objid"));
    if (found != by_oid.end() && row.get<Oid>("classid") == kPgClass &&
        row.get<Oid>("refclassid") == kPgClass) {
      found->second.owner = row.get<Oid>("refobjid");
    }
  });

  std::vector<Sequence> sequences;
  sequences.reserve(by_oid.size());
  for (const auto& [oid, sequence] : by_oid) sequences.push_back(sequence);
  return sequences;
}

}  // namespace pgpvac::catalog
