// A real index file in memory, to stop its vacuum after any record.
#pragma once

#include "support/integration.hpp"
#include "unit/index/index_checks.hpp"

namespace pgpvac::test {

inline std::vector<Page> pages_of(const std::string& path) {
  const std::string bytes = content_of(path);
  std::vector<Page> pages(bytes.size() / kPageSize);
  std::memcpy(pages.data(), bytes.data(), bytes.size());
  return pages;
}

inline void write_pages(const std::string& path, const std::vector<Page>& pages) {
  write_file(path, as_text(std::as_bytes(std::span(pages))));
}

// The TIDs of the rows that `query` returns, which selects a ctid.
inline std::vector<Tid> tids_from(const Session& session, const std::string& query) {
  std::vector<Tid> tids;
  for (const std::string& line : session.lines(query)) {
    tids.push_back({{static_cast<std::uint32_t>(std::stoul(line.substr(1)))},
                    static_cast<OffsetNumber>(std::stoul(line.substr(line.find(',') + 1)))});
  }
  return tids;
}

// Vacuums a copy of the index, and returns what a crash after each record would leave.
inline std::vector<std::vector<Page>> crash_states(const Cluster& cluster,
                                                   const index::AccessMethod& access,
                                                   const std::string& path,
                                                   const std::vector<Tid>& dead) {
  index::MemoryStore store;
  store.pages = pages_of(path);
  index::Context context = store.context(server_major());
  context.next_xid = {next_xid(cluster)};
  context.horizon = context.next_xid.xid();

  std::vector<std::vector<Page>> states;
  store.after_record = [&] {
    REQUIRE(index::unsound_blocks(access, store).empty());
    states.push_back(store.pages);
  };
  index::sweep_and_restructure(access, context, store, dead);
  return states;
}

// A streaming standby replays the tool's run on `primary`, and is promoted. Both are left running.
inline Cluster replayed_on_standby(Cluster& primary, const std::string& dumped_record) {
  primary.configure({{"wal_keep_size", "1GB"}});
  primary.start();
  Cluster standby = primary.standby();
  standby.configure({{"wal_retrieve_retry_interval", "50ms"}});
  standby.start();
  primary.stop();
  const std::string start = primary.control("Latest checkpoint location");
  primary.tool(kTableT);
  const std::string end = primary.control("Latest checkpoint location");
  CHECK(mentions(output_of({server_program("pg_waldump"), "-p", primary.path("pg_wal"), "-s", start,
                            "-e", end}),
                 dumped_record));
  primary.start();
  catch_up(standby, primary);
  standby.promote();
  return standby;
}

}  // namespace pgpvac::test
