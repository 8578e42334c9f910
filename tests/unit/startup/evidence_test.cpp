#include "datadir/client_rules.hpp"
#include "modes/startup/diagnosis.hpp"
#include "modes/startup/page_evidence.hpp"
#include "support/catch.hpp"

namespace pgpvac::startup {

TEST_CASE("a value counts only with a second witness") {
  CHECK(highest_witnessed({}, 100, 10) == 100);
  CHECK(highest_witnessed({105}, 100, 10) == 105);
  CHECK(highest_witnessed({5000}, 100, 10) == 100);
  CHECK(highest_witnessed({900, 5000, 905, 3}, 100, 10) == 905);
}

TEST_CASE("ranks keep their order across a wraparound") {
  const Scale scale{UINT32_MAX - 5};
  CHECK(scale.rank(UINT32_MAX - 9) < scale.rank(UINT32_MAX));
  CHECK(scale.rank(UINT32_MAX) < scale.rank(3));
  CHECK(scale.value(scale.rank(3)) == 3);
}

TEST_CASE("a few wrong checksums do not turn them off, but one that is unset does") {
  std::vector<SegmentEvidence> segments;
  const auto add = [&](int files, std::uint64_t lsn, bool has_checksum) {
    for (int i = 0; i < files; ++i) {
      segments.push_back({.facts = {.right_checksums = 100,
                                    .wrong_checksums = has_checksum ? 0U : 1U,
                                    .newest_lsn = lsn,
                                    .newest_has_checksum = has_checksum}});
    }
  };
  add(50, 10, true);
  CHECK(judge_checksums(segments) == Checksums::on);
  add(3, 5, false);
  CHECK(judge_checksums(segments) == Checksums::on);
  add(9, 20, false);
  CHECK(judge_checksums(segments) == Checksums::on_unless_just_turned_off);
  segments.back().facts.has_unset_checksum = true;
  CHECK(judge_checksums(segments) == Checksums::off);
}

TEST_CASE("OIDs past the counter are no damage after a wraparound") {
  const auto is_ahead = [](std::uint32_t highest, std::uint32_t next) {
    catalog::Database database;
    database.relations[{highest}] = {};
    return has_oids_ahead({&database, 1}, {next});
  };
  CHECK(!is_ahead(13000, 10000));
  CHECK(!is_ahead(20000, 20001));
  CHECK(is_ahead(20000, 20000));
  CHECK(!is_ahead(3'000'000'000, 20000));
  CHECK(is_ahead(3'000'000'000, 10000));
}

TEST_CASE("pg_hba.conf needs a rule, and a connection type on each line") {
  using datadir::fault_in_rules;
  CHECK(!fault_in_rules("# all\r\n  \"local\" all \\\r\n all peer # comment\r\n"));
  CHECK(!fault_in_rules("include_dir rules"));
  CHECK(fault_in_rules("# nothing\n\n") == "holds no rule");
  CHECK(fault_in_rules("local all all peer\nhots all all ::1/128 md5") ==
        "has no connection type in line 2");
}

}  // namespace pgpvac::startup
