// Exports the rows that a vacuum would remove. It only reads the cluster.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac::salvage {

struct Table {
  const catalog::Database* database = nullptr;
  const catalog::Relation* relation = nullptr;
};

// The tables whose dead rows are lost when `vacuumed` are vacuumed. A TOAST table stands for its
// owner. System catalogs count only if the selection asks for them by name.
std::vector<Table> tables_at_risk(std::span<const Table> vacuumed, const Selection& selection);

struct Result {
  std::vector<std::uint64_t> rows;  // of each table
  std::vector<Problem> problems;
  std::vector<std::string> notes;
};

// Called before each page. It may throw to give the export up.
using PageCallback = std::function<void(std::size_t table, BlockNumber block)>;

// On return the files are durable. On an Error none of them is left.
// `folder` comes from checked_folder().
Result export_dead_rows(const datadir::DataDirectory& directory, mvcc::Transactions& transactions,
                        std::span<const Table> tables, const std::string& folder,
                        const PageCallback& before_page);

}  // namespace pgpvac::salvage
