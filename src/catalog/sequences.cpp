#include "catalog/sequences.hpp"

#include "base/byte_reader.hpp"
#include "catalog/scan_remains.hpp"
#include "storage/fork_size.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac::catalog {
namespace {

// FormData_pg_sequence_data, sequence.h
void read_state(ByteReader values, Sequence& sequence) {
  const auto last_value = values.read<std::int64_t>();
  values.skip(sizeof(std::int64_t));  // log_cnt
  sequence.state = {last_value, values.read<std::uint8_t>() != 0};
}

// FormData_pg_sequence, as it was before there was a catalog of that name.
void read_parameters_and_state(ByteReader values, Sequence& sequence) {
  values.skip(kNameLength);  // sequence_name
  const auto last_value = values.read<std::int64_t>();
  for (std::int64_t* parameter :
       {&sequence.start, &sequence.increment, &sequence.greatest, &sequence.least})
    *parameter = values.read<std::int64_t>();
  values.skip(2 * sizeof(std::int64_t));  // cache_value, log_cnt
  sequence.cycles = values.read<std::uint8_t>() != 0;
  sequence.state = {last_value, values.read<std::uint8_t>() != 0};
}

// A sequence's file has one page with one tuple. Without that, the sequence gets no state.
void read_own_file(const Source& source, Sequence& sequence) {
  const std::string path = source.directory.fork_path(sequence.relation->locator, Fork::main);
  try {
    if (storage::measure_fork(path).end == BlockNumber{}) return;
    Page page;
    storage::PageReader(path, BlockNumber{1}, source.directory.control().has_checksums())
        .read({}, page);
    const auto read =
        source.directory.version().has_sequence_catalog() ? read_state : read_parameters_and_state;
    read({HeapTuple(page.view(), 1).values(), ProblemCode::tuple_data}, sequence);
  } catch (const Damage&) {
    return;
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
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
    read_own_file(source, sequence);
  });
  if (!source.directory.version().has_sequence_catalog()) {
    for (auto& [oid, sequence] : by_oid) read_own_file(source, sequence);
  }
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
