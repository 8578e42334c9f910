// Things wrong with the bytes, or reasons to skip a relation. They are reported; the run goes on.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace pgpvac {

// In the order of the table in problem.cpp. The names are part of the JSON report.
enum class ProblemCode : std::uint8_t {
  page_checksum,
  page_header,
  line_pointer,
  tuple_header,
  tuple_data,
  hot_chain,
  xid_in_future,
  xid_before_relfrozenxid,
  xid_status_unknown,
  xid_status_lost,
  hint_contradicts_log,
  commit_log_end,
  multixact_in_future,
  multixact_before_relminmxid,
  multixact_unreadable,
  relation_horizon,
  file_missing,
  segment_size,
  visibility_map,
  free_space_map,
  index_page,
  index_structure,
  index_entry_dangling,
  index_method_unsupported,
  toast_value,
  salvaged_raw,
  catalog,
  state_file,
  table_locked,
  pages_lost,
  page_lsn,
  index_entry_missing,
  rewrite_skipped,
  index_entry_count,
  control_file,
  checkpoint_record,
  wal_missing,
  folder_missing,
  log_page_missing,
  counter_behind,
  configuration,
  permissions,
  rows_guessed,
  columns_guessed,
  rows_pruned,
  row_not_indexed,
};

struct ProblemKind {
  ProblemCode code;
  std::string_view name;
  std::string_view meaning;
  std::string_view advice;
};

inline constexpr std::string_view kRepairLosesNothing = "--repair mends this without losing a row.";

std::span<const ProblemKind> problem_kinds();
const ProblemKind& problem_kind(ProblemCode code);

// Thrown by parsers, and caught where the relation and block are known.
class Damage : public std::runtime_error {
 public:
  Damage(ProblemCode code, const std::string& message, std::optional<std::uint16_t> offset = {},
         std::optional<std::uint32_t> block = {})
      : std::runtime_error(message), code_(code), offset_(offset), block_(block) {}

  ProblemCode code() const { return code_; }
  std::optional<std::uint16_t> offset() const { return offset_; }
  std::optional<std::uint32_t> block() const { return block_; }

  // The same damage with its place filled in, where it was not known yet.
  Damage at_offset(std::uint16_t offset) const {
    return {code_, what(), offset_.value_or(offset), block_};
  }
  Damage in_block(std::uint32_t block) const {
    return {code_, what(), offset_, block_.value_or(block)};
  }

 private:
  ProblemCode code_;
  std::optional<std::uint16_t> offset_;
  std::optional<std::uint32_t> block_;
};

}  // namespace pgpvac
