#include "support/server/inspectors.hpp"

#include <fmt/core.h>

#include "support/server/cluster.hpp"

namespace pgpvac::test {
namespace {

// They have the names and the columns of the real ones, as far as the tests use them.
constexpr const char* kInspectorsInSql = R"(
    create or replace function uint2_at(p bytea, i int) returns int language sql immutable
        as $$ select get_byte(p, i) + 256 * get_byte(p, i + 1) $$;
    create or replace function uint4_at(p bytea, i int) returns int8 language sql immutable
        as $$ select uint2_at(p, i) + 65536::int8 * uint2_at(p, i + 2) $$;
    create or replace function tid_at(p bytea, i int) returns tid language sql immutable as $$
        select format('(%s,%s)', 65536::int8 * uint2_at(p, i) + uint2_at(p, i + 2),
                      uint2_at(p, i + 4))::tid $$;
    create or replace function read_fork(r regclass, fork text, start int8, bytes int8)
        returns bytea language sql
        as $$ select pg_read_binary_file(pg_relation_filepath(r) || fork, start, bytes, true) $$;
    create or replace function get_raw_page(r text, block int) returns bytea language sql
        as $$ select read_fork(r::regclass, '', block * 8192::int8, 8192) $$;

    create or replace function line_pointers(p bytea)
        returns table (lp int2, lp_off int2, lp_flags int2, lp_len int2) language sql immutable as $$
        select i::int2, (word & 32767)::int2, (word >> 15 & 3)::int2, (word >> 17)::int2
        from (select i, uint4_at(p, 20 + 4 * i) word
              from generate_series(1, (uint2_at(p, 12) - 24) / 4) i offset 0) words $$;
    create or replace function heap_page_items(p bytea)
        returns table (lp int2, lp_off int2, lp_flags int2, lp_len int2, t_xmin int8, t_xmax int8,
                       t_infomask2 int, t_infomask int) language sql as $$
        select l.*, uint4_at(p, tuple), uint4_at(p, tuple + 4), uint2_at(p, tuple + 18),
               uint2_at(p, tuple + 20)
        from line_pointers(p) l, lateral (select case when lp_flags = 1 then lp_off end) x(tuple) $$;
    create or replace function bt_page_items(r text, block int)
        returns table (itemoffset int2, ctid tid) language sql as $$
        select lp, tid_at(p, lp_off) from get_raw_page(r, block) p, line_pointers(p) $$;
    create or replace function bt_page_stats(r text, block int)
        returns table (type text, live_items int, btpo_next int8, btpo_flags int) language sql as $$
        select case when flags & 4 <> 0 then 'd' when flags & 16 <> 0 then 'e'
                    when flags & 1 <> 0 then 'l' when flags & 2 <> 0 then 'r' else 'i' end,
               (uint2_at(p, 12) - 24) / 4, uint4_at(p, 8180), flags
        from get_raw_page(r, block) p, uint2_at(p, 8188) flags $$;

    create or replace function gin_metapage_info(p bytea)
        returns table (n_pending_tuples int8, n_total_pages int8, n_entry_pages int8,
                       n_data_pages int8, n_entries int8) language sql as $$
        select uint4_at(p, 40), uint4_at(p, 48), uint4_at(p, 52), uint4_at(p, 56), uint4_at(p, 64) $$;

    create or replace function map_byte(r regclass, fork text, place int8) returns int language sql
        as $$ select get_byte(coalesce(read_fork(r, fork, place, 1), '') || '\x00'::bytea, 0) $$;
    create or replace function pg_visibility_map(r regclass)
        returns table (blkno int8, all_visible bool, all_frozen bool) language sql as $$
        select b, bits >> (b % 4 * 2)::int & 1 <> 0, bits >> (b % 4 * 2)::int & 2 <> 0
        from generate_series(0, pg_relation_size(r) / 8192 - 1) b,
             map_byte(r, '_vm', b / 32672 * 8192 + 24 + b % 32672 / 4) bits $$;
    create or replace function pg_visibility(r regclass)
        returns table (blkno int8, all_visible bool, all_frozen bool, pd_all_visible bool)
        language sql as $$
        select bits.*, uint2_at(get_raw_page(r::text, blkno::int), 10) & 4 <> 0
        from pg_visibility_map(r) bits $$;
    create or replace function pg_freespace(r regclass)
        returns table (blkno int8, avail int) language sql as $$
        select b, 32 * map_byte(r, '_fsm', (2 + b / 4069) * 8192 + 4123 + b % 4069)
        from generate_series(0, pg_relation_size(r) / 8192 - 1) b $$;
    checkpoint)";

}  // namespace

bool has_extension(const std::string& name) {
  static const std::string kShare = output_of({server_program("pg_config"), "--sharedir"});
  return path_exists(
      fmt::format("{}/extension/{}.control", kShare.substr(0, kShare.find('\n')), name));
}

void install_inspectors(const Session& session) {
  if (!has_extension("pageinspect")) {
    session.sql(kInspectorsInSql);
    return;
  }
  for (const char* name : {"pageinspect", "amcheck", "pg_visibility", "pg_freespacemap"})
    session.sql(fmt::format("create extension if not exists {}", name));
}

}  // namespace pgpvac::test
