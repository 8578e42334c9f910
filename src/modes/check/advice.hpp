// What to do about one piece of damage, given the relation that it is in. The table of problem
// codes only has the advice that holds for all of them.
#pragma once

#include "modes/check/advice_commands.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::check {

struct Part;

class Advisor {
 public:
  explicit Advisor(const cluster::Cluster& cluster);

  // Empty where the general advice of the code is all there is to say.
  std::string on(const Part& part, const Damage& damage) const;
  // `update` sets the lost values of one of the table's rows anew.
  std::string on_lost_value(const Part& heap, const std::string& update) const;
  // For damage in a catalog that the other advice cannot place. `database` may be empty.
  std::string on_catalog(const std::string& database) const;

 private:
  std::optional<std::string> before_recovery() const;
  std::string on_index(const Part& part, const Damage& damage) const;
  std::string on_sequence(const Part& part, const Damage& damage) const;
  std::string on_rows(const Part& part, const Damage& damage) const;
  std::string on_missing_table(const Part& part) const;
  std::string on_segments(const Part& part) const;
  const std::string& give_rows_up(const Part& part) const;

  const cluster::Cluster& cluster_;
  Commands commands_;
  bool is_standby_;
  std::string export_folder_;
  mutable std::map<const catalog::Relation*, std::string>
      repairs_;  // kept, as damage comes in floods
};

// Gives the findings about catalogs that still have their general advice the command that gets the
// rows out.
void advise_on_catalogs(const cluster::Cluster& cluster, std::span<workers::Finding> findings);

}  // namespace pgpvac::check
