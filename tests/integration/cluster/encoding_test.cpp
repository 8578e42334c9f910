// Names in databases whose encoding is not UTF-8.
#include <set>

#include "catalog/encoding.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

using Names = std::set<std::string>;

const std::string kInUtf8 = "set client_encoding = 'UTF8';";

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

std::string create_database(const std::string& name, const std::string& encoding) {
  return "create database " + name + " encoding '" + encoding + "' locale 'C' template template0;";
}

// schema.name of the users' tables in a plan.
Names planned_tables(const Cluster& cluster, const Words& flags) {
  Names names;
  for (const Json& table : cluster.report(flags + Words{"--dry-run"})["tables"].items()) {
    if (table["oid"].number() >= 16384)
      names.insert(table["schema"].text() + "." + table["name"].text());
  }
  return names;
}

// The server reads each encoding's letters as this program does.
void conversions_agree(const Session& session) {
  const std::vector<std::string> pairs = session.lines(R"(
      create function pg_temp.stored(letter text, encoding int) returns text language plpgsql as $$
      begin return encode(convert_to(letter, pg_encoding_to_char(encoding)), 'hex');
      exception when others then return null; end $$;
      select encoding, letter, stored
      from generate_series(1, 34) encoding, pg_temp.stored('a', encoding) known,
           regexp_split_to_table('éőėŵœğĉșơЖїλאبก中한あ', '') letter, pg_temp.stored(letter, encoding)
      where stored is not null and encoding <> 7)");
  Names encodings;
  for (const std::string& pair : pairs) {
    CAPTURE(pair);
    const std::size_t first = pair.find('|');
    const std::size_t last = pair.rfind('|');
    std::string stored;
    for (std::size_t at = last + 1; at < pair.size(); at += 2)
      stored += static_cast<char>(std::stoi(pair.substr(at, 2), nullptr, 16));
    CHECK(catalog::Encoding(std::stoi(pair)).to_utf8(stored) ==
          pair.substr(first + 1, last - first - 1));
    encodings.insert(pair.substr(0, first));
  }
  CHECK(encodings.size() == 33);
}

}  // namespace

TEST_CASE("names are typed and shown in UTF-8, whatever the database's encoding") {
  const std::string long_latin = repeated("é", 63);  // fits into a name only in LATIN1
  const std::string long_japanese = repeated("表", 40);
  Cluster cluster;
  cluster.start();
  conversions_agree(cluster.connect());
  cluster.sql(create_database("latin", "LATIN1") + create_database("japanese", "EUC_JP"));
  cluster.sql(kInUtf8 + "create table " + long_japanese + "(a int)", "japanese");
  cluster.sql(kInUtf8 + "create table " + long_latin + R"((a int);
      create database thé template template0;
      create schema café;
      create extension seg;
      create table café.crème(où seg, né int, âge int generated always as (né) stored);
      insert into café.crème values ('1 .. 2', 3); delete from café.crème;
      begin; prepare transaction 'déjà')",
              "latin");
  cluster.stop();

  const Words latin{"-d", "latin"};
  const Names cream{"café.crème"};
  CHECK(planned_tables(cluster, latin + Words{"--exclude-schema", "café"}) ==
        Names{"public." + long_latin});
  CHECK(planned_tables(cluster, {"--schema", "café"}) == cream);
  CHECK(planned_tables(cluster, {"-t", "café.crème"}) == cream);
  CHECK(planned_tables(cluster, {"-t", "caf\xE9.cr\xE8me"}) == cream);  // from a LATIN1 terminal
  CHECK(planned_tables(cluster, {"-t", long_latin + "x"}) == Names{"public." + long_latin});
  CHECK(planned_tables(cluster, {"-t", long_japanese}) == Names{"public." + repeated("表", 31)});
  refused(cluster, "Did you mean café.crème?", latin + Words{"-t", "créme"});
  refused(cluster, "Did you mean café?", latin + Words{"--schema", "cafè"});

  // This database's name is in LATIN1, although the database itself is in UTF-8.
  for (const char* name : {"thé", "th\xE9"}) {
    CHECK(cluster.report({"-d", name, "-t", "pg_am", "--dry-run"})["tables"].texts("database") ==
          Words{R"(th\xe9)"});
  }
  refused(cluster, R"(Did you mean $'th\xe9'?)", {"-d", "the"});

  const std::string folder = cluster.folder("salvage");
  const Json report =
      cluster.report(latin + Words{"-t", "crème", "--dry-run", "--salvage", folder}, 3);
  CHECK(mentions(report["problems"][0]["message"].text(), "column où"));
  CHECK(mentions(report["notes"].dump(), R"(n\\00E9)"));
  CHECK(content_of(folder + "/latin.café.crème.copy") == "\\N\t3\n");
  CHECK(mentions(content_of(folder + "/latin.café.crème.meta"), "o\xF9"));

  // The advice works in a session with the database's encoding too.
  CHECK(report["blockers"][0]["name"].text() == "déjà");
  CHECK(cluster.number(
            report["blockers"][0]["hint"].text() + "\n; select count(*) from pg_prepared_xacts",
            "latin") == 0);
}

}  // namespace pgpvac::test
