// Values of a type, and the two ways in which the server judges its decoder.
#pragma once

#include "integration/salvage/export.hpp"

namespace pgpvac::test {

struct Samples {
  std::string type;
  std::string values;  // SQL, separated by commas
  int since_major = 0;
  int last_major = 99;

  bool is_of_this_major() const {
    return since_major <= server_major() && server_major() <= last_major;
  }
};

std::vector<Samples> operator+(std::vector<Samples> first, const std::vector<Samples>& second);

// Salvages each value, alone and in arrays, and loads it again. The server must then print it as it
// prints the original, whatever the session's styles. The cluster is running, before and after.
void check_round_trip(Cluster& cluster, const std::vector<Samples>& all);

// Changes bytes of each stored value. Whatever text the decoder of --columns still gives, the
// server must accept. The cluster is running.
void check_garbled_values(Cluster& cluster, const std::vector<Samples>& all);

}  // namespace pgpvac::test
