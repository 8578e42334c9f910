#include "samples.hpp"

#include <fmt/core.h>

#include <random>

#include "modes/export/sql/column_list.hpp"

namespace pgpvac::test {
namespace {

constexpr std::int32_t kUtf8 = 6;  // PG_UTF8, pg_wchar.h

// Every value alone, and in arrays with and without NULLs, bounds and a second dimension.
std::string sample_table(const std::string& table, const Samples& samples) {
  return fmt::format(R"sql(
    create table {0}(v {1}, a {1}[]);
    with list as (select array[null::{1}, {2}]::{1}[] as items)
      insert into {0} select items[i] from list, generate_subscripts(items, 1) i;
    update {0} set a[-3] = v;
    insert into {0}(a) values ('{{}}'), (array[{2}]::{1}[]),
      (array[array[null, {2}], array[{2}, null]]::{1}[]);)sql",
                     table, samples.type, samples.values);
}

std::vector<Samples> of_this_major(std::vector<Samples> all) {
  std::erase_if(all, [](const Samples& samples) { return !samples.is_of_this_major(); });
  return all;
}

// As the decoder takes them, so without a header.
std::vector<std::vector<std::byte>> stored_values(const Session& session, const Samples& samples) {
  std::vector<std::vector<std::byte>> values;
  for (const std::string& hex : session.lines(fmt::format(R"sql(
      drop table if exists stored;
      create table stored as select unnest(array[null::{0}, {1}]::{0}[]);
      select encode(t_attrs[1], 'hex') from heap_page_item_attrs(get_raw_page('stored', 0), 'stored', true)
      where length(t_attrs[1]) < 1000)sql",
                                                          samples.type, samples.values))) {
    std::vector<std::byte>& value = values.emplace_back();
    for (std::size_t at = 0; at < hex.size(); at += 2) {
      value.push_back(static_cast<std::byte>(std::stoi(hex.substr(at, 2), nullptr, 16)));
    }
  }
  return values;
}

}  // namespace

std::vector<Samples> operator+(std::vector<Samples> first, const std::vector<Samples>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void check_round_trip(Cluster& cluster, const std::vector<Samples>& all) {
  const std::vector<Samples> wanted = of_this_major(all);
  {
    const Session session = cluster.connect();
    session.sql("set client_min_messages = warning");
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      session.sql(sample_table(fmt::format("want_{}", i), wanted[i]));
      session.sql(fmt::format("create table t_{0} as table want_{0}; delete from t_{0}", i));
    }
  }
  cluster.stop();
  const std::string out = cluster.folder("out");
  cluster.tool({"-d", "postgres", "--dry-run", "--salvage", out});

  cluster.start();
  const Session session = cluster.connect();
  // Older majors print floats exactly only with this.
  session.sql("set extra_float_digits = 3");
  session.sql(
      "set client_min_messages = warning; set datestyle = 'SQL, DMY'; set timezone = -7; set "
      "lc_monetary = 'C'");
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    INFO(wanted[i].type);
    for (const char* style : {"postgres", "sql_standard"}) {
      session.sql(fmt::format("set intervalstyle = {}", style));
      const std::string want = fmt::format("want_{}", i);
      CHECK(loaded_rows(session, want, fmt::format("{}/postgres.public.t_{}.copy", out, i)) ==
            sorted_rows(session, want));
    }
  }
}

void check_garbled_values(Cluster& cluster, const std::vector<Samples>& all) {
  const row_export::Types types(*find_version(server_major()), kUtf8);
  const std::uint32_t rounds = number_from_environment("PGPVAC_GARBLED_VALUES", 60);
  const std::string file = cluster.folder("garbled") + "/values.copy";
  const Session session = cluster.connect();
  session.sql(
      "set client_min_messages = warning; set lc_monetary = 'C'; create extension if not exists "
      "pageinspect");
  std::mt19937 random(Catch::rngSeed());
  std::size_t refused = 0;
  for (const Samples& samples : of_this_major(all)) {
    // Only the server can check these, so an export's script loads them as text first.
    if (samples.type == "xml" || samples.type == "jsonpath") continue;
    INFO(samples.type);
    const row_export::Field field = row_export::parse_columns("v " + samples.type, types).front();
    std::string lines;
    for (const std::vector<std::byte>& sound : stored_values(session, samples)) {
      field.decoder.append_field(sound, lines);
      lines += '\n';
      for (std::uint32_t round = 0; round < rounds && !sound.empty(); ++round) {
        std::vector<std::byte> garbled = sound;
        garbled[random() % garbled.size()] ^=
            static_cast<std::byte>(round % 2 == 0 ? 1U << random() % 8 : random());
        const std::size_t start = lines.size();
        try {
          field.decoder.append_field(garbled, lines);
          lines += '\n';
        } catch (const Damage&) {
          lines.resize(start);
          ++refused;
        }
      }
    }
    REQUIRE_FALSE(lines.empty());
    write_file(file, lines);
    const std::string refusal = session.error_of("copy stored from " + sql_literal(file));
    INFO(refusal);
    CHECK(refusal.empty());
  }
  CHECK(refused > 0);
}

}  // namespace pgpvac::test
