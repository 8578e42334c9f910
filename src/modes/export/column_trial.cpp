#include "modes/export/column_trial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "storage/surviving_reader.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::uint32_t kSampledPages = 128;
// Fewer tuples may all be damaged, and take no time to write anyway.
constexpr std::uint64_t kFewestSampledTuples = 100;

std::optional<std::string> misfit_of(const HeapTuple& tuple, std::span<const Field> fields,
                                     bool needs_all_columns) {
  try {
    ValueCursor cursor(tuple);
    for (const Field& field : fields) cursor.next(field.column.layout);
    if (cursor.at_end() && cursor.position() != tuple.values().size())
      return "the tuple is longer than its columns";
    if (cursor.at_end() || !needs_all_columns) return std::nullopt;
    return "the tuple has more columns than the list";
  } catch (const Damage& damage) {
    return damage.what();
  }
}

}  // namespace

void require_fitting_columns(const TableJob& job, const Request& request) {
  const BlockRange blocks = job.heap.blocks;
  const std::uint32_t pages = std::min(blocks.size(), kSampledPages);
  storage::SurvivingReader reader(job.heap);
  std::uint64_t tuples = 0;
  std::uint64_t misfits = 0;
  std::size_t columns = 0;
  std::string example;
  for (std::uint64_t i = 0; i < pages; ++i) {
    const storage::SurvivingPage& read =
        reader.read(blocks.first + static_cast<std::uint32_t>(i * blocks.size() / pages));
    if (read.state != storage::SurvivingPage::State::sound) continue;
    read.for_each_tuple([&](OffsetNumber, const HeapTuple& tuple) {
      ++tuples;
      columns = std::max(columns, tuple.column_count());
      const auto misfit = misfit_of(tuple, job.fields, request.precedes_changes);
      if (misfit && misfits++ == 0) example = *misfit;
    });
  }
  // Some tuples fit any list by chance. Only the old ones fit the list of an earlier schema.
  if (tuples < kFewestSampledTuples || misfits * 10 < tuples * 9) return;
  throw Error(
      fmt::format("--columns does not fit {} of the {} tuples that were tried: {}", misfits, tuples,
                  example),
      job.heap.path,
      fmt::format(
          "The tuples have up to {} columns, and the list has {}. Give them in the table's "
          "order, with the dropped ones.{}",
          columns, job.fields.size(),
          request.precedes_changes ? "" : " If you know only the first ones, give just those."));
}

}  // namespace pgpvac::row_export
