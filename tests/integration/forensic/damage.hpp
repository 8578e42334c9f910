// Making damage on a stopped cluster, and asking the server and the tool about it.
#pragma once

#include <functional>
#include <set>

#include "format/heap_tuple.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {

// The page gets its right checksum, as if a bug and not the disk had changed it.
void edit_page(const std::string& file, std::uint32_t block,
               const std::function<void(Page&)>& edit);
void edit_header(const std::string& file, Tid tid, const std::function<void(TupleHeader&)>& edit);
std::byte* tuple_at(Page& page, OffsetNumber offset);
// Without a new checksum.
void scribble(const std::string& file, std::uint32_t block);

// SQL for a table (a, b) of 1000 rows on 9 pages, 120 to a page, with a btree on `a`.
std::string thousand_rows(const std::string& name, const std::string& kind = "");
std::string digest_query(const std::string& table);
// The result, or else the error.
std::string answer(const Session& session, const std::string& query);

using Codes = std::set<std::string>;
// The problems of a table in schema public; its indexes are named after it.
std::vector<Json> problems_of(const Json& report, const std::string& table);
Codes codes_of(const std::vector<Json>& problems);
Codes codes_left(const Json& report);

// --repair with a new undo file.
Json repair(const Cluster& cluster, const Words& flags = {}, int expected_exit = 0);
void checks_clean(const Cluster& cluster);
// The check is clean, and the server vacuums all of the database and finds it sound.
void is_mended(Cluster& cluster);

}  // namespace pgpvac::test
